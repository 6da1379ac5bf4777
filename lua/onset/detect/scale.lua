-- The scale of the Hyvärinen score. With D the difference of scores at scale 1, `alpha` and `arl` hold
-- when K(s) = log E[exp(s D)] <= 0 before the change, and the largest such s detects soonest.
--
-- K can be infinite because of a far tail. But once s D is enough to raise the alarm from any state,
-- more makes no difference to the alarm's time. So K is taken with s D capped at such a value, and the
-- bound holds for the detector, which caps nothing.
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local increment = require "onset.detect.increment"
local lattice = require "onset.model.lattice"
local native = require "onset.native"
local normalizer = require "onset.model.normalizer"
local rng = require "onset.rng"
local source = require "onset.model.source"

local huge, abs = math.huge, math.abs

local PILOT_DRAWS, MOST_DRAWS, MOST_WORK = 4096, 2 ^ 22, 4e9
local LEAST_CAP, LARGEST_CAP = 30, 300
local CONFIDENCE, LEAST_EFFECTIVE_DRAWS, WANTED_PRECISION = 3, 30, 0.02

---@class onset.ScaleProblem
---@field pair onset.Pair
---@field before onset.Model with a log density
---@field difference onset.Kernel D
---@field mean number of D before the change
---@field sd number likewise
---@field cap number
---@field ratio onset.Kernel of D, with the scale and the cap as parameters
---@field seed integer
---@field both? onset.Kernel D, and the log ratio of the densities
---@field share? onset.Kernel the weight of a draw, from that ratio

---@param reason string
---@return any # never
local function refuse(reason)
  return errors.raise(
    'onset.detector: the Hyvärinen score cannot see this change (%s); use score = "log"',
    reason
  )
end

--- The positive root of K, from below. K(s) / s rises, and is a straight line for a normal D.
---@param problem onset.ScaleProblem
---@param log_moment fun(scale: number): number infinite where it is unknown
---@param tolerance number in K
---@return number? root nil if K is not negative anywhere
local function find_root(problem, log_moment, tolerance)
  local scale = math.max(-2 * problem.mean / problem.sd ^ 2, 0.05 / problem.sd)
  local low, low_slope, high, high_slope, was_low = 0, nil, huge, huge, nil
  for _ = 1, 60 do
    local moment = log_moment(scale)
    if abs(moment) <= tolerance and (scale * problem.sd) ^ 2 > 1e3 * tolerance then return scale end
    local is_low = moment < -tolerance
    if is_low then
      low, low_slope, high_slope = scale, moment / scale, high_slope / (was_low and 2 or 1)
    else
      high, high_slope, low_slope =
        scale, moment / scale, low_slope and low_slope / (was_low == false and 2 or 1)
    end
    was_low = is_low
    if high - low < (high_slope < huge and 1e-6 or 1e-2) * low or high * problem.sd < 1e-4 then
      break
    end
    if high == huge or not low_slope then
      scale = is_low and 1.3 * scale or scale / 2
    else
      scale = low
        + (high - low) * (high_slope < huge and low_slope / (low_slope - high_slope) or 0.5)
    end
  end
  return low_slope and low
end

--- exp(s D), capped, for each D. A large change has large increments, so the cap rises with them, and
--- then never binds.
---@param problem onset.ScaleProblem
---@param differences onset.Array
---@param scale number
---@return onset.Array
local function ratios_at(problem, differences, scale)
  problem.ratio:bind { scale, math.min(problem.cap + 2 * scale * abs(problem.mean), LARGEST_CAP) }
  return (errors.check(nil, problem.ratio.native:map(differences)))
end

--- A model's states with their probabilities: all of them in a small discrete space, or a lattice.
---@param problem onset.ScaleProblem
---@param model onset.Model
---@param other? onset.Model whose mass the lattice should cover too
---@return onset.Source?
local function weighted_states(problem, model, other)
  local space, is_compiled = model.space, problem.difference.compiled
  if lattice.suits(space) then
    local further = other and other.definition.log_density and normalizer.kernel(other)
    local rows, weights =
      lattice.of(space, normalizer.kernel(model), is_compiled and 1 or 8, further)
    return rows and source.of_rows(rows, weights)
  end
  return space.two_valued and space.size <= (is_compiled and 20 or 14) and source.tabulate(model)
    or nil
end

--- By summing over those.
---@param problem onset.ScaleProblem
---@param states onset.Source
---@return boolean is_settled, number? root
local function by_summation(problem, states)
  local differences, weights = problem.difference.native:map(states.rows), states.weights
  if not (differences and weights) then return false end
  -- D is NaN or infinite where the density has underflowed, and must be so nowhere else.
  weights, differences = weights / weights:sum(), differences + 0 * differences
  if (weights + 0 * differences):sum() < 1 - 1e-12 then return false end
  problem.mean = (weights * differences):sum()

  local is_exact = problem.before.space.two_valued
  return true,
    find_root(problem, function(scale)
      local terms = weights * ratios_at(problem, differences, scale)
      local total = terms:sum()
      return (is_exact or terms:max() * LEAST_EFFECTIVE_DRAWS < total) and math.log(total) or huge
    end, problem.difference.compiled and 1e-12 or 1e-9)
end

---@param problem onset.ScaleProblem
---@param from onset.Source
---@param count integer
---@return onset.Array
local function draw_differences(problem, from, count)
  local sampler = native.pipeline(from.sampler, problem.difference.native)
  local differences, failure = sampler:draw(count, problem.seed, rng.salt.scale)
  if differences then return differences end
  failure.position = nil
  return errors.fail(failure, "onset.detector: finding the Hyvärinen scale")
end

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
    ratios[k] = ratios_at(problem, stratum.differences, scale)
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
local function by_simulation(problem)
  local from = source.of_model(problem.before)
  local cost = from.sampler:cost() + problem.difference.native:cost()
  local count = 2 * PILOT_DRAWS
  while true do
    local has_both, strata = errors.try(bridge, problem, count)
    if not has_both then
      strata = {
        {
          differences = draw_differences(problem, from, 2 * count),
          weights = native.filled(2 * count, 1),
        },
      }
    end
    problem.mean, problem.sd = strata[1].differences:mean(), strata[1].differences:sd()
    local margin = 0
    local root = find_root(problem, function(scale)
      local mean, standard_error = mean_ratio(problem, strata, scale)
      -- When a few draws carry the mean, their spread says nothing of its error.
      if standard_error >= mean / math.sqrt(LEAST_EFFECTIVE_DRAWS) then return huge end
      margin = CONFIDENCE * standard_error
      return math.log(mean + margin)
    end, 1e-6)
    local is_precise = root and has_both and margin <= WANTED_PRECISION * root * abs(problem.mean)
    if is_precise or 8 * count > MOST_DRAWS or 8 * count * cost > MOST_WORK then return root end
    count = 4 * count
  end
end

--- Refuses a pair whose scores differ by a constant, or in the wrong direction.
---@param problem onset.ScaleProblem
---@param from onset.Source of `before`
local function check_visibility(problem, from)
  local size = 0
  for _, x in ipairs(source.draw(from, 8, problem.seed, rng.salt.scale):totable()) do
    size = size + abs(problem.pair.hyvarinen_before(x)) / 8
  end
  if problem.sd <= (problem.difference.compiled and 1e-12 or 1e-6) * size then
    refuse "the two models' scores differ by a constant"
  end
  -- The promise does not rest on `after`, which need not even be a proper density.
  local drawn, later = errors.try(function()
    local after = source.with_density(problem.pair.after)
    local states = not after.definition.sample and weighted_states(problem, after)
    return draw_differences(problem, states or source.of_model(after), PILOT_DRAWS)
  end)
  if drawn and later:mean() < -5 * later:sd() / math.sqrt(#later) then
    refuse "it does not favour 'after' even once the change has come, as happens at a kink or a step"
  end
end

---@param pair onset.Pair
---@param decisive number an increment that surely raises the alarm
---@param seed integer
---@return number
return function(pair, decisive, seed)
  local problem = {
    pair = pair,
    before = source.with_density(pair.before),
    difference = increment.hyvarinen(pair, 1),
    cap = math.max(LEAST_CAP, decisive < huge and decisive or 0),
    ratio = compile(
      function(d, p) return math.exp(math.min(p[1] * d, p[2])) end,
      { input = 0, parameters = 2, infinite = true }
    ),
    seed = seed,
  }
  local states = weighted_states(problem, problem.before, pair.after)
  local from = states or source.of_model(problem.before)
  local pilot = draw_differences(problem, from, PILOT_DRAWS)
  problem.mean, problem.sd = pilot:mean(), pilot:sd()
  if problem.sd ~= problem.sd then refuse "it is infinite at some draws from 'before'" end
  check_visibility(problem, from)

  local is_settled, root = false, nil
  if states then
    is_settled, root = by_summation(problem, states)
  end
  if not is_settled then root = by_simulation(problem) end
  return root or refuse "no scale keeps the false alarms within bounds; the change may be too small"
end
