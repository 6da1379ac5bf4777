local examples = require "examples"
local helpers = require "helpers"
local ising = require "onset.models.ising"
local onset = require "onset"

local close, fails = helpers.close, helpers.fails
local dist, exp, log = onset.dist, math.exp, math.log

local function scale(before, after)
  return onset.detector({ before = before, after = after, score = "hyvarinen" }).scale
end

local function spherical(dim, shift)
  local function log_density(x)
    local total = -(x[1] - shift) ^ 2 / 2
    for i = 2, dim do
      total = total - x[i] ^ 2 / 2
    end
    return total
  end
  return onset.model { dim = dim, log_density = log_density }
end

describe("the automatic scale", function()
  it("is the variance for a normal shift of any size", function()
    for _, shift in ipairs { 0.01, 0.1, 1, 6 } do
      close(
        1,
        scale(dist.normal(1e3, 130), dist.normal(1e3 + 130 * shift, 130)) / 130 ^ 2,
        1e-5,
        shift
      )
      close(1, scale(spherical(2, 0), spherical(2, shift)), 2e-3, shift)
    end
  end)

  it("solves E exp z = 1 for a change of variance", function()
    -- D = (1 - 1/16) x^2 / 2 - 3/4, so E exp sD = exp(-3s/4) / sqrt(1 - 15s/16).
    local found = scale(dist.normal(0, 1), dist.normal(0, 2))
    close(0, -0.75 * found - log(1 - 15 * found / 16) / 2, 1e-6)
    assert.is_true(found > 0.1)
  end)

  it("solves it on a bounded support, and for binary data", function()
    local before, after = dist.gamma(3, 1), dist.gamma(3, 1.5)
    local found = scale(before, after)
    local function tilted(x)
      return exp(before:log_density(x) + found * (before:hyvarinen(x) - after:hyvarinen(x)))
    end
    close(1, helpers.integral(tilted, 0, 40), 1e-6)

    before, after = examples.rbm.before, examples.rbm.after
    found = scale(before, after)
    local total = 0
    for _, x in ipairs(helpers.corners(8, 0, 1)) do
      total = total + tilted(x)
    end
    close(before:log_normalizer(), log(total), 1e-8)
  end)

  it("errs a little to the safe side where it must be simulated", function()
    for _, shift in ipairs { 0.3, 1, 2 } do
      local found = scale(spherical(6, 0), spherical(6, shift))
      assert(found <= 1 and found > 0.93, found)
    end
    close(1, scale(spherical(6, 0), spherical(6, 10)), 0.1)
  end)

  it("allows for a tail that draws from `before` never reach", function()
    local function waits(dim, rate)
      local function log_density(x)
        local total = -rate * x[1]
        for i = 2, dim do
          total = total - x[i]
        end
        return total
      end
      return onset.model { dim = dim, support = { lower = 0 }, log_density = log_density }
    end
    local summed, simulated = scale(waits(1, 1), waits(1, 0.1)), scale(waits(4, 1), waits(4, 0.1))
    assert(simulated <= 1.01 * summed and simulated > 0.9 * summed, simulated / summed)
  end)

  it("is the same for a mixture, on the log scale or not", function()
    local function plain(x, p) return log(exp(-x ^ 2 / 2) + exp(-(x - p.m) ^ 2 / 2)) end
    local function stable(x, p)
      local a, b = -x ^ 2 / 2, -(x - p.m) ^ 2 / 2
      return math.max(a, b) + log(1 + exp(-math.abs(a - b)))
    end
    local Plain, Stable = onset.model { log_density = plain }, onset.model { log_density = stable }
    close(scale(Stable { m = 3 }, Stable { m = 5 }), scale(Plain { m = 3 }, Plain { m = 5 }), 1e-4)
  end)

  it("is found for callbacks, and from a gradient alone", function()
    helpers.both_ways(function(wrap, way)
      local Bare =
        onset.model { log_density = wrap(function(x, p) return -(x - p.mean) ^ 2 / 8 end) }
      close(4, scale(Bare { mean = 0 }, Bare { mean = 1 }), 1e-3, way)
      local Slope = onset.model {
        gradient = wrap(function(x, p) return -(x - p.mean) / 4 end),
        laplacian = function() return -1 / 4 end,
      }
      close(4, scale(Slope { mean = 100 }, Slope { mean = 101 }), 1e-3, way)
    end)
  end)

  it("refuses a pair that the score cannot see", function()
    helpers.both_ways(function(wrap)
      local Laplace = onset.model {
        log_density = wrap(function(x, p) return -math.abs(x - p.centre) / p.width end),
      }
      local standard = Laplace { centre = 0, width = 1 }
      fails(function() scale(standard, Laplace { centre = 1, width = 1 }) end, 'use score = "log"')
      fails(function() scale(standard, Laplace { centre = 0, width = 2 }) end, 'use score = "log"')
      fails(function() scale(dist.normal(0, 1), standard) end, 'use score = "log"')
    end)
  end)
end)

describe("with no scale given", function()
  local cases = {
    quartic = examples.quartic,
    rbm = examples.rbm,
    ["a small ising"] = {
      before = ising { size = 8, coupling = 0.2 },
      after = ising { size = 8, coupling = 0.5 },
    },
    ["a large ising"] = {
      before = ising { size = 50, coupling = 0.2 },
      after = ising { size = 50, coupling = 0.3 },
    },
    ["a tenth of an sd"] = { before = dist.normal(0, 1), after = dist.normal(0.1, 1) },
    ["heavy tails"] = { before = dist.student_t(2, 0, 1), after = dist.student_t(2, 1, 1) },
  }

  local function study(case, score)
    local change = case.change or onset.change.geometric { p = 0.05 }
    local detector =
      onset.detector { before = case.before, after = case.after, change = change, score = score }
    return onset.simulate { detector = detector, alpha = { 0.01, 0.05, 0.3 }, runs = 10000, seed = 1 }
  end

  for name, case in pairs(cases) do
    it("false alarms are at most alpha for " .. name, function()
      for _, row in ipairs(study(case, "hyvarinen")) do
        assert(row.pfa <= row.alpha + 3 * row.pfa_se and row.pfa > row.alpha / 4, row.pfa)
      end
    end)
  end

  it("the delay is within 10% of the log score's on quartic and rbm", function()
    for _, case in ipairs { examples.quartic, examples.rbm } do
      local best = study(case, "log")
      for i, row in ipairs(study(case, "hyvarinen")) do
        assert(row.add <= 1.1 * best[i].add, row.add / best[i].add)
      end
    end
  end)
end)
