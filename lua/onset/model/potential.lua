-- Recovers a log density, up to a constant, for a model that has only its gradient. Draws and the
-- automatic scale need one. It is the integral of the gradient along a line from the mode.
local density = require "onset.model.density"
local errors = require "onset.errors"

local potential = {}

-- Gauss-Legendre on [0, 1], used on panels that halve in length towards the mode.
local NODES = { 0.046910077030668, 0.230765344947158, 0.5, 0.769234655052842, 0.953089922969332 }
local WEIGHTS =
  { 0.118463442528095, 0.239314335249683, 0.284444444444444, 0.239314335249683, 0.118463442528095 }
local PANELS, MOST_PARTS, SWEEPS = 10, 256, 8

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

--- The rise in log density from the anchor to u, with each panel cut into `parts`.
---@param model onset.Model
---@param anchor number[]
---@param u number[]
---@param parts integer
---@return number
local function rise(model, anchor, u, parts)
  local sum = 0
  for panel = 1, PANELS do
    local start = panel < PANELS and 2.0 ^ -panel or 0
    local pieces = math.max(parts >> panel - 1, 1)
    local length = (2.0 ^ (1 - panel) - start) / pieces
    for piece = 0, pieces - 1 do
      for k, node in ipairs(NODES) do
        local point, share = {}, start + length * (piece + node)
        for i = 1, #u do
          point[i] = anchor[i] + share * (u[i] - anchor[i])
        end
        for i, slope in ipairs(density.given_free_gradient(model, point)) do
          sum = sum + length * WEIGHTS[k] * slope * (u[i] - anchor[i])
        end
      end
    end
  end
  return sum
end

--- How finely to cut the panels, judged along a few axes until the density has long run out.
---@param model onset.Model
---@param anchor number[]
---@return integer
local function enough_parts(model, anchor)
  local parts = 1
  for ray = 0, 2 * math.min(#anchor, 3) - 1 do
    local u, axis, distance = table.move(anchor, 1, #anchor, 1, {}), ray // 2 + 1, 1e-3
    repeat
      distance = 1.5 * distance
      u[axis] = anchor[axis] + (ray % 2 == 0 and distance or -distance)
      local height = rise(model, anchor, u, 2 * parts)
      while height > -30 and math.abs(height - rise(model, anchor, u, parts)) > 1e-4 do
        if parts == MOST_PARTS then
          errors.raise "the gradient is too rough to integrate; give log_density"
        end
        parts = 2 * parts
        height = rise(model, anchor, u, 2 * parts)
      end
    until height < -100 or distance > (model.space.bounded and 30 or 1e6)
  end
  return parts
end

--- The model itself if it has a log density, and else a copy that has.
---@param model onset.Model
---@return onset.Model
function potential.complete(model)
  if model.definition.log_density then return model end
  local space, anchor = model.space, find_anchor(model)
  local parts = enough_parts(model, anchor)
  local definition = setmetatable({}, { __index = model.definition })
  function definition.log_density(x)
    local u = space:unconstrain(x)
    return rise(model, anchor, u, parts) - select(2, space:constrain(u))
  end
  return setmetatable(
    { definition = definition, parameters = model.parameters, space = space, cache = {} },
    getmetatable(model)
  )
end

return potential
