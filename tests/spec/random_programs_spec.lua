local compile = require "onset.compile"
local onset = require "onset"
local random_program = require "random_program"

local COUNT = tonumber(os.getenv "ONSET_PROGRAMS") or 300

-- Halves make `==` true often enough to matter.
local function points(seed)
  local rng, rows = onset.rng(seed), {}
  for i = 1, 40 do
    rows[i] = {}
    for j = 1, 3 do
      rows[i][j] = i % 2 == 0 and rng:integer(-4, 4) / 2 or rng:normal(0, 2)
    end
  end
  return rows
end

local function check(kernel, f, rows, text)
  local block = kernel.native:map(onset.array(rows))
  for i, x in ipairs(rows) do
    local ok, expected = pcall(f, { table.unpack(x) })
    local alone = kernel.native:at(x)
    local what = ("at %s: %s, not %s\n%s"):format(table.concat(x, ", "), alone, expected, text)
    if ok then
      assert(math.abs(alone - expected) <= 1e-13 * (100 + math.abs(expected)), what)
      assert(alone == block[i], "one lane and a block differ " .. what)
    else
      assert(alone ~= alone and block[i] ~= block[i], what)
    end
  end
end

describe("random programs", function()
  it("compile, and give what plain Lua gives, before and after their upvalues change", function()
    local refused = 0
    for seed = 1, COUNT do
      local f, change, text = random_program(seed)
      for _, knob in ipairs { false, 1.5 } do
        if knob then change(knob) end
        -- With no probes, a wrong program cannot hide behind a callback.
        local kernel = compile(f, { input = 3 })
        if kernel.compiled then
          check(kernel, f, points(seed), text)
        else
          assert(not kernel.reason:find "compiler failed", kernel.reason .. text)
          refused = refused + 1
        end
      end
    end
    assert.is_true(refused < 0.02 * 2 * COUNT)
  end)

  it("give the same in two stages, with some of x as parameters", function()
    for seed = 1, COUNT do
      local f, _, text = random_program(seed)
      local kernel = compile(
        function(slow, fast) return f { slow[1], fast[1], slow[2] } end,
        { input = 2, parameters = 1, staged = true }
      )
      for _, x in ipairs(kernel.compiled and points(seed) or {}) do
        local ok, expected = pcall(f, { table.unpack(x) })
        kernel:bind { x[2] }
        local found = kernel.native:at(kernel.features:at { x[1], x[3] })
        assert(
          ok and math.abs(found - expected) <= 1e-12 * (100 + math.abs(expected))
            or not ok and found ~= found,
          ("at %s: %s, not %s\n%s"):format(table.concat(x, ", "), found, expected, text)
        )
      end
    end
  end)

  it("are stale whenever a change of upvalues would change a value", function()
    local stale = 0
    for seed = 1, COUNT // 3 do
      local f, change, text = random_program(seed)
      local kernel = compile(f, { input = 3 })
      assert.is_true(kernel:is_current())
      change(1.5)
      if kernel:is_current() and kernel.compiled then
        check(kernel, f, points(seed), text)
      else
        stale = stale + 1
      end
    end
    assert.is_true(stale > COUNT // 6)
  end)
end)
