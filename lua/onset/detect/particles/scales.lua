-- Sides under the Hyvärinen score. With `before` known, each particle of `after` has its own scale: one
-- for all would break the promise for some, or slow the rest.
local Family = require "onset.detect.particles.family"
local density = require "onset.model.density"
local errors = require "onset.errors"
local explain = require "onset.model.explain"
local mass = require "onset.model.mass"
local native = require "onset.native"
local nodes = require "onset.detect.particles.nodes"
local normalizer = require "onset.model.normalizer"
local rng = require "onset.rng"
local source = require "onset.model.source"

local scales = {}

local DEPTH, AGREEMENT, MOST_GRID_DIM, MOST_BITS = 350, 1e-4, 2, 12
local FEWEST_DRAWS, MOST_DRAWS, MOST_WORK = 1024, 32768, 2e7
local WIDEST_RANGE = 20
local DEAR, ANCHORS, ANCHORS_OF_CALLBACKS, RIVALS = 2e4, 256, 64, 48

--- Weights nodes by their probability under a model.
---@param level onset.Nodes
---@param model onset.Model
---@return number? # the log of the total that they had
local function weigh_nodes(level, model)
  local heights = normalizer.kernel(model).native:map(level.rows)
  if not heights or heights:count_missing() > 0 then return nil end
  heights = heights + level.log_weights
  local log_total = heights:max() + math.log(mass.exponentials(heights - heights:max()):sum())
  level.log_weights = heights - log_total
  level.rows = assert(mass.observer(model.space):map(level.rows))
  return log_total
end

--- Grids that stand for a model, if it is small enough to have any.
---@param model onset.Model
---@return onset.Nodes[]
local function grids_for(model)
  local space, levels = model.space, {}
  if space.two_valued and space.size <= MOST_BITS then
    levels = nodes.corners(space)
    return weigh_nodes(levels[1], model) and levels or {}
  end
  local axes = space.kind == "real" and space.size <= MOST_GRID_DIM and nodes.axes({ model }, DEPTH)
  local expected = axes and mass.log_total(space, normalizer.kernel(model), AGREEMENT / 10)
  for _, level in ipairs(axes and expected and nodes.real(axes) or {}) do
    local log_total = weigh_nodes(level, model)
    if log_total and math.abs(log_total - expected) < AGREEMENT then table.insert(levels, level) end
  end
  return levels
end

--- D, and the divergence whose mean is minus that of D.
---@param before onset.Model
---@param side onset.Side
---@return onset.Kernel
local function differences(before, side)
  local space = before.space
  return side:compile(function(x, values)
    local old, old_parts = density.hyvarinen(before, x)
    local new, new_parts = density.hyvarinen(side.model_at(values), x)
    local divergence = 0
    for i = 1, #old_parts do
      divergence = divergence + (old_parts[i] - new_parts[i]) ^ 2
    end
    return { old - new, space.two_valued and divergence or divergence / 2 }
  end, {
    input = space.dim or 0,
    output = 2,
    parameters = side.width,
  }, side.reason or explain.density(before).reason)
end

---@param before onset.Model known
---@param side onset.Side
---@param cap number
---@param seed integer
---@return onset.Solver
local function solver_for(before, side, cap, seed)
  local complete = source.with_density(before)
  local levels = grids_for(complete)
  local kernel, is_random = differences(before, side), #levels == 0
  local cost = kernel.native:cost()
  local count = kernel.compiled and math.max(math.min(MOST_WORK // cost, MOST_DRAWS), FEWEST_DRAWS)
    or FEWEST_DRAWS
  local draws =
    source.draw(source.of_model(complete), #levels > 0 and 16 or count, seed, rng.salt.scale)
  levels[1] = levels[1]
    or { rows = draws, log_weights = native.filled(count, -math.log(count)), checks = {} }

  local size = 0
  for _, x in ipairs(draws:slice(1, 16):totable()) do
    size = size + math.abs(before:hyvarinen(x)) / 16
  end
  return {
    kernel = kernel.native,
    levels = levels,
    is_random = is_random,
    cap = cap,
    noise = size * (kernel.compiled and 1e-10 or 1e-6),
    anchors = not kernel.compiled and ANCHORS_OF_CALLBACKS
      or cost * #levels[1].rows > DEAR and ANCHORS
      or 0,
    probe = function(model)
      for _, x in ipairs(draws:totable()) do
        model:hyvarinen(x)
      end
      error(
        "its Hyvärinen score is undefined at some values that 'before' gives; use score = \"log\"",
        0
      )
    end,
  }
end

---@param side onset.Side
---@param factor number
---@param role "none"|"scale"
---@return onset.Family
local function family_of(side, factor, role)
  local function fit(model, x) return -factor * density.hyvarinen(model, x) end
  return Family.new(side, { fit = fit, role = role })
end

---@param constants onset.Array
---@return onset.Array # those that are positive, in order
local function visible(constants)
  local positive = (constants * constants / constants):sorted()
  if 2 * #positive < #constants - constants:count_missing() or #positive == 0 then
    errors.raise 'onset.detector: the Hyvärinen score cannot see the changes that the prior expects; use score = "log"'
  end
  return positive
end

--- With `before` unknown too, no one expectation fixes a particle's scale. All take the least root among
--- pairs from the two priors, and from that of `before` twice, for learning it.
---@param sides { before: onset.Side, after: onset.Side }
---@param cap number
---@param seed integer
---@return number
local function common_scale(sides, cap, seed)
  local befores, least = sides.before:at_spares(function(before) return before end), math.huge
  for _, side in ipairs { sides.after, sides.before } do
    local family, roots = family_of(side, 1, "scale"), {}
    local rivals = native.stratify(side.points, math.min(RIVALS, #side.points))
    for _, before in ipairs(befores) do
      local solver = solver_for(before, side, cap, seed)
      solver.anchors = 0
      local found = select(2, family:try(rivals, solver))
      table.move(found, 1, #found, #roots + 1, roots)
    end
    local found = visible(native.array(roots))
    if found[1] * WIDEST_RANGE < found[#found // 2 + 1] then
      errors.raise(
        "onset.detector: with 'before' unknown, the Hyvärinen score needs one scale for all particles, and "
          .. 'these priors are too wide for that; give log_normalizer, set score = "log", or narrow them'
      )
    end
    least = math.min(least, found[1])
  end
  return least
end

---@param sides { before: onset.Side, after: onset.Side }
local function require_one_support(sides)
  for _, side in pairs(sides) do
    for _, space in ipairs(side:at_spares(function(model) return model.space end)) do
      if not space:equals(sides.before.model.space) then
        errors.raise 'onset.detector: the Hyvärinen score needs one fixed support; use score = "log"'
      end
    end
  end
end

---@param sides { before: onset.Side, after: onset.Side }
---@param chosen onset.DetectorOptions
---@param cap number an increment that surely raises the alarm
---@return table<string, onset.Family> families
---@return table<string, onset.native.Family> opened
---@return number|table scale the median, where each particle has its own
function scales.families(sides, chosen, cap)
  require_one_support(sides)
  local scale = chosen.scale or not sides.before.is_known and common_scale(sides, cap, chosen.seed)
  local families, opened = {}, {}
  for _, name in ipairs { "before", "after" } do
    local factor = type(scale) == "table" and scale[name] or scale or 1
    local solver = not scale
        and name == "after"
        and solver_for(sides.before.model, sides.after, cap, chosen.seed)
      or nil
    families[name] = family_of(sides[name], factor --[[@as number]], solver and "scale" or "none")
    local constants
    opened[name], constants = families[name]:open(solver)
    if solver then
      local positive = visible(constants)
      scale = positive[#positive // 2 + 1]
    end
  end
  return families, opened, scale
end

return scales
