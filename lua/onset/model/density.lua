-- A model's density, derivatives and Hyvärinen score. Each is written once, as plain Lua that the
-- compiler can follow, so it serves compiled kernels and callbacks alike.
local calculus = require "onset.compile.calculus"
local errors = require "onset.errors"
local native = require "onset.native"

local huge = math.huge
local density = {}

---@param model onset.Model
---@param name string the function that gave the value
---@param value any
---@param expected string
local function reject(model, name, value, expected)
  errors.blame(model.definition[name], "%s returned %s, not %s", name, errors.show(value), expected)
end

--- Checks that one of the user's functions gave a number, which NaN is not.
---@param model onset.Model
---@param name string
---@param value any
---@return number
function density.number(model, name, value)
  if type(value) ~= "number" or value ~= value then reject(model, name, value, "a number") end
  return value
end

--- Checks that one of the user's functions gave a point of the model's shape.
---@param model onset.Model
---@param name string
---@param value any
---@return onset.Point
function density.point(model, name, value)
  local dim = model.space.dim
  if not dim then return density.number(model, name, value) end
  if (type(value) ~= "table" and not native.is_array(value)) or #value ~= dim then
    reject(model, name, value, ("a list of %d numbers"):format(dim))
  end
  for i = 1, dim do
    density.number(model, name, value[i])
  end
  return value
end

--- A draw from the user's sampler.
---@param model onset.Model
---@param generator onset.Rng
---@return onset.Point
function density.sample(model, generator)
  local x = density.point(model, "sample", model.definition.sample(generator, model.parameters))
  for _, value in ipairs(model.space:to_list(x)) do
    if not (-huge < value and value < huge) then reject(model, "sample", x, "a finite value") end
  end
  if not model.space:contains(x) then reject(model, "sample", x, "a point of the support") end
  return x
end

--- The user's log density at a point of the support. It may be NaN, as searches need.
---@param model onset.Model
---@param x onset.Point
---@return number
function density.raw(model, x)
  local value = model.definition.log_density(x, model.parameters)
  if type(value) ~= "number" then reject(model, "log_density", value, "a number") end
  return value
end

--- The log density anywhere.
---@param model onset.Model
---@param x onset.Point
---@return number
function density.log(model, x)
  if not model.space:contains(x) then return -huge end
  return density.number(model, "log_density", model.definition.log_density(x, model.parameters))
end

---@param model onset.Model
---@param x onset.Point
---@return number[]
function density.given_gradient(model, x)
  return model.space:to_list(
    density.point(model, "gradient", model.definition.gradient(x, model.parameters))
  )
end

--- The same gradient on the unconstrained scale, with that of the Jacobian added.
---@param model onset.Model
---@param u number[]
---@return number[]
function density.given_free_gradient(model, u)
  local gradient, free = density.given_gradient(model, (model.space:constrain(u))), {}
  for i = 1, #u do
    local _, slope, _, log_slope_rate = model.space:constrain_one(i, u[i])
    free[i] = gradient[i] * slope + log_slope_rate
  end
  return free
end

--- A derivative can be finite where the density itself is not, so the value is checked too.
---@param model onset.Model
---@param value number
local function require_positive(model, value)
  if math.abs(density.number(model, "log_density", value)) == huge then
    errors.blame(
      model.definition.log_density,
      "log_density is %g, so it has no derivatives or Hyvärinen score",
      value
    )
  end
end

---@param model onset.Model
---@param x onset.Point
local function require_inside(model, x)
  if not model.space:contains(x) then error("x is outside the model's support", 0) end
end

--- Those that the user gave are used, and the rest derived.
---@param model onset.Model
---@param x onset.Point
---@return number[] gradient, number laplacian
function density.derivatives(model, x)
  local space, given = model.space, model.definition
  require_inside(model, x)
  local gradient, laplacian
  if not given.gradient then
    local value
    value, gradient, laplacian = calculus.derivatives(function(list)
      local point = space:from_list(list)
      return space:contains(point) and density.raw(model, point) or -huge
    end, space:to_list(x))
    require_positive(model, value)
  elseif given.laplacian then
    gradient = density.given_gradient(model, x)
  else
    gradient, laplacian = calculus.divergence(
      function(list) return density.given_gradient(model, space:from_list(list)) end,
      space:to_list(x)
    )
  end
  if given.laplacian then
    laplacian = density.number(model, "laplacian", given.laplacian(x, model.parameters))
  end
  return gradient, laplacian
end

---@param model onset.Model
---@param x onset.Point
---@return number[] gradient, number laplacian
local function free_derivatives(model, x)
  require_inside(model, x)
  local u = model.space:unconstrain(x)
  if model.definition.gradient then
    return calculus.divergence(function(v) return density.given_free_gradient(model, v) end, u)
  end
  local value, gradient, laplacian = calculus.derivatives(function(v)
    local point, log_jacobian = model.space:constrain(v)
    return density.raw(model, point) + log_jacobian
  end, u)
  require_positive(model, value)
  return gradient, laplacian
end

--- A function of a list and an index, for the rise in log density when that bit or spin flips.
---@param model onset.Model
---@return fun(x: number[], i: integer): number
function density.flip_gain(model)
  local space = model.space
  local function raw(list) return density.raw(model, space:from_list(list)) end
  return calculus.flip_gain(raw, space.size, space.lower[1] + space.upper[1])
end

---@param model onset.Model
---@param x onset.Point
---@return number, number[]
local function two_valued_hyvarinen(model, x)
  require_inside(model, x)
  require_positive(model, density.raw(model, x))
  local gain, list, score, flips = density.flip_gain(model), model.space:to_list(x), 0, {}
  for i = 1, #list do
    flips[i] = 1 / (1 + math.exp(-gain(list, i)))
    score = score + flips[i] * flips[i]
  end
  return score, flips
end

--- At scale 1. A bounded model is scored on the unconstrained scale.
---@param model onset.Model
---@param x onset.Point
---@return number score
---@return number[] parts the gradient, or each flip's probability, whose squares it sums
function density.hyvarinen(model, x)
  if model.space.two_valued then return two_valued_hyvarinen(model, x) end
  local gradient, laplacian = (model.space.bounded and free_derivatives or density.derivatives)(
    model,
    x
  )
  local squares = 0
  for i = 1, #gradient do
    squares = squares + gradient[i] ^ 2
  end
  return squares / 2 + laplacian, gradient
end

return density
