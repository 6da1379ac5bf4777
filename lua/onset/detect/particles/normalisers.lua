-- A side under the log score, with each particle's normaliser given, integrated or summed.
local Family = require "onset.detect.particles.family"
local Space = require "onset.model.space"
local density = require "onset.model.density"
local errors = require "onset.errors"
local mass = require "onset.model.mass"
local native = require "onset.native"
local nodes = require "onset.detect.particles.nodes"

local DEPTH = 25

---@param model onset.Model
---@return number
local function log_normalizer(model) return model:log_normalizer() end

---@param model onset.Model
---@return onset.Model
local function normalised(model)
  model:log_normalizer()
  return model
end

---@param side onset.Side
---@return onset.Nodes[]
local function levels_for(side)
  local space = side.model.space
  if space.two_valued then return nodes.corners(space) end
  if space.kind == "real" and space.size > nodes.MOST_DIM then return {} end
  local models = side:at_spares(normalised)
  if space.kind == "count" then
    local has_fixed_support = type(side.model.definition.support) ~= "function"
    local anywhere = { lower = -2 ^ 52, integer = true }
    return nodes.counts(models, has_fixed_support and space or Space.new(space.dim, anywhere))
  end
  local axes = nodes.axes(models, DEPTH)
  return axes and nodes.real(axes) or {}
end

---@param side onset.Side
---@return onset.Solver
local function solver_for(side)
  local space = side.model.space
  local levels = levels_for(side)
  if #levels == 0 and (space.kind ~= "real" or space.size > native.max_cubature_dim) then
    errors.raise(
      "onset.detector: '%s' (%s) is too large to normalise for each particle; give log_normalizer%s",
      side.name,
      space,
      space.kind == "count" and "" or ", or use the Hyvärinen score, which needs none"
    )
  end
  local kernel = side:compile(function(u, values)
    local model = side.model_at(values)
    if space.kind ~= "real" then return density.log(model, u) end
    return mass.height(model.space, u, function(x) return density.raw(model, x) end)
  end, { input = space.dim or 0, parameters = side.width }, side.reason)
  return {
    kernel = kernel.native,
    levels = levels,
    is_continuous = space.kind == "real",
    probe = log_normalizer,
  }
end

---@param side onset.Side
---@return onset.Family, onset.native.Family
return function(side)
  local scoring, solver = { fit = density.log, role = "offset" }, nil
  if side.is_known then
    local constant = side.model:log_normalizer()
    function scoring.offset() return constant end
  elseif side.model.definition.log_normalizer then
    scoring.offset = log_normalizer
  else
    solver = solver_for(side)
  end
  local family = Family.new(side, scoring)
  return family, (family:open(solver))
end
