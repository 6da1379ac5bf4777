local helpers = require "helpers"
local onset = require "onset"

local fails = helpers.fails

local BUILD = [[
local onset = require "onset"
local quartic = require "onset.models.quartic"
local before, after = quartic { theta = { -1, -1, -1, 0, 0, 0 } }, quartic { theta = { -1, -1, -1, 1, 0, 0 } }
local detector = onset.detector { before = before, after = after, change = onset.change.geometric { p = 0.01 } }
local rows = after:draw(200, { seed = 1 })
]]

local function shift(options, mean)
  options.before, options.after = onset.dist.normal(0, 1), onset.dist.normal(mean or 1, 1)
  return onset.detector(options)
end

describe("a saved detector", function()
  it("continues bit for bit in another process", function()
    local folder <close> = helpers.folder()
    local detector, rows = load(BUILD .. "return detector, rows")()
    detector:statistics(rows:slice(1, 80))
    detector:save(folder.path .. "/state")
    local script = helpers.write(folder.path .. "/rest.lua", BUILD .. [[
      assert(detector:restore(arg[1]))
      for t = detector.time + 1, #rows do detector:update(rows[t]) end
      io.write(("%a %d %d"):format(detector.statistic, detector.time, detector.change))
    ]])
    local last = detector:statistics(rows)[200]
    assert.are.equal(
      ("%a 200 %d"):format(last, detector.change),
      (helpers.shell(("ONSET %s %s/state"):format(script, folder.path)))
    )
  end)

  it("keeps extreme states, and a standing alarm", function()
    local folder <close> = helpers.folder()
    for _, series in ipairs { {}, { 5000 }, { -5000 }, { 20, onset.missing } } do
      local first, second = shift { rule = "shiryaev-roberts" }, shift { rule = "shiryaev-roberts" }
      first:statistics(series)
      first:save(folder.path .. "/state")
      assert.is_true(second:restore(folder.path .. "/state"))
      assert.are.same(
        { first:update(onset.missing), first.statistic },
        { second:update(onset.missing), second.statistic }
      )
    end
    assert.are.equal("state\n", (helpers.shell("ls " .. folder.path)))
  end)

  it("of format 1 still opens", function()
    local detector = shift { change = onset.change.geometric { lower = 1, p = 0.25 } }
    assert.is_true(detector:restore "tests/data/detector-1.txt")
    assert.are.same({ 3, 2 }, { detector.time, detector.change })
    helpers.close(
      shift({ change = onset.change.geometric { lower = 1, p = 0.25 } }):statistics({ 0, 2, 1 })[3],
      detector.statistic,
      1e-14
    )
  end)

  it("is refused by a detector with other options, which stays as it was", function()
    local folder <close> = helpers.folder()
    local path = folder.path .. "/state"
    shift({ arl = 100 }):save(path)
    for what, other in pairs {
      threshold = shift { arl = 200 },
      rule = shift { arl = 100, rule = "shiryaev-roberts" },
      models = shift({ arl = 100 }, 1.01),
      scale = shift { arl = 100, scale = 2 },
    } do
      other:update(3)
      fails(function() other:restore(path) end, helpers.HERE, "different options", what)
      assert.are.equal(1, other.time)
    end
  end)

  it("is refused by one whose models differ only at their own scale", function()
    local folder <close> = helpers.folder()
    local function wide(mean)
      return onset.detector {
        before = onset.dist.normal(0, 1e9),
        after = onset.dist.normal(mean, 1e9),
      }
    end
    wide(1e9):save(folder.path .. "/state")
    fails(function() wide(-1e9):restore(folder.path .. "/state") end, "different options")
  end)

  it("is refused when cut short, altered or of a later format", function()
    local folder <close> = helpers.folder()
    local detector, path = shift {}, folder.path .. "/state"
    detector:save(path)
    local text = helpers.read(path)
    for at = 1, #text - 1, 7 do
      fails(function() detector:restore(helpers.write(path, text:sub(1, at))) end, path)
      local altered = text:sub(1, at - 1) .. string.char(text:byte(at) ~ 1) .. text:sub(at + 1)
      fails(function() detector:restore(helpers.write(path, altered)) end, path)
    end
    fails(
      function() detector:restore(helpers.write(path, (text:gsub("detector 1", "detector 4")))) end,
      "format 4"
    )
  end)

  it("gives nil for an absent file, and an error for any other trouble", function()
    local restored, message = shift({}):restore "no/such/file"
    assert.is_nil(restored)
    assert.matches("no/such/file", message)
    fails(function() shift({}):restore "tests" end, "directory")
    fails(function() shift({}):save "no/such/file" end, "cannot write no/such/file")
  end)

  it("leaves the old file whole when the new one cannot be written", function()
    local folder <close> = helpers.folder()
    local path = helpers.write(folder.path .. "/state", "old")
    local code = ("local n = onset.dist.normal onset.detector { before = n(0), after = n(1) }:save %q"):format(
      path
    )
    local output, status = helpers.shell(("trap '' XFSZ; ulimit -f 0; ONSET -e '%s'"):format(code))
    assert.are.same(
      { 1, "old", "state\n" },
      { status, helpers.read(path), (helpers.shell("ls " .. folder.path)) }
    )
    assert.matches("cannot write", output)
  end)
end)
