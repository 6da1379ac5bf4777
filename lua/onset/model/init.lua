-- Defining models, and binding their parameters.
---@class onset.Model
local Model = require "onset.model.methods"
local Space = require "onset.model.space"
local errors = require "onset.errors"
local options = require "onset.options"
local parameters = require "onset.model.parameters"

local model = {}

---@class onset.ModelDefinition
---@field log_density? fun(x: any, p: table): number up to a term free of x
---@field gradient? fun(x: any, p: table): onset.Point
---@field laplacian? fun(x: any, p: table): number
---@field log_normalizer? fun(p: table): number
---@field sample? fun(rng: onset.Rng, p: table): onset.Point
---@field dim? integer|fun(p: table): integer the length of x, which is a number without it
---@field support? string|table|fun(p: table): string|table
---@field name? string for messages and plots
---@field parameters? fun(given: table): table checks what is bound, and fills in defaults
---@field sums_to_one? boolean x is a list of shares, so as a prior it is moved within the simplex
---@field tabulate? boolean a table of the density may stand in for `sample`

local DEFINITION = {
  log_density = options.func,
  gradient = options.func,
  laplacian = options.func,
  log_normalizer = options.func,
  sample = options.func,
  dim = options.either(Space.check_dim, options.func),
  support = options.either(Space.check_support, options.func),
  name = options.string,
  parameters = options.func,
  sums_to_one = options.boolean,
  tabulate = options.boolean,
}

--- A setting that may be a function of the parameters.
---@param definition onset.ModelDefinition
---@param name "dim"|"support"
---@param bound table
---@param check onset.Check
---@return any
local function setting(definition, name, bound, check)
  local value = definition[name]
  if type(value) ~= "function" then return value end
  return options.argument(definition.name or "onset.model", name, value(bound), check)
end

--- Stands in for a prior's value, for a model to work out its shape from.
---@param prior any a model or a pool
---@return onset.Point
local function placeholder(prior)
  if prior.rows then return prior.rows:slice(1, 1):totable()[1] end
  return (prior.space or prior({}).space):probes()[1]
end

--- A model with these parameters, and this model's for the rest.
---@param given? table<string, any>
---@return onset.Model
function Model:__call(given)
  local definition, has_priors = self.definition, false
  local merged = {}
  for key, value in pairs(self.parameters) do
    merged[key] = value
  end
  for key, value in
    pairs(options.argument(definition.name or "model", "parameters", given or {}, options.table))
  do
    merged[key] = value
  end
  local bound = parameters.copy(merged, function(prior)
    has_priors = true
    return prior
  end)
  if definition.parameters then bound = definition.parameters(bound) end

  -- A support that depends on a prior is not known until that has been drawn.
  local dim = setting(
    definition,
    "dim",
    has_priors and parameters.copy(bound, placeholder) or bound,
    Space.check_dim
  )
  local is_open = has_priors and type(definition.support) == "function"
  local space = Space.new(
    dim,
    not is_open and setting(definition, "support", bound, Space.check_support) or nil
  )
  return setmetatable({
    definition = definition,
    parameters = bound,
    space = space,
    has_priors = has_priors,
    cache = {},
  }, Model)
end

--- A model from its log density, or its gradient, and whatever else is known of it.
---@param given onset.ModelDefinition
---@return onset.Model
function model.define(given)
  local definition = options.read("onset.model", given, DEFINITION)
  if not definition.log_density and not definition.gradient then
    errors.raise "onset.model: 'log_density' is required, unless there is a 'gradient'"
  end
  local unbound = setmetatable({ definition = definition, parameters = {}, cache = {} }, Model)
  if
    definition.parameters
    or type(definition.dim) == "function"
    or type(definition.support) == "function"
  then
    return unbound
  end
  local bound = unbound {}
  if bound.space.kind ~= "real" and (definition.gradient or definition.laplacian) then
    errors.raise("onset.model: a %s model has no gradient or laplacian", bound.space.kind)
  end
  return bound
end

model.check = options.such_that("a model", parameters.is_model)

local Unknown = model.define {
  name = "unknown",
  support = function(p) return { lower = p.lower, upper = p.upper } end,
  log_density = function(x, p)
    local space = Space.new(nil, p)
    local u = space:unconstrain(x)
    return -u[1] ^ 2 / 2 - select(2, space:constrain(u))
  end,
  log_normalizer = function() return math.log(2 * math.pi) / 2 end,
  sample = function(generator, p) return (Space.new(nil, p):constrain { generator:normal() }) end,
}

--- The prior for a parameter of which only the bounds are known: standard normal on the
--- unconstrained scale.
---@param given? { lower?: number, upper?: number }
---@return onset.Model
function model.unknown(given)
  return Unknown(
    options.read("onset.unknown", given, { lower = options.number, upper = options.number })
  )
end

return model
