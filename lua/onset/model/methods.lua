-- The methods of a model. Those that use caches and kernels have plain twins for the compiler, so
-- that densities, scores and samplers can be built from other models and still compile.
local density = require "onset.model.density"
local errors = require "onset.errors"
local intrinsics = require "onset.compile.intrinsics"
local native = require "onset.native"
local options = require "onset.options"
local parameters = require "onset.model.parameters"
local rng = require "onset.rng"
local values = require "onset.compile.values"

---@class onset.Model
---@field definition onset.ModelDefinition
---@field parameters table<string, any>
---@field space onset.Space nil until the parameters that it needs are bound
---@field has_priors? boolean
---@field cache table
---@operator call(table): onset.Model
local Model = { is_model = true }
Model.__index = Model

--- The model, ready to give a density.
---@param owner string
---@param needs? "log_density"|"derivatives"|"hyvarinen"
---@return onset.Model
function Model:known(owner, needs)
  local model = self.space and self or self {}
  if model.has_priors then
    errors.raise("%s: the model's parameters have priors, so it has no one density", owner)
  end
  if needs == "log_density" and not model.definition.log_density then
    errors.raise("%s: the model has a gradient but no log_density", owner)
  elseif needs == "derivatives" and model.space.kind ~= "real" then
    errors.raise("%s: a %s model has no derivatives", owner, model.space.kind)
  elseif needs == "hyvarinen" and model.space.kind == "count" then
    errors.raise('%s: counts have no Hyvärinen score; use score = "log"', owner)
  end
  return model
end

--- Up to the normaliser. Minus infinity outside the support, and NaN for a missing x.
---@param x onset.Point
---@return number
function Model:log_density(x)
  local model = self:known("log_density", "log_density")
  local point, missing = model.space:read(x, "log_density")
  return missing and 0 / 0 or density.log(model, point)
end

--- Defines a method that is exact where the model compiles.
---@param name string
---@param needs "derivatives"|"hyvarinen"
---@param compute fun(model: onset.Model, x: onset.Point): onset.Point
---@param is_point? boolean whether the result has the shape of x
---@return function
local function derived_method(name, needs, compute, is_point)
  local function method(self, x)
    local model = self:known(name, needs)
    local point, missing = model.space:read(x, name)
    if missing then return 0 / 0 end
    if not model.space:contains(point) then
      errors.raise(
        "%s: %s is outside the model's support (%s)",
        name,
        errors.show(point),
        model.space
      )
    end
    local kernel = require("onset.model.cache").kernel(model, name, function()
      local width = model.space.dim or 0
      return require "onset.compile"(function(at) return compute(model, at) end, {
        input = width,
        output = is_point and width or 0,
      }, require("onset.model.explain").density(model).reason)
    end)
    local result = kernel:at(point)
    if values.has_nan(result) then
      errors.raise("%s: it is undefined at %s", name, errors.show(point))
    end
    return result
  end
  intrinsics.twin(method, function(self, x)
    local model = self:known(name, needs)
    return compute(model, (model.space:read(x, name)))
  end)
  return method
end

---@type fun(self: onset.Model, x: onset.Point): onset.Point
Model.gradient = derived_method("gradient", "derivatives", function(model, x)
  local gradient = density.derivatives(model, x)
  return model.space:from_list(gradient)
end, true)

---@type fun(self: onset.Model, x: onset.Point): number
Model.laplacian = derived_method(
  "laplacian",
  "derivatives",
  function(model, x) return (select(2, density.derivatives(model, x))) end
)

--- The Hyvärinen score at scale 1.
---@type fun(self: onset.Model, x: onset.Point): number
Model.hyvarinen = derived_method(
  "hyvarinen",
  "hyvarinen",
  function(model, x) return (density.hyvarinen(model, x)) end
)

---@param model onset.Model
---@return number
local function integrated(model) return require("onset.model.normalizer").compute(model) end
intrinsics.constant(integrated)

--- The log of the density's total mass.
---@return number
function Model:log_normalizer()
  local model = self:known("log_normalizer", "log_density")
  local given = model.definition.log_normalizer
  if not given then return integrated(model) end
  local value = given(model.parameters)
  if math.abs(density.number(model, "log_normalizer", value)) == math.huge then
    errors.blame(given, "log_normalizer returned %g, not a finite number", value)
  end
  return value
end

--- Draws are made in blocks, so each generator has a few in hand.
---@param model onset.Model
---@param generator onset.Rng
---@return onset.Point
local function sample_from_density(model, generator)
  local source = require "onset.model.source"
  local from = source.of_model(model)
  model.cache.stocks = model.cache.stocks or setmetatable({}, { __mode = "k" })
  local stock = model.cache.stocks[generator]
  if not stock or stock.from ~= from or #stock.draws == 0 then
    local size = stock and math.min(2 * stock.size, native.block) or 8
    local draws = source.draw(from, size, generator:integer(0, 2 ^ 52), rng.salt.series)
    stock = { from = from, size = size, draws = draws:totable() }
    model.cache.stocks[generator] = stock
  end
  return table.remove(stock.draws)
end

intrinsics.handlers[sample_from_density] = function(trace)
  trace:refuse "samples from a bare density"
end

--- One draw. Parameters that have priors are drawn first.
---@param generator onset.Rng
---@return onset.Point
function Model:sample(generator)
  options.argument("sample", "rng", generator, rng.check)
  local model = self
  if model.has_priors then
    model =
      self(parameters.copy(self.parameters, function(prior) return prior:sample(generator) end))
  end
  model = model:known "sample"
  if not model.definition.sample then return sample_from_density(model, generator) end
  return density.sample(model, generator)
end

--- A series of independent draws, and the seed that it used.
---@param count integer
---@param given? { seed?: integer, warmup?: integer }
---@return onset.Array, integer seed
function Model:draw(count, given)
  count = options.argument("draw", "n", count, options.integer(0, 1e9))
  local chosen =
    options.read("draw", given, { seed = options.seed, warmup = options.integer(0, 1e7) })
  local source, seed = require "onset.model.source", chosen.seed or native.fresh_seed()
  local from = source.of_model(self.space and self or self {}, chosen.warmup)
  return source.draw(from, count, seed, rng.salt.series), seed
end

--- Whether the model's functions compile, and if not, why.
---@return onset.Explanation
function Model:explain() return require("onset.model.explain").model(self:known "explain") end

--- Draws the density as a curve, bars or contours.
---@param path? string
---@param given? onset.ModelPlotOptions
function Model:plot(path, given) require "onset.plot.model"(self:known "plot", path, given) end

---@return string
function Model:__tostring()
  local bound = parameters.describe(self.parameters)
  local name = self.definition.name or "model"
  return bound == "" and name or ("%s { %s }"):format(name, bound)
end

return Model
