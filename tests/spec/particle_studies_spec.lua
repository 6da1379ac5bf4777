-- The particle rule against closed forms, and its promises.
local examples = require "examples"
local helpers = require "helpers"
local onset = require "onset"

local close, exp, log, lgamma = helpers.close, math.exp, math.log, onset.math.lgamma
local change, dist, Gaussian = onset.change, onset.dist, examples.gaussian.family
local normal, P = dist.normal, 0.05

--- The log evidence of unit-variance data whose mean has a N(0, sd) prior, against a mean of 0.
local function mean_evidence(sum, count, sd)
  return (sum * sd) ^ 2 / (2 * (1 + count * sd ^ 2)) - log(1 + count * sd ^ 2) / 2
end

--- The odds of a change at each observation up to t, from the log evidence of each stretch.
local function odds_by_time(t, before, after)
  local odds, total = {}, 0
  for first = 1, t do
    odds[first] = P
      * (1 - P) ^ (first - 1 - t)
      * exp(before(1, first - 1) + after(first, t) - before(1, t))
    total = total + odds[first]
  end
  return odds, total
end

local function sum_of(series, first, last) return onset.array(series):slice(first, last):sum() end

describe("the odds and the posterior", function()
  local rng, series = onset.rng(5), {}
  for t = 1, 50 do
    series[t] = rng:normal(t <= 30 and 0 or 1.4)
  end
  local function evidence(sd)
    return function(first, last)
      return mean_evidence(sum_of(series, first, last), last - first + 1, sd)
    end
  end

  for name, case in pairs {
    known = { before = normal(0, 1), sd = 0 },
    ["known, by the Hyvärinen score"] = {
      before = Gaussian { mean = 0, sd = 1 },
      sd = 0,
      slack = 0.03,
    },
    unknown = { before = normal(normal(0, 2), 1), sd = 2 },
    ["all but unbounded"] = { before = normal(normal(0, 1e5), 1), sd = 1e5, spread = 12 },
  } do
    it("match the closed form where `before` is " .. name, function()
      local COUNT = 20000
      local error = (case.spread or 6) / math.sqrt(COUNT)
      local subject = onset.detector {
        before = case.before,
        after = normal(normal(0, 1.5), 1),
        change = change.geometric { p = P },
        particles = COUNT,
      }
      for t, statistic in ipairs(subject:statistics(series)) do
        close(
          log(select(2, odds_by_time(t, evidence(case.sd), evidence(1.5)))),
          statistic,
          error + (case.slack or 0),
          "step " .. t
        )
      end
      assert.is_true(subject.low_ess_rate > 0)

      local posterior, mean, square = subject.posterior, 0, 0
      local odds, total = odds_by_time(#series, evidence(case.sd), evidence(1.5))
      for first, weight in ipairs(odds) do
        close(weight / total, posterior.probability[first], error / 3, "change at " .. first)
        local variance = 1 / (#series - first + 1 + 1.5 ^ -2)
        local centre = variance * sum_of(series, first, #series)
        mean, square =
          mean + weight / total * centre, square + weight / total * (centre ^ 2 + variance)
      end
      local sd = math.sqrt(square - mean ^ 2)
      close(mean, posterior.after.mean.mean, error * sd)
      close(sd, posterior.after.mean.sd, 2 * error * sd)
      if case.sd == 2 then
        local variance = 1 / (posterior.change - 1 + 0.25)
        close(
          variance * sum_of(series, 1, posterior.change - 1),
          posterior.before.mean.mean,
          error * math.sqrt(variance)
        )
      end
    end)
  end

  it("match it under a prior so vague that no draw from it is near the data", function()
    local subject = onset.detector {
      before = normal(0, 1),
      after = normal(normal(0, 1e4), 1),
      change = change.geometric { p = P },
    }
    close(
      log(select(2, odds_by_time(50, evidence(0), evidence(1e4)))),
      subject:statistics(series)[50],
      0.5
    )
  end)

  it("reach parameters far from every particle, on both sides", function()
    local rate, counts = dist.poisson(dist.gamma(1, 0.1)), { 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 400 }
    local posterior = onset.detector({ before = rate, after = rate }):run(counts).posterior
    close(41 / 10.1, posterior.before.rate.mean, 0.2 * math.sqrt(41) / 10.1)
    close(401 / 1.1, posterior.after.rate.mean, 0.2 * math.sqrt(401) / 1.1)
  end)

  it("still follow the closed form when `before` has outrun the window", function()
    local long = normal(0.3, 1):draw(200000, { seed = 2 })
    local subject =
      onset.detector { before = normal(normal(0, 1), 1), after = normal(5, 1), particles = 2000 }
    subject:statistics(long)
    local posterior, sd = subject.posterior, 1 / math.sqrt(#long)
    close(long:mean(), posterior.before.mean.mean, 0.3 * sd)
    close(sd, posterior.before.mean.sd, 0.2 * sd)
  end)
end)

describe("moves keep the posterior right for", function()
  local COUNT = 4000

  -- The change is sure to be at the start, so the posterior is the usual one.
  local function check(before, after, series, expected)
    local subject = onset.detector {
      before = before,
      after = after,
      change = change.uniform(0, 0),
      particles = COUNT,
      ess = 1,
    }
    subject:statistics(series)
    assert.is_true(subject:explain().compiled and subject.acceptance_rate > 0.05)
    for name, moments in pairs(expected) do
      local belief = subject.posterior.after[name]
      close(moments[1], belief.mean, 8 * moments[2] / math.sqrt(COUNT), name)
      close(moments[2], belief.sd, 10 * moments[2] / math.sqrt(COUNT), name)
    end
  end

  local function by_sum(values, weight)
    local total, mean, square = 0, 0, 0
    for _, value in ipairs(values) do
      local share = weight(value)
      total, mean, square = total + share, mean + share * value, square + share * value ^ 2
    end
    return { mean / total, math.sqrt(square / total - (mean / total) ^ 2) }
  end

  local data = { 1.1, 2.3, 0.4, 1.9 }
  local function likelihood(mean) return exp(mean * 5.7 - 2 * mean ^ 2) end

  it("a gamma prior on a rate, and a beta prior on a probability", function()
    check(
      dist.poisson(1),
      dist.poisson(dist.gamma(2, 0.5)),
      { 7, 4, 9, 6 },
      { rate = { 28 / 4.5, math.sqrt(28) / 4.5 } }
    )
    check(
      dist.bernoulli(0.5),
      dist.bernoulli(dist.beta(0.5, 2)),
      { 1, 1, 0, 1, 1, 1 },
      { p = { 5.5 / 8.5, math.sqrt(5.5 * 3 / 8.5 ^ 2 / 9.5) } }
    )
  end)

  it("a Dirichlet prior", function()
    local function share(count) return { count / 12, math.sqrt(count * (12 - count) / 144 / 13) } end
    check(
      dist.categorical { 0.3, 0.3, 0.4 },
      dist.categorical(dist.dirichlet { 1, 2, 1 }),
      { 1, 3, 3, 3, 2, 3, 1, 3 },
      { ["probabilities[1]"] = share(3), ["probabilities[3]"] = share(6) }
    )
  end)

  it("a joint prior, of which the data see one part", function()
    local family = onset.model {
      log_density = function(x, p) return -(x - p.pair[1]) ^ 2 / 2 end,
      log_normalizer = function() return log(2 * math.pi) / 2 end,
    }
    check(
      normal(0, 1),
      family { pair = dist.multivariate_normal({ 0, 0 }, { { 1, 0.9 }, { 0.9, 1 } }) },
      data,
      { ["pair[1]"] = { 1.14, 0.2 ^ 0.5 }, ["pair[2]"] = { 0.9 * 1.14, (0.19 + 0.81 * 0.2) ^ 0.5 } }
    )
  end)

  it(
    "a prior with priors of its own",
    function()
      check(
        normal(0, 1),
        normal(normal(normal(0, 0.6), 0.8), 1),
        data,
        { mean = { 1.14, 0.2 ^ 0.5 } }
      )
    end
  )

  it("a user's bare density, and an unknown with bounds", function()
    local grid = {}
    for i = 1, 3999 do
      grid[i] = -2 + i / 800
    end
    local function well(x) return -3 * (x * x - 1) ^ 2 end
    check(
      normal(0, 1),
      normal(onset.model { log_density = well }, 1),
      data,
      { mean = by_sum(grid, function(x) return exp(well(x)) * likelihood(x) end) }
    )
    check(normal(0, 1), normal(onset.unknown { lower = -2, upper = 3 }, 1), data, {
      mean = by_sum(
        grid,
        function(x)
          return exp(-log((x + 2) / (3 - x)) ^ 2 / 2) / ((x + 2) * (3 - x)) * likelihood(x)
        end
      ),
    })
  end)

  it("a discrete prior, and a pool", function()
    check(normal(0, 1), normal(dist.poisson(3), 1), data, {
      mean = by_sum(
        { 0, 1, 2, 3, 4, 5, 6 },
        function(k) return exp(k * log(3) - lgamma(k + 1)) * likelihood(k) end
      ),
    })
    local values = { 2, -1, 0.5, 1.2, 1.2, 3 }
    check(normal(0, 1), normal(onset.pool(values), 1), data, { mean = by_sum(values, likelihood) })
  end)
end)

describe("false alarms", function()
  local rare = change.geometric { p = 0.01 }
  local wide = { mean = dist.uniform(-2, 2), sd = dist.uniform(0.4, 2) }

  it("stay within alpha under a wide prior, at much the same delay by either score", function()
    local rows = {}
    for _, score in ipairs { "log", "hyvarinen" } do
      local subject = onset.detector {
        before = examples.gaussian.before,
        after = Gaussian(wide),
        change = rare,
        score = score,
        particles = 256,
      }
      rows[score] =
        onset.simulate({ detector = subject, after = normal(0.7, 1.2), runs = 2000, seed = 1 })[1]
      assert.is_true(rows[score].pfa <= 0.05)
    end
    close(rows.log.pfa, rows.hyvarinen.pfa, 3 * rows.log.pfa_se)
    close(1, rows.hyvarinen.add / rows.log.add, 0.1)
  end)

  it("stay within alpha where `before` is unknown", function()
    for _, score in ipairs { "log", "hyvarinen" } do
      local subject = onset.detector {
        before = Gaussian(wide),
        after = Gaussian(wide),
        change = rare,
        score = score,
        particles = 200,
      }
      local function study(options)
        options.detector, options.seed = subject, 1
        return onset.simulate(options)[1]
      end
      local truth = normal(wide.mean, wide.sd)
      assert.is_true(study({ before = truth, after = truth, runs = 1000 }).pfa <= 0.05)
      -- With no evidence at all, the alarm would come 250 steps after this change.
      assert.is_true(
        study({ before = normal(-1, 1), after = normal(1.5, 1), change = 50, runs = 50 }).add
          < (score == "log" and 10 or 125)
      )
    end
  end)

  it("stay within alpha where a particle's score has a narrow spike", function()
    local subject = onset.detector {
      before = examples.gaussian.before,
      after = dist.student_t(3, normal(0, 2), onset.unknown { lower = 0 }),
      change = change.geometric { p = P },
      ess = 0,
    }
    assert.is_true(
      onset.simulate({ detector = subject, after = normal(2, 1), runs = 1000, seed = 1 })[1].pfa
        <= 0.05
    )
  end)

  it("stay within `arl` for counts, and calibration spends all of alpha", function()
    local options = {
      before = dist.poisson(4),
      after = dist.poisson(dist.gamma(2, 0.4)),
      particles = 32,
      arl = 100,
    }
    assert.is_true(
      onset.simulate({ detector = onset.detector(options), runs = 400, seed = 1 })[1].arl >= 100
    )
    options.arl, options.change, options.alpha, options.calibrate =
      nil, change.geometric { p = 0.3 }, 0.2, true
    local row = onset.simulate({ detector = onset.detector(options), runs = 10000, seed = 1 })[1]
    close(0.2, row.pfa, 4 * row.pfa_se)
  end)
end)

describe("a truth with priors", function()
  it("has one draw of them for each run", function()
    for _, family in ipairs { normal(0, 1), examples.gaussian.before } do
      local firsts, last = {}, nil
      local watcher = { reset = function() last = nil end }
      function watcher.update(_, x)
        if last then
          close(last, x, 0.1)
        else
          firsts[#firsts + 1] = x
        end
        last = x
      end
      local truth = family { mean = dist.uniform(0, 100), sd = 0.01 }
      onset.simulate {
        detector = watcher,
        before = truth,
        after = truth,
        change = 0,
        max_steps = 20,
        runs = 40,
        seed = 1,
      }
      helpers.mean_is(50, firsts, function(x) return x end)
      close(100 / math.sqrt(12), onset.array(firsts):sd(), 9)
    end
  end)

  it("gives the kernels the same data", function()
    local subject = onset.detector {
      before = normal(0, 1),
      after = normal(1, 1),
      change = change.geometric { p = 0.1 },
    }
    local wrapped = {
      update = function(_, x) return subject:update(x) end,
      reset = function() subject:reset() end,
    }
    for _, family in ipairs { normal(0, 1), examples.gaussian.before } do
      local function runs(rule)
        return onset
          .simulate({
            detector = rule,
            before = normal(normal(0, 0.3), 1),
            after = family { mean = dist.uniform(1, 3) },
            change = 5,
            runs = 50,
            seed = 1,
          })
          :runs()
      end
      assert.are.same(runs(wrapped), runs(subject))
    end
  end)
end)

describe("a ten-dimensional mean", function()
  local DIM, SD, HAZARD = 10, 0.5, 0.01
  local zero, unknown, truth, identity = {}, {}, {}, {}
  for i = 1, DIM do
    zero[i], unknown[i], truth[i], identity[i] =
      0, normal(0, SD), 0.3 * (-1) ^ i, { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }
    identity[i][i] = 1
  end

  local exact = {}
  function exact:reset() self.sums = {} end
  function exact:update(x)
    local sums, odds = self.sums, 0
    table.insert(sums, table.move(zero, 1, DIM, 1, {}))
    if #sums > 80 then table.remove(sums, 1) end
    for k, sum in ipairs(sums) do
      local count, squares = #sums - k + 1, 0
      for i = 1, DIM do
        sum[i] = sum[i] + x[i]
        squares = squares + sum[i] ^ 2
      end
      odds = odds
        + HAZARD
          * (1 - HAZARD) ^ -count
          * exp(mean_evidence(squares ^ 0.5, count, SD) + (DIM - 1) * mean_evidence(0, count, SD))
    end
    return odds >= 19
  end

  it("is found as soon as by the closed form with 200 particles, but only if they move", function()
    local before, prior = dist.multivariate_normal(zero, identity), change.geometric { p = HAZARD }
    local function delay(rule)
      return onset.simulate({
        detector = rule,
        before = before,
        after = before { mean = truth },
        change = 20,
        runs = 300,
        seed = 1,
      })[1].add
    end
    local function particles(ess)
      return onset.detector {
        before = before,
        after = before { mean = unknown },
        change = prior,
        particles = 200,
        ess = ess,
      }
    end
    local best = delay(exact)
    close(1, delay(particles(0.5)) / best, 0.1)
    assert.is_true(delay(particles(0)) > 1.2 * best)
  end)
end)

describe("a long quiet stream", function()
  it("takes no more memory, and a change at its end is found", function()
    local count = os.getenv "ONSET_SANITIZE" == "ON" and 1e4 or 2e5
    local subject = onset.detector {
      before = examples.gaussian.before,
      after = Gaussian { mean = normal(0, 2), sd = 1 },
      arl = 1e12,
      particles = 100,
    }
    local used = {}
    for part = 1, 10 do
      for _, x in ipairs((normal(0, 1):draw(count, { seed = part }))) do
        if subject:update(x) then error "a false alarm" end
      end
      collectgarbage()
      used[part] = collectgarbage "count"
    end
    close(used[2], used[10], 50, "kilobytes")
    local rng = onset.rng(1)
    for _ = 1, 120 do
      if subject:update(rng:normal(1, 1)) then break end
    end
    assert.is_true(subject.time < 10 * count + 120)
    close(10 * count + 1, subject.change, 15)
  end)
end)
