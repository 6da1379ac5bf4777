-- The prior of a mixture. The defaults are Richardson and Green's (1997), which scale with the data.
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

---@class onset.MixturePrior
---@field components? number[]|onset.Model|fun(k: integer): number weights for k from 1; equal by default
---@field weights? number|number[] the Dirichlet parameter, or one for each component; 1 by default
---@field mean? number of each component's mean; the middle of the data's range by default
---@field mean_variance? number the square of the range by default
---@field precision_shape? number of each precision's gamma prior; 2 by default
---@field precision_rate? number unknown by default, with a gamma prior of its own
---@field rate_shape? number of that prior; 0.2 by default
---@field rate_rate? number 10 over the square of the range by default

local prior = {}

local OWNER, USUAL_COMPONENTS, FARTHEST = "onset.mixture", 30, 1e40

--- As in src/mixture/model.h.
prior.MOST_COMPONENTS = 100

---@param least number
---@return onset.Check
local function shape_from(least)
  return options.number_that(
    ("a number from %g to 1e6"):format(least),
    function(x) return least <= x and x <= 1e6 end
  )
end

---@param value any
---@return boolean
local function is_model(value) return type(value) == "table" and value.log_density ~= nil end

prior.check = options.nested(OWNER .. ": prior", {
  components = options.either(
    options.such_that("a distribution", is_model),
    options.func,
    options.list(options.not_negative)
  ),
  weights = options.either(shape_from(0.01), options.list(shape_from(0.01))),
  mean = options.finite,
  mean_variance = options.positive,
  precision_shape = shape_from(0.001),
  precision_rate = options.positive,
  rate_shape = shape_from(0.1),
  rate_rate = options.positive,
})

--- A list in the prior gives the largest number of components, unless the user has.
---@param given table
---@param wanted? integer
---@return integer
local function most_components(given, wanted)
  local most = wanted
  for _, name in ipairs { "components", "weights" } do
    local list = given[name]
    if type(list) == "table" and not is_model(list) then
      most = most or math.min(#list, prior.MOST_COMPONENTS)
      if #list ~= most then
        errors.raise(
          "%s: the prior's '%s' has %d values, but there are up to %d components",
          OWNER,
          name,
          #list,
          most
        )
      end
    end
  end
  return most or USUAL_COMPONENTS
end

---@param given any
---@param most integer
---@return number[]
local function size_probabilities(given, most)
  local weights = native.filled(most, 1)
  if is_model(given) then
    for k = 1, most do
      weights[k] = given:log_density(k)
    end
    weights = math.exp(1) ^ (weights - weights:max())
  elseif given then
    for k = 1, most do
      local weight = type(given) == "table" and given[k] or given(k)
      local name = ("components(%d)"):format(k)
      weights[k] = options.argument(OWNER .. ": prior", name, weight, options.not_negative)
    end
  end
  weights = weights / weights:max()
  if weights:count_missing() > 0 then
    errors.raise("%s: the prior's 'components' rules out every number from 1 to %d", OWNER, most)
  end
  return (weights / weights:sum()):totable()
end

--- Fills in the defaults, in the data's own units.
---@param given table as `check` leaves it
---@param most? integer
---@param data onset.MixtureData
---@return onset.MixturePrior
function prior.complete(given, most, data)
  most = most_components(given, most)
  if given.precision_rate and (given.rate_shape or given.rate_rate) then
    errors.raise("%s: 'rate_shape' and 'rate_rate' are for an unknown 'precision_rate'", OWNER)
  end
  if data.range == 0 and not (given.mean_variance and given.precision_rate) then
    errors.raise(
      "%s: %s, so the default prior has no scale; give its 'mean_variance' and 'precision_rate'",
      OWNER,
      #data.values == 1 and "there is only one observation" or "the data are constant"
    )
  end
  local is_fixed = given.precision_rate ~= nil
  return {
    components = size_probabilities(given.components, most),
    weights = given.weights or 1,
    mean = given.mean or data.middle,
    mean_variance = given.mean_variance or data.range ^ 2,
    precision_shape = given.precision_shape or 2,
    precision_rate = given.precision_rate,
    rate_shape = not is_fixed and (given.rate_shape or 0.2) or nil,
    rate_rate = not is_fixed and (given.rate_rate or (10 / data.range ^ 2)) or nil,
  }
end

--- A complete prior as src/mixture/model.h has it, in the units of `data.values`.
---@param complete table
---@param data onset.MixtureData
---@return table
function prior.standardise(complete, data)
  local weights, square = complete.weights, data.unit ^ 2
  ---@type table<string, any>
  local standard = {
    sizes = native.array(complete.components),
    weights = type(weights) == "table" and native.array(weights)
      or native.filled(#complete.components, weights),
    mean = (complete.mean - data.centre) / data.unit,
    mean_variance = complete.mean_variance / square,
    precision_shape = complete.precision_shape,
    precision_rate = (complete.precision_rate or 0) / square,
    rate_shape = complete.rate_shape or 0,
    rate_rate = (complete.rate_rate or 0) * square,
  }
  for _, name in ipairs { "mean", "mean_variance", "precision_rate", "rate_rate" } do
    local size, least = math.abs(standard[name]), name == "mean" and 0 or 1 / FARTHEST
    if complete[name] and (size < least or size > FARTHEST) then
      errors.raise("%s: the prior's '%s' is out of all proportion to the data", OWNER, name)
    end
  end
  return standard
end

return prior
