local examples = require "examples"
local helpers = require "helpers"
local onset = require "onset"

local close, fails, line = helpers.close, helpers.fails, helpers.line
local dist, change, exp, log, huge = onset.dist, onset.change, math.exp, math.log, math.huge

--- N(0, 1) to N(1, 1), for which z = x - 1/2.
local function shift(options)
  options = options or {}
  options.before, options.after =
    options.before or dist.normal(0, 1), options.after or dist.normal(1, 1)
  return onset.detector(options)
end

local function stream(quiet, changed, seed)
  local values = dist.normal(0, 1):draw(quiet + changed, { seed = seed or 1 }):totable()
  for t = quiet + 1, #values do
    values[t] = values[t] + 1
  end
  return values
end

--- The weight of each change time by brute force: prior(nu) times the likelihood ratio since.
local function weights(values, t, prior)
  local found, sum = {}, 0
  for nu = t - 1, 0, -1 do
    sum = sum + values[nu + 1] - 0.5
    found[nu + 1] = prior(nu) * exp(sum)
  end
  return onset.array(found)
end

describe("a detector's statistic", function()
  local values = stream(20, 10)
  local priors = {
    {
      change.geometric { lower = 4, p = 0.05 },
      function(nu) return nu < 4 and 0 or 0.05 * 0.95 ^ (nu - 4) end,
    },
    { change.uniform(3, 40), function(nu) return nu >= 3 and nu <= 40 and 1 / 38 or 0 end },
  }

  it("is the log posterior odds under the Shiryaev rule", function()
    for _, case in ipairs(priors) do
      local statistics, later = shift({ change = case[1] }):statistics(values), 1
      for t = 1, #values do
        later = later - case[2](t - 1)
        close(log(weights(values, t, case[2]):sum() / later), statistics[t], 1e-11)
      end
    end
  end)

  it(
    "is the largest log ratio under CUSUM, and the log of their sum under Shiryaev-Roberts",
    function()
      local cusum, roberts =
        shift():statistics(values), shift({ rule = "Shiryaev-Roberts" }):statistics(values)
      for t = 1, #values do
        local ratios = weights(values, t, function() return 1 end)
        close(math.max(log(ratios:max()), 0), cusum[t], 1e-12)
        close(log(ratios:sum()), roberts[t], 1e-12)
      end
    end
  )

  it("comes with the likeliest change", function()
    for seed = 1, 20 do
      local series = stream(15, 15, seed)
      for _, case in ipairs(priors) do
        local result = shift({ change = case[1], threshold = 2 }):run(series)
        local found = result.alarm and weights(series, result.alarm, case[2])
        if found then assert.are.equal(found:max(), found[result.change]) end
      end
    end
  end)

  it("neither overflows nor underflows", function()
    local detector = shift { change = change.geometric { p = 0.1 } }
    local statistics = detector:statistics { 2000.5, 2000.5, -5000, 0.5, 1e6, -1e6, 0.5 }
    close(2000 + log(1 / 9), statistics[1], 1e-9)
    close(4000 + log(1 / 8.1), statistics[2], 1e-9)
    close(log(1 / 9), statistics[4], 1e-12)
    close(log((1 / 9 + 0.1) / 0.81) - 1, statistics[6], 1e-3)
  end)

  it("has the same bits from update, statistics and run, on any number of threads", function()
    local series = stream(30000, 4000)
    series[7], series[20000], series[33990], series[34000] =
      onset.missing, -900, onset.missing, -3000
    for _, options in ipairs {
      {},
      { rule = "shiryaev-roberts", score = "hyvarinen" },
      { change = change.geometric { lower = 5000, p = 1e-4 } },
      { change = change.uniform(10, 33000) },
      {
        rule = { start = 1, step = function(s, z) return 0.9 * s + exp(z / 9) end },
        threshold = 11,
      },
    } do
      local detector, stepped, alarm = shift(options), {}, nil
      for t, x in ipairs(series) do
        alarm, stepped[t] = detector:update(x) and (alarm or t) or alarm, detector.statistic
      end
      local last_change = detector.change
      for _, threads in ipairs { 1, 3 } do
        helpers.with_threads(threads, function()
          assert.are.same(stepped, detector:statistics(series):totable())
          assert.are.equal(last_change, detector.change)
          assert.are.equal(alarm, detector:run(series).alarm)
        end)
      end
      assert.are.equal(alarm, detector:run(function(t) return series[t] end).alarm)
      assert.are.equal(stepped[alarm], detector.statistic)
    end
  end)

  it("is the same for a callback", function()
    local function quartic(x, p)
      return -x[1] ^ 2 * x[2] ^ 2 - x[1] ^ 2 - x[2] ^ 2 + p.tilt * x[1] * x[2]
    end
    local rows = examples.quartic.after:draw(50, { seed = 1 })
    for _, options in ipairs { { score = "log" }, { scale = 0.2 } } do
      local found = {}
      helpers.both_ways(function(wrap, way)
        local Model = onset.model { dim = 2, log_density = wrap(quartic) }
        options.before, options.after, options.change =
          Model { tilt = 0 }, Model { tilt = 1 }, change.geometric()
        local detector = onset.detector(options)
        assert.are.equal(way == "compiled", detector:explain().compiled)
        found[way] = detector:statistics(rows)
      end)
      close(0, ((found.compiled - found.callback) ^ 2):max(), 1e-12)
    end
  end)
end)

describe("a detector", function()
  it("with no evidence alarms at step 29 for p = 0.1, and at once past a hard limit", function()
    local neutral = function() return 0.5 end
    assert.are.equal(29, shift({ change = change.geometric() }):run(neutral).alarm)
    assert.are.equal(
      6,
      shift({ change = change.uniform(2, 5), alpha = 1e-9 }):run(function() return -9 end).alarm
    )
    assert.is_nil(shift():run(neutral, { max_steps = 1e3 }).alarm)
  end)

  it("stays in alarm only while the statistic is at or above the threshold", function()
    local detector = shift { threshold = 2, scale = 1 }
    assert.are.same(
      { true, true, false },
      { detector:update(2.5), detector:update(0.5), detector:update(0) }
    )
    assert.are.same({ 3, 1.5, 2 }, { detector.time, detector.statistic, detector.threshold })
    detector:reset()
    assert.are.same({ 0, 0 }, { detector.time, detector.statistic })
    fails(function() detector.threshold = 1 end, "cannot be set")
  end)

  it("gives a missing observation its position, no evidence and no alarm", function()
    local detector = shift { change = change.geometric() }
    for _ = 1, 100 do
      assert.is_false(detector:update(onset.missing))
    end
    assert.are.equal(100, detector.time)
    close(log(0.9 ^ -100 - 1), detector.statistic, 1e-10)

    local rows = { { 1, 1 }, { onset.missing, 5 }, onset.missing, { 1, 2 } }
    local statistics = onset
      .detector({ before = examples.quartic.before, after = examples.quartic.after })
      :statistics(rows)
    assert.are.same({ statistics[1], statistics[1] }, { statistics[2], statistics[3] })
  end)

  it("alarms on what `before` cannot produce, and clears on what `after` cannot", function()
    for _, rule in ipairs { "cusum", "shiryaev-roberts" } do
      local detector =
        shift { before = dist.uniform(0, 2), after = dist.uniform(1, 3), rule = rule }
      assert.are.same(
        { false, true, false },
        { detector:update(0.5), detector:update(2.5), detector:update(0.5) }
      )
      fails(function() detector:update(9) end, "observation 4", "impossible under both")
    end
  end)

  it("chooses the score and the rule as documented", function()
    local function shown(detector, field)
      return tostring(detector):match("\n  " .. field .. " +([^\n]*)")
    end
    local quartic = onset.detector(examples.quartic)
    assert.are.same(
      { "hyvarinen", "shiryaev" },
      { shown(quartic, "score"), shown(quartic, "rule") }
    )
    close(log(19), quartic.threshold, 1e-14)
    assert.are.same(
      { "log", "cusum", log(1e4) },
      { shown(shift(), "score"), shown(shift(), "rule"), shift().threshold }
    )
    local Counts =
      onset.model { support = "count", log_density = function(x, p) return -p.rate * x end }
    assert.are.equal(
      "log",
      shown(shift { before = Counts { rate = 1 }, after = Counts { rate = 2 } }, "score")
    )
    assert.matches("no longer holds", shown(shift { scale = 3 }, "promise"))
    assert.are.equal(log(1e4), shift({ scale = 3 }).threshold)
  end)

  it("takes a scale for each model, and a user's own score", function()
    close(
      2 * (4.5 - 1) - 0.5 * (2 - 1),
      shift({ scale = { before = 2, after = 0.5 } }):statistics({ 3 })[1],
      1e-14
    )
    local own = shift {
      score = function(model, x) return model:hyvarinen(x) - model:log_density(x) end,
      threshold = 9,
    }
    assert.is_true(own:explain().compiled)
    close(5, own:statistics({ 3 })[1], 1e-14)
  end)

  it("keeps the upvalues that it was built with", function()
    local mean = 1
    local after = onset.model { log_density = function(x) return -(x - mean) ^ 2 / 2 end }
    local first = shift { after = after }
    mean = 2
    close(2.5, first:statistics({ 3 })[1], 1e-8)
    close(4, shift({ after = after }):statistics({ 3 })[1], 1e-8)
  end)

  it("checks its options", function()
    fails(
      function() shift { alhpa = 0.1 } end,
      "'alhpa'",
      "did you mean 'alpha'",
      "detector_spec.lua"
    )
    fails(function() shift { alpha = 0.1 } end, "'alpha' needs 'change'")
    fails(function() shift { alpha = 1, change = change.geometric() } end, "'alpha' must be")
    fails(function() shift { arl = 100, change = change.geometric() } end, "not both")
    fails(function() shift { rule = "shiryaev" } end, "needs 'change'")
    fails(function() shift { rule = "cumsum" } end, 'did you mean "cusum"')
    fails(function() shift { rule = { start = 0 } } end, "'step' is required")
    fails(function() shift { score = "log", scale = 1 } end, "'scale'")
    fails(function() shift { before = examples.quartic.before } end, "differ in dim")
    fails(function() shift { before = dist.poisson(1) } end, "cannot be compared")
    fails(function() shift { before = dist.gamma(2, 1), score = "hyvarinen" } end, "one support")
    fails(function() onset.detector { before = dist.normal() } end, "'after' is required")
    fails(function() change.geometric { p = 0.1, mean = 5 } end, "only one")
    assert.are.same({ 1 / 18.5, 0.2 }, {
      change.geometric({ lower = 10, upper = 25 }).p,
      change.geometric({ lower = 2, mean = 6 }).p,
    })
  end)
end)

describe("a failure", function()
  local model_line = line(1)
  local function faulty(x, p)
    if x > 5 then
      if p.fault == "error" then error "too large" end
      return p.fault
    end
    return -(x - p.mean) ^ 2 / 2
  end
  local error_line = line(-5)

  local function unchanged(detector, action, ...)
    detector:statistics { 1, 2 }
    local statistic = detector.statistic
    fails(action, "detector_spec.lua", ...)
    assert.are.same({ 2, statistic }, { detector.time, detector.statistic })
  end

  local function everywhere(detector, bad, ...)
    local series = stream(20000, 0)
    series[19000] = bad
    unchanged(detector, function() detector:update(bad) end, "observation 3:", ...)
    unchanged(detector, function() detector:statistics(series) end, "observation 19000:", ...)
    unchanged(detector, function() detector:run(series) end, "observation 19000:", ...)
    unchanged(detector, function()
      detector:run(function(t) return t < 4 and 0 or bad end)
    end, "observation 4:", ...)
  end

  for _, case in ipairs {
    { "error", "too large" },
    { 0 / 0, "returned NaN" },
    { nil, "returned nil" },
    { "3", 'returned "3"' },
  } do
    it(
      "of a model (" .. case[2] .. ") names its line and the position, and changes nothing",
      function()
        helpers.both_ways(function(wrap, way)
          local Model =
            onset.model { log_density = wrap(faulty), log_normalizer = function() return 0 end }
          local where = case[1] == "error" and error_line
            or way == "compiled" and model_line
            or "helpers.lua"
          for _, scale in ipairs { false, 1 } do
            local before, after = Model { mean = 0 }, Model { mean = 1, fault = case[1] }
            local detector = shift {
              before = dist.normal(),
              after = after,
              scale = scale or nil,
              threshold = huge,
            }
            assert.are.equal(0, before:log_density(0))
            everywhere(detector, 6, case[2], where, "(at 6)")
          end
        end)
      end
    )
  end

  it("of an observation does too", function()
    local detector = shift { threshold = huge }
    everywhere(detector, huge, "must be finite")
    everywhere(detector, 9.97e36, "too far out")
    everywhere(
      shift { scale = { before = 1, after = 1 }, threshold = huge },
      9.97e36,
      "too far out"
    )
    everywhere(detector, "1.5", "expected a number")
    everywhere(detector, { 1, 2 }, "a row of 2")
    local pairs_detector = onset.detector(examples.quartic)
    fails(
      function() pairs_detector:update { 1, 2, 3 } end,
      helpers.HERE,
      "observation 1",
      "a row of 2 numbers"
    )
    fails(function() pairs_detector:statistics { { 1, 2 }, { 1 } } end, "observation 2")
    fails(function() pairs_detector:statistics(onset.array { 1, 2 }) end, "observation 1")
    fails(function() pairs_detector.update { 1, 2 } end, "colon")
    fails(function() pairs_detector.run { { 1, 2 } } end, "colon")
    local bits = onset.detector(examples.rbm)
    fails(function() bits:update { 0, 1, 0, 1, 0, 2, 0, 1 } end, "observation 1", "outside")
    fails(function() bits:update { 0, 1, 0, 1, 0, 1, 0.5, 0.75 } end, "observation 1", "outside")
  end)

  it("of a rule does too", function()
    helpers.both_ways(function(wrap)
      local rule = { start = 0, step = wrap(function(s, z) return z < 5 and s + z or nil end) }
      everywhere(shift { rule = rule, threshold = huge }, 6, "step returned nil")
    end)
  end)

  it("is an error, not a crash, when a finaliser uses a collected detector", function()
    local outcome
    do
      local holder = setmetatable(
        {},
        { __gc = function(self) outcome = { pcall(self.detector.update, self.detector, 1) } end }
      )
      holder.detector = shift()
    end
    collectgarbage()
    collectgarbage()
    assert.is_false(outcome[1])
    assert.matches("collected", outcome[2])
  end)

  it(
    "after the alarm does not matter to run",
    function() assert.are.equal(1, shift():run({ 20, huge }).alarm) end
  )

  it("is an error, not a crash, when a callback yields or re-enters", function()
    local detector, mode
    local function score(_, x)
      if mode == "yield" then coroutine.yield() end
      if mode == "recurse" then detector:update(x) end
      return os.time() * 0
    end
    detector = shift { score = score, threshold = 1 }
    mode = "yield"
    fails(coroutine.wrap(function() detector:update(1) end), "yield")
    mode = "recurse"
    fails(function() detector:update(1) end, "overflow")
    assert.are.equal(0, detector.time)
  end)
end)
