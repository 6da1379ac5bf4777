-- The family and the prior of onset.switchpoint. Whatever is not given follows the data's own scale.
local array = require "onset.array"
local errors = require "onset.errors"
local options = require "onset.options"

local priors = {}

-- Scatter beyond Poisson's passes for a change, so little is allowed even where it is in doubt.
local MOST_EXCESS = 0.3

local positive = options.positive
local NORMAL = { mean = options.finite, weight = positive, shape = positive, rate = positive }
local CHECKS = {
  poisson = { shape = positive, rate = positive },
  bernoulli = { a = positive, b = positive },
  normal = NORMAL,
  meanvar = NORMAL,
}

---@param y onset.Array
---@return onset.Array
local function squared_steps(y)
  local present = y:count_missing() > 0 and y:present() or y
  local steps = array.steps(present)
  return steps * steps
end

--- The variance from one value to the next, which one change hardly affects.
---@param y onset.Array
---@return number
local function noise_variance(y)
  local squares = squared_steps(y)
  -- The largest step may be the change itself.
  local rest = #squares > 2 and (squares:sum() - squares:max()) / (#squares - 1) or 0
  return (rest > 1e-12 * squares:mean() and rest or squares:mean() * (#squares > 2 and 1e-6 or 1))
    / 2
end

---@param y onset.Array
---@return boolean
local function are_counts(y) return y:min() >= 0 and y:max() < 2 ^ 53 and (y % 1):max() == 0 end

--- Whole numbers count as Poisson only if they also scatter as Poisson counts do. Otherwise they are
--- measurements, in units that must not matter.
---@param y onset.Array
---@param given table
---@return string
function priors.choose_family(y, given)
  if given.a or given.b then return "bernoulli" end
  if given.mean or given.weight then return "normal" end
  if not are_counts(y) then return "normal" end
  if given.shape or given.rate then return "poisson" end
  if y:max() <= 1 then return "bernoulli" end
  local dispersion, doubt =
    noise_variance(y) / y:mean(), 3 * math.sqrt(3 / (#y - y:count_missing()))
  local excess = math.log(dispersion)
  return -math.min(0.1 + doubt, 1.2) < excess
      and excess < math.min(0.1 + doubt, MOST_EXCESS)
      and "poisson"
    or "normal"
end

---@param y onset.Array
---@param family string
local function check_support(y, family)
  local most = family == "bernoulli" and 1 or 2 ^ 53
  if are_counts(y) and y:max() <= most then return end
  for i, value in ipairs(y) do
    if value < 0 or value > most or value % 1 > 0 then
      local expected = family == "bernoulli" and "0 or 1" or "a whole number from 0 up"
      errors.raise(
        "onset.switchpoint: observation %d is %s, and the %s family needs %s",
        i,
        errors.show(value),
        family,
        expected
      )
    end
  end
end

--- The variance that rounding hides. Without it, a run of ties would pass for a regime with no noise.
---@param y onset.Array
---@return number
function priors.rounding(y)
  local squares = squared_steps(y)
  -- A lone step may be the change itself.
  if squares:min() > 0 or squares:max() == squares:sum() then return 0 end
  return (squares * squares / squares):min() / 12 -- which turns each tie into a gap
end

--- The prior as a user would give it.
---@param y onset.Array with at least two values
---@param family string
---@param given table
---@return table
function priors.complete(y, family, given)
  local prior = options.read("onset.switchpoint: 'prior'", given, CHECKS[family])
  local count = #y - y:count_missing()
  if CHECKS[family] ~= NORMAL then check_support(y, family) end
  if family == "poisson" then
    prior.shape = prior.shape or 1
    prior.rate = prior.rate or prior.shape * count / math.max(y:sum(), 0.5)
  elseif family == "bernoulli" then
    local odds = (y:sum() + 0.5) / (count - y:sum() + 0.5)
    prior.a, prior.b = prior.a or math.max(odds, 1), prior.b or math.max(1 / odds, 1)
  else
    local noise = math.max(noise_variance(y), family == "meanvar" and priors.rounding(y) or 0)
    local spread = math.max(y:sd() ^ 2, noise)
    if noise == 0 then
      noise, spread = (1e-9 * y:max()) ^ 2 + 1e-100, (y:max()) ^ 2 + 1e-82
    end
    prior.mean, prior.shape = prior.mean or y:mean(), prior.shape or 1.5
    prior.weight, prior.rate = prior.weight or noise / spread, prior.rate or prior.shape * noise
  end
  return prior
end

return priors
