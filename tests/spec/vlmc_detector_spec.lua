local helpers = require "helpers"
local onset = require "onset"

local vlmc, same, close, fails = onset.vlmc, assert.are.same, helpers.close, helpers.fails

describe("a detector between chains", function()
  local before = vlmc.fit(("aab"):rep(10), { smoothing = 2 })
  local after = vlmc.fit(("abbab"):rep(10), { smoothing = 2 })
  local prior = onset.change.geometric { mean = 40 }
  local function new(given)
    given = given or {}
    given.before, given.after = before, after
    return onset.detector(given)
  end

  it("is the CUSUM of their log likelihood ratios, by series or by symbol", function()
    local x = after:simulate(600, { seed = 1, init = (before:simulate(300, { seed = 2 })) })
    x[50] = onset.missing
    local old, fresh = before:predict(x, { type = "probs" }), after:predict(x, { type = "probs" })
    local statistics, detector, sum = new():statistics(x), new(), 0
    for t, symbol in ipairs(x) do
      local code = ({ a = 1, b = 2 })[symbol]
      sum = math.max(0, sum + (code and math.log(fresh[t][code] / old[t][code]) or 0))
      detector:update(symbol)
      close(sum, statistics[t], 1e-9)
      same(statistics[t], detector.statistic)
    end
    local alarm = detector:run(x).alarm
    assert(alarm > 300)
    detector:update(x[alarm + 1])
    same(statistics[alarm + 1], detector.statistic)
    same(alarm, detector:run(function(t) return x[t] end).alarm)
  end)

  it("keeps its promises, and spends them when calibrated", function()
    local row =
      onset.simulate({ detector = new { change = prior, alpha = 0.1 }, runs = 4000, seed = 1 })[1]
    assert(0 < row.pfa and row.pfa < 0.1)
    assert(onset.simulate({ detector = new { arl = 100 }, runs = 300, seed = 1 })[1].arl > 100)
    local calibrated = new { change = prior, alpha = 0.2, calibrate = true }
    row = onset.simulate({ detector = calibrated, runs = 4000, seed = 1 })[1]
    close(0.2, row.pfa, 4 * row.pfa_se)
  end)

  it("is studied on the same symbols by any threads, or from Lua", function()
    local detector = new { change = prior }
    local own = {
      update = function(_, x) return detector:update(x) end,
      reset = function() detector:reset() end,
    }
    local wanted = onset.simulate({
      detector = own,
      before = before,
      after = after,
      change = prior,
      runs = 100,
      seed = 3,
    })[1]
    for threads = 1, 2 do
      local row = helpers.with_threads(
        threads,
        function() return onset.simulate({ detector = detector, runs = 100, seed = 3 })[1] end
      )
      same({ wanted.pfa, wanted.add }, { row.pfa, row.add })
    end
  end)

  it("continues exactly from format 3", function()
    local folder <close> = helpers.folder()
    local first, wanted = new(), new():statistics("aababbab")[8]
    first:statistics "aababb"
    first:save(folder.path .. "/state")
    for _, path in ipairs { folder.path .. "/state", "tests/data/detector-3.txt" } do
      local second = new()
      assert(second:restore(path))
      second:update "a"
      second:update "b"
      close(wanted, second.statistic, 1e-12)
      fails(
        function() onset.detector({ before = after, after = before }):restore(path) end,
        "(chains)"
      )
    end
  end)

  it("alarms at what cannot happen before, and refuses what does not fit", function()
    local strict = vlmc.fit(("ab"):rep(20))
    same(4, onset.detector({ before = strict, after = after }):run("abaab").alarm)
    fails(
      function() onset.detector({ before = strict, after = strict }):run "aa" end,
      "observation 2",
      "impossible"
    )
    fails(function() new():update "c" end, helpers.HERE, '"c"')
    fails(
      function() onset.detector { before = before, after = vlmc.fit "abc" } end,
      "states differ"
    )
    fails(
      function() onset.detector { before = onset.dist.normal(0, 1), after = after } end,
      "both must be"
    )
    fails(
      function() onset.simulate { detector = new(), after = onset.dist.normal(0, 1) } end,
      "both be chains"
    )
  end)
end)
