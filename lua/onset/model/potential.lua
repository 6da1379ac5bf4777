-- Recovers a log density, up to a constant, for a model that has only its gradient. Draws and the
-- automatic scale need one. It is the integral of the gradient along a line from the mode.
local density = require "onset.model.density"

local potential = {}

-- Gauss-Legendre on [0, 1], used on panels that halve in length towards the mode.
local NODES = { 0.046910077030668, 0.230765344947158, 0.5, 0.769234655052842, 0.953089922969332 }
local WEIGHTS =
  { 0.118463442528095, 0.239314335249683, 0.284444444444444, 0.239314335249683, 0.118463442528095 }
local PANELS, SWEEPS = 10, 8

--- A point where the gradient changes sign along every axis, on the unconstrained scale.
---@param model onset.Model
---@return number[]
local function find_anchor(model)
  local size, u = model.space.size, {}
  for i = 1, size do
    u[i] = 0.1
  end
  local function rises(i, value)
    u[i] = value
    return density.given_free_gradient(model, u)[i] > 0
  end
  for turn = 0, (size == 1 and 1 or SWEEPS * size) - 1 do
    local i = turn % size + 1
    local near, uphill = u[i], rises(i, u[i])
    local step = uphill and 0.01 or -0.01
    while
      rises(i, near + step) == uphill and math.abs(step) < (model.space.bounded and 100 or 1e15)
    do
      near, step = near + step, 2 * step
    end
    for _ = 1, 40 do
      step = step / 2
      if rises(i, near + step) == uphill then near = near + step end
    end
  end
  return u
end

--- The model itself if it has a log density, and else a copy that has.
---@param model onset.Model
---@return onset.Model
function potential.complete(model)
  if model.definition.log_density then return model end
  local space, anchor = model.space, find_anchor(model)

  local function rise(u, share)
    local point, sum = {}, 0
    for i = 1, #u do
      point[i] = anchor[i] + share * (u[i] - anchor[i])
    end
    for i, slope in ipairs(density.given_free_gradient(model, point)) do
      sum = sum + slope * (u[i] - anchor[i])
    end
    return sum
  end

  local definition = setmetatable({}, { __index = model.definition })
  function definition.log_density(x)
    local u, sum = space:unconstrain(x), 0
    for panel = 1, PANELS do
      local start = panel < PANELS and 2.0 ^ -panel or 0
      local length = 2.0 ^ (1 - panel) - start
      for k, node in ipairs(NODES) do
        sum = sum + length * WEIGHTS[k] * rise(u, start + length * node)
      end
    end
    return sum - select(2, space:constrain(u))
  end
  return setmetatable(
    { definition = definition, parameters = model.parameters, space = space, cache = {} },
    getmetatable(model)
  )
end

return potential
