local examples = require "examples"
local helpers = require "helpers"
local onset = require "onset"

local close, fails = helpers.close, helpers.fails
local dist, change, log = onset.dist, onset.change, math.log

local function shift(options)
  options.before, options.after = dist.normal(0, 1), dist.normal(1, 1)
  return onset.detector(options)
end

local function numbers(study)
  local rows = {}
  for i, row in ipairs(study) do
    rows[i] = { row.pfa, row.pfa_se, row.add, row.add_se, row.arl, row.arl_se, row.censored }
  end
  return rows
end

--- The detector behind nothing but update and reset.
local function disguised(detector)
  return {
    update = function(_, x) return detector:update(x) end,
    reset = function() detector:reset() end,
  }
end

describe("onset.simulate", function()
  it("matches the closed form for a run of heads", function()
    -- `after` gives only heads, so CUSUM counts them. Five in a row take 62 tosses on average.
    local detector = onset.detector {
      before = dist.bernoulli(0.5),
      after = dist.bernoulli(1),
      threshold = 4.5 * log(2),
    }
    local row = onset.simulate({ detector = detector, runs = 50000, seed = 1 })[1]
    close(62, row.arl, 4 * row.arl_se)
    assert.are.same({ 5, 0 }, { row.add, row.add_se })
  end)

  it("matches the closed form with no evidence", function()
    local same = dist.normal(0, 1)
    local detector =
      onset.detector { before = same, after = same, change = change.geometric { lower = 3 } }
    local row = onset.simulate({ detector = detector, runs = 1e5, seed = 1 })[1]
    close(0.9 ^ 29, row.pfa, 4 * row.pfa_se) -- the alarm is always 29 steps after `lower`
    close(29 - 9 * (1 - 0.9 ^ 29), row.add, 4 * row.add_se)
    close(row.add / (1 - row.pfa), row.conditional_add, 1e-12)
  end)

  it("gives the very alarms of update, for every rule", function()
    local prior = change.geometric { lower = 11, p = 0.05 }
    for _, case in ipairs {
      { shift { change = prior } },
      { shift { change = prior }, change = 3 },
      { shift { change = change.uniform(5, 21), alpha = 0.01 } },
      { shift { change = prior, threshold = 700 }, after = dist.normal(30, 1) },
      { shift { change = change.geometric() }, after = dist.normal(0, 2000) },
      {
        onset.detector {
          before = dist.uniform(0, 1),
          after = dist.uniform(0, 2),
          change = change.uniform(0, 30),
        },
      },
      { shift { arl = 20 } },
      { shift { arl = 30, rule = "shiryaev-roberts" }, change = prior, max_steps = 43 },
      {
        shift { rule = { start = 0, step = function(s, z) return 0.8 * s + z end }, threshold = 1 },
      },
      {
        shift {
          rule = { start = 0, step = helpers.uncompilable(function(s, z) return 0.8 * s + z end) },
          threshold = 1,
        },
      },
      { onset.detector(examples.quartic) },
      { onset.detector(examples.rbm) },
      {
        shift { arl = 20 },
        before = onset.pool { -1, 0, 0.7, 1.6 },
        after = function(rng) return rng:gamma(2, 1) end,
      },
    } do
      local detector, own = case[1], case[1].inner.options
      local function runs(subject)
        local records = onset
          .simulate({
            detector = subject,
            before = case.before or own.before,
            after = case.after or own.after,
            change = case.change or own.change,
            max_steps = case.max_steps,
            runs = 300,
            seed = 7,
          })
          :runs()
        for _, record in ipairs(records) do
          record.quiet_alarm = not case.change and record.quiet_alarm
        end
        return records
      end
      assert.are.same(runs(disguised(detector)), runs(detector))
    end
  end)

  it("gives each threshold, in any order, what it would get alone", function()
    local detector, alphas = onset.detector(examples.quartic), { 0.5, 0.01, 0.5 }
    for k = 1, 20 do
      alphas[#alphas + 1] = k / 21
    end
    local together = onset.simulate { detector = detector, alpha = alphas, runs = 500, seed = 3 }
    for i, alpha in ipairs(alphas) do
      local alone = onset.simulate { detector = detector, alpha = alpha, runs = 500, seed = 3 }
      assert.are.same(numbers(alone)[1], numbers(together)[i])
      assert.are.same(alone:runs(), together:runs(i))
    end
  end)

  it("has rows that summarise its runs", function()
    local study = onset.simulate {
      detector = shift { change = change.geometric(), alpha = 0.2 },
      runs = 400,
      seed = 1,
    }
    local delays, false_alarms = {}, 0
    for i, run in ipairs(study:runs()) do
      delays[i], false_alarms =
        math.max(run.alarm - run.nu, 0), false_alarms + (run.alarm <= run.nu and 1 or 0)
    end
    close(false_alarms / 400, study[1].pfa, 1e-14)
    close(onset.array(delays):mean(), study[1].add, 1e-12)
    close(onset.array(delays):sd() / 20, study[1].add_se, 1e-12)
    assert.is_true(study[1].seconds > 0)
    assert.matches("alpha +threshold +pfa.*400 runs, seed 1", tostring(study))
  end)

  it("gives identical numbers on any number of threads, and repeats from its seed", function()
    for _, options in ipairs { examples.quartic, examples.rbm } do
      local function simulate(seed)
        local pair =
          { before = options.before {}, after = options.after {}, change = options.change }
        return onset.simulate {
          detector = onset.detector(pair),
          alpha = { 0.05, 0.4 },
          runs = 5000,
          seed = seed,
        }
      end
      local first = helpers.with_threads(1, simulate)
      for _, threads in ipairs { 2, 5 } do
        assert.are.same(
          numbers(first),
          numbers(helpers.with_threads(threads, function() return simulate(first.seed) end))
        )
      end
    end
  end)

  it("counts the runs that it cuts", function()
    local study = onset.simulate {
      detector = shift { threshold = 1e3 },
      change = 100,
      max_steps = 50,
      runs = 10,
    }
    assert.are.same({ 0, 50, 20 }, { study[1].pfa, study[1].arl, study.censored })
    assert.is_nil(study:runs()[1].alarm)
    assert.matches("cut at 50 steps", tostring(study))
  end)

  it("names the run and the observation that fail, alike on any number of threads", function()
    helpers.both_ways(function(wrap)
      local function simulate()
        local truth = wrap(
          function(rng) return rng:uniform() < 0.9999 and 0 or error "bad luck" end
        )
        return fails(
          function()
            onset.simulate {
              detector = shift { change = change.geometric() },
              before = truth,
              runs = 1e4,
              seed = 1,
            }
          end,
          "bad luck",
          "run ",
          ", observation "
        )
      end
      assert.are.equal(helpers.with_threads(1, simulate), helpers.with_threads(4, simulate))
    end)
    local counts = onset.detector { before = dist.poisson(1), after = dist.poisson(2) }
    fails(
      function() onset.simulate { detector = counts, after = onset.pool { 1.5 }, runs = 2 } end,
      "impossible under both"
    )
    fails(function()
      onset.simulate { detector = counts, before = function() return { 1, 2 } end }
    end, "'before' returned {1, 2}")
  end)

  it("checks its options", function()
    fails(
      function() onset.simulate { detector = shift {}, alpha = 0.1 } end,
      helpers.HERE,
      "takes 'arl'"
    )
    fails(function() onset.simulate { detector = shift {}, run = 5 } end, "did you mean 'runs'")
    fails(
      function() onset.simulate { detector = shift {}, after = examples.quartic.after } end,
      "'after' gives 2"
    )
    fails(function() onset.simulate { detector = disguised(shift {}) } end, "'before' is required")
    fails(function() onset.simulate { detector = {} } end, "update and reset")
  end)
end)

describe("calibration", function()
  local function check(detector)
    return onset.simulate({ detector = detector, runs = 40000, seed = 1 })[1]
  end

  it("spends all of alpha", function()
    for _, options in ipairs {
      { calibrate = true },
      { rule = "cusum" },
      { scale = 3, calibrate = true },
    } do
      options.change, options.alpha = change.geometric { lower = 5, p = 0.05 }, 0.1
      local row = check(shift(options))
      close(0.1, row.pfa, 4.5 * row.pfa_se)
    end
  end)

  it("meets arl, for a user's rule and score too", function()
    for _, options in ipairs {
      { calibrate = true },
      { rule = "shiryaev-roberts", calibrate = true },
      { rule = { start = 0, step = function(s, z) return 0.9 * s + 100 * z end } },
      { score = function(model, x) return math.abs(x - model.parameters.mean) end },
    } do
      options.arl = 200
      local row = check(shift(options))
      close(200, row.arl, 4 * math.sqrt(2) * row.arl_se + 1) -- its own error, and half a step of its grid
    end
  end)

  it("keeps the promise when it resamples a callback's increments", function()
    local function score(model, x) return os.time() * 0 - model:log_density(x) end
    local pair = { before = dist.normal(0, 1), after = dist.normal(4, 1), score = score, arl = 300 }
    pair.threshold, pair.score = onset.detector(pair).threshold, nil
    local row = check(onset.detector(pair))
    assert(row.arl > 300 - 3 * row.arl_se and row.arl < 330, row.arl)
  end)

  it("takes the safe side where the statistic moves in steps", function()
    local detector = onset.detector {
      before = dist.bernoulli(0.5),
      after = dist.bernoulli(1),
      arl = 70,
      calibrate = true,
    }
    assert.are.equal(6, detector:run(function() return 1 end).alarm) -- five heads give 62, and six 126
  end)

  it("is repeated for each row of a study", function()
    local detector = shift { change = change.geometric(), calibrate = true }
    for _, row in
      ipairs(onset.simulate { detector = detector, alpha = { 0.02, 0.3 }, runs = 40000, seed = 2 })
    do
      close(row.alpha, row.pfa, 5 * row.pfa_se)
    end
  end)

  it("refuses what it cannot do", function()
    fails(function() shift { arl = 1e12, calibrate = true } end, "too long to calibrate")
    fails(function()
      shift { score = function() return 0 end, calibrate = false }
    end, "'threshold'")
  end)
end)

it("onset.compare lists studies in the order of their names", function()
  local study = onset.simulate { detector = shift { arl = 10 }, arl = { 10, 20 }, runs = 10 }
  local comparison = onset.compare { zebra = study, aardvark = study }
  assert.are.same(
    { 4, "aardvark", "zebra" },
    { #comparison, comparison[2].name, comparison[3].name }
  )
  fails(function() onset.compare { study } end, "name = study")
end)
