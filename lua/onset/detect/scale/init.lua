-- The scale of the Hyvärinen score. With D the difference of scores at scale 1, `alpha` and `arl` hold
-- when K(s) = log E[exp(s D)] <= 0 before the change, and the largest such s detects soonest.
--
-- K can be infinite because of a far tail. But once s D is enough to raise the alarm from any state,
-- more makes no difference to the alarm's time. So K is taken with s D capped at such a value, and the
-- bound holds for the detector, which caps nothing.
local Problem = require "onset.detect.scale.problem"
local compile = require "onset.compile"
local errors = require "onset.errors"
local increment = require "onset.detect.increment"
local rng = require "onset.rng"
local simulated = require "onset.detect.scale.simulated"
local source = require "onset.model.source"
local summed = require "onset.detect.scale.summed"

local huge, abs = math.huge, math.abs
local LEAST_CAP = 30

---@param reason string
---@return any # never
local function refuse(reason)
  return errors.raise(
    'onset.detector: the Hyvärinen score cannot see this change (%s); use score = "log"',
    reason
  )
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
    local states = not after.definition.sample and summed.states(problem, after)
    return problem:draw_differences(states or source.of_model(after), Problem.PILOT_DRAWS)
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
  local problem = setmetatable({
    pair = pair,
    before = source.with_density(pair.before),
    difference = increment.hyvarinen(pair, 1),
    cap = math.max(LEAST_CAP, decisive < huge and decisive or 0),
    ratio = compile(
      function(d, p) return math.exp(math.min(p[1] * d, p[2])) end,
      { input = 0, parameters = 2, infinite = true }
    ),
    seed = seed,
  }, Problem)
  local states = summed.states(problem, problem.before, pair.after)
  local from = states or source.of_model(problem.before)
  local pilot = problem:draw_differences(from, Problem.PILOT_DRAWS)
  problem.mean, problem.sd = pilot:mean(), pilot:sd()
  if problem.sd ~= problem.sd then refuse "it is infinite at some draws from 'before'" end
  check_visibility(problem, from)

  local is_settled, root = false, nil
  if states then
    is_settled, root = summed.root(problem, states)
  end
  if not is_settled then root = simulated(problem) end
  return root or refuse "no scale keeps the false alarms within bounds; the change may be too small"
end
