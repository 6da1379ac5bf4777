-- The scale from random draws, on the safe side of their error.
local Problem = require "onset.detect.scale.problem"
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local native = require "onset.native"
local rng = require "onset.rng"
local source = require "onset.model.source"

local huge, abs = math.huge, math.abs
local MOST_DRAWS, MOST_WORK = 2 ^ 22, 4e9
local CONFIDENCE, WANTED_PRECISION = 3, 0.02

--- Values of D at draws from one model, with weights that make them stand for `before`.
---@class onset.Stratum
---@field differences onset.Array
---@field weights onset.Array

--- Draws from both models, since those of `after` fall where z is large, however seldom those of
--- `before` do. The weights are those of bridge sampling (Meng and Wong, 1996).
---@param problem onset.ScaleProblem
---@param count integer from each
---@return onset.Stratum[]
local function bridge(problem, count)
  local before, after, pair = problem.before, source.with_density(problem.pair.after), problem.pair
  problem.both = problem.both
    or compile(
      function(x)
        return {
          pair.hyvarinen_before(x) - pair.hyvarinen_after(x),
          density.log(after, x) - density.log(before, x),
        }
      end,
      { input = before.space.dim or 0, output = 2 },
      pair.reason
    )
  local strata, log_ratios = {}, {}
  for k, model in ipairs { before, after } do
    local sampler = native.pipeline(source.of_model(model).sampler, problem.both.native)
    local rows = errors.check(nil, sampler:draw(count, problem.seed, rng.salt.scale, k))
    strata[k], log_ratios[k] = { differences = rows:column(1) }, rows:column(2)
  end
  -- The log ratio of the normalisers lies between these, where the weights average a half.
  local low, high = log_ratios[1]:mean() - 1, log_ratios[2]:mean() + 1
  assert(high - low < huge)
  problem.share = problem.share
    or compile(
      function(r, p) return 1 / (1 + math.exp(r - p[1])) end,
      { input = 0, parameters = 1 }
    )
  repeat
    local middle = (low + high) / 2
    problem.share:bind { middle }
    for k, stratum in ipairs(strata) do
      stratum.weights = problem.share.native:map(log_ratios[k])
    end
    if strata[1].weights:mean() + strata[2].weights:mean() < 1 then
      low = middle
    else
      high = middle
    end
  until high - low < 1e-3 + 1e-12 * abs(middle)
  return strata
end

--- The weighted mean of exp z, and its standard error.
---@param problem onset.ScaleProblem
---@param strata onset.Stratum[]
---@param scale number
---@return number, number
local function mean_ratio(problem, strata, scale)
  local ratios, sum, total, variance = {}, 0, 0, 0
  for k, stratum in ipairs(strata) do
    ratios[k] = problem:ratios_at(stratum.differences, scale)
    sum, total = sum + (ratios[k] * stratum.weights):mean(), total + stratum.weights:mean()
  end
  for k, stratum in ipairs(strata) do
    variance = variance + ((ratios[k] - sum / total) * stratum.weights):sd() ^ 2 / #ratios[k]
  end
  return sum / total, math.sqrt(variance) / total
end

--- From an upper confidence bound on K, with more draws until that bound costs little.
---@param problem onset.ScaleProblem
---@return number?
return function(problem)
  local from = source.of_model(problem.before)
  local cost = from.sampler:cost() + problem.difference.native:cost()
  local count = 2 * Problem.PILOT_DRAWS
  while true do
    local has_both, strata = errors.try(bridge, problem, count)
    if not has_both then
      strata = {
        {
          differences = problem:draw_differences(from, 2 * count),
          weights = native.filled(2 * count, 1),
        },
      }
    end
    problem.mean, problem.sd = strata[1].differences:mean(), strata[1].differences:sd()
    local margin = 0
    local root = problem:find_root(function(scale)
      local mean, standard_error = mean_ratio(problem, strata, scale)
      -- When a few draws carry the mean, their spread says nothing of its error.
      if standard_error >= mean / math.sqrt(Problem.LEAST_EFFECTIVE_DRAWS) then return huge end
      margin = CONFIDENCE * standard_error
      return math.log(mean + margin)
    end, 1e-6)
    local is_precise = root and has_both and margin <= WANTED_PRECISION * root * abs(problem.mean)
    if is_precise or 8 * count > MOST_DRAWS or 8 * count * cost > MOST_WORK then return root end
    count = 4 * count
  end
end
