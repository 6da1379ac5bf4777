-- Grids that all particles share for their sums, in levels. See src/detect/particles/solver.h.
local array = require "onset.array"
local compile = require "onset.compile"
local grid = require "onset.model.grid"
local mass = require "onset.model.mass"
local native = require "onset.native"
local normalizer = require "onset.model.normalizer"

local huge, exp = math.huge, math.exp
local nodes = {}

---@class onset.Nodes
---@field rows onset.Array
---@field log_weights onset.Array
---@field checks onset.Array[]

--- Coordinate i is centre + stretch * sinh(v), for v within the reach.
---@class onset.Axis
---@field centre number
---@field stretch number
---@field reach number
---@field finest number the most that nodes may be apart

local SIDES = { { 48, 96, 192, 384, 768, 1536, 3072, 12288 }, { 40, 64, 128, 256 }, { 32, 48, 64 } }
local FARTHEST, MOST_STATES = 1e8, 2 ^ 20

nodes.MOST_DIM = #SIDES

--- How far along an axis a mode's density takes to fall by `depth`.
---@param model onset.Model
---@param mode onset.native.Mode
---@param axis integer
---@param step number about a standard deviation, with a sign
---@param depth number
---@return number
local function edge_of(model, mode, axis, step, depth)
  local point, distance =
    table.move(mode.centre, 1, #mode.centre, 1, {}), math.sqrt(2 * depth) / 1.2
  local kernel = normalizer.kernel(model).native
  repeat
    distance = 1.2 * distance
    point[axis] = mode.centre[axis] + distance * step
    local height = kernel:at(model.space:from_list(point)) or -huge
    local goes_on = height > mode.height - depth - math.log(distance) and distance < FARTHEST
  until not goes_on
  return point[axis]
end

--- Where a model's modes lie along an axis, how wide they are, and how far they reach.
---@param model onset.Model
---@param modes onset.native.Mode[]
---@param axis integer
---@param depth number
---@return onset.Array centres, onset.Array widths, onset.Array edges
local function profile(model, modes, axis, depth)
  local size, centres, widths, edges = model.space.size, {}, {}, {}
  for k, mode in ipairs(modes) do
    local row = native.array(mode.factor):slice((axis - 1) * size + 1, (axis - 1) * size + axis)
    centres[k], widths[k] = mode.centre[axis], math.sqrt((row ^ 2):sum())
    edges[2 * k - 1] = edge_of(model, mode, axis, -widths[k], depth)
    edges[2 * k] = edge_of(model, mode, axis, widths[k], depth)
  end
  return native.array(centres), native.array(widths), (native.array(edges))
end

---@param models onset.Model[]
---@param surveys onset.native.Mode[][]
---@param index integer
---@param depth number
---@return onset.Axis
local function axis_of(models, surveys, index, depth)
  local low, high, first, last, finest, usual = huge, -huge, huge, -huge, huge, {}
  for k, model in ipairs(models) do
    local centres, widths, edges = profile(model, surveys[k], index, depth)
    low, high, usual[k] = math.min(low, centres:min()), math.max(high, centres:max()), widths[1]
    first, last = math.min(first, edges:min()), math.max(last, edges:max())
    -- A grid could step over a narrow mode on a broad base, and pass its own checks.
    if edges:max() - edges:min() > 6 * math.sqrt(2 * depth) * widths:min() then
      finest = math.min(finest, 2 * widths:min())
    end
  end
  table.sort(usual)
  local centre, stretch = (low + high) / 2, math.max((high - low) / 2, 3 * usual[#usual // 2 + 1])
  local far = (#models > 1 and 1.5 or 1) * math.max(last - centre, centre - first) / stretch
  return {
    centre = centre,
    stretch = stretch,
    reach = math.log(far + math.sqrt(far ^ 2 + 1)),
    finest = finest,
  }
end

--- Axes, on the unconstrained scale, that hold all the models' mass down to `depth` below each mode.
---@param models onset.Model[]
---@param depth number
---@return onset.Axis[]?
function nodes.axes(models, depth)
  local surveys, axes = {}, {}
  for k, model in ipairs(models) do
    local survey = mass.survey(model.space, normalizer.kernel(model), 1e-6)
    if not survey then return nil end
    surveys[k] = survey:list()
  end
  for index = 1, models[1].space.size do
    axes[index] = axis_of(models, surveys, index, depth)
  end
  return axes
end

--- A node's coordinates and log weight, and its checks: for the edge, and a sign for each set of axes.
---@param axes onset.Axis[]
---@param index number
---@param side number
---@return number[]
local function real_node(axes, index, side)
  local node, volume, signs, edge, first = {}, 1, { 1 }, 0, index
  for i, axis in ipairs(axes) do
    local place, step = index % side, 2 * axis.reach / (side - 1)
    local up = exp(place * step - axis.reach) / 2
    node[i], volume =
      axis.centre + axis.stretch * (up - 0.25 / up), volume * step * axis.stretch * (up + 0.25 / up)
    for k = 1, #signs do
      table.insert(signs, signs[k] * (1 - 2 * (place % 2)))
    end
    index, edge = index // side, (place == 0 or place == side - 1) and side or edge
  end
  signs[1] = edge
  -- Alternate signs cancel over any flat stretch of even length, and this does not.
  if #axes == 1 then signs[3] = math.cos(2.9 * first) end
  table.insert(node, math.log(volume))
  return table.move(signs, 1, #signs, #node + 1, node)
end

---@param all onset.Array with a row from real_node for each node
---@param size integer
---@return onset.Nodes
local function level_of(all, size)
  local columns = {}
  for j = 1, all:width() do
    columns[j] = all:column(j)
  end
  return {
    rows = native.join(table.move(columns, 1, size, 1, {})),
    log_weights = columns[size + 1],
    checks = table.move(columns, size + 2, #columns, 1, {}),
  }
end

---@param axes onset.Axis[]
---@return onset.Nodes[]
function nodes.real(axes)
  local size, levels = #axes, {}
  local kernel = compile(
    function(index, given) return real_node(axes, index, given[1]) end,
    { input = 0, output = #real_node(axes, 0, 2), parameters = 1 }
  )
  local least = 0
  for _, axis in ipairs(axes) do
    least = math.max(least, 2 * axis.reach * axis.stretch / axis.finest)
  end
  for _, side in ipairs(SIDES[size]) do
    kernel:bind { side }
    levels[#levels + 1] = side >= least
        and level_of(assert(kernel.native:map(array.sequence(side ^ size, 0))), size)
      or nil
  end
  return levels
end

--- A box of whole numbers, checked on those faces that are not the support's own.
---@param space onset.Space
---@param first number[]
---@param last number[]
---@return onset.Nodes?
local function count_box(space, first, last)
  local sizes, count = {}, 1
  for i = 1, space.size do
    sizes[i] = last[i] - first[i] + 1
    count = count * sizes[i]
  end
  if count > MOST_STATES then return nil end
  local rows = native.grid_states(native.array(first), native.array(sizes), 1, space.size)
  local edge = compile(function(x)
    local weight = 0
    for i, value in ipairs(x) do
      local is_open = (value == first[i] and value > space.lower[i])
        or (value == last[i] and value < space.upper[i])
      weight = weight + (is_open and sizes[i] or 0)
    end
    return weight
  end, { input = space.size })
  return { rows = rows, log_weights = native.filled(count, 0), checks = { (edge.native:map(rows)) } }
end

--- Ever wider boxes about those that hold the models' mass.
---@param models onset.Model[]
---@param space onset.Space that holds them all
---@return onset.Nodes[]
function nodes.counts(models, space)
  local first, last, levels = {}, {}, {}
  for _, model in ipairs(models) do
    local box = assert(grid.covering(model.space, normalizer.kernel(model)))
    for i = 1, space.size do
      first[i] = math.min(first[i] or huge, box.first[i])
      last[i] = math.max(last[i] or -huge, box.first[i] + box.size[i] - 1)
    end
  end
  repeat
    local level, has_grown = count_box(space, first, last), false
    levels[#levels + 1] = level
    for i = 1, space.size do
      local length = last[i] - first[i] + 1
      first[i], last[i] =
        math.max(first[i] - length, space.lower[i]), math.min(last[i] + length, space.upper[i]) // 1
      has_grown = has_grown or last[i] - first[i] + 1 > length
    end
  until not (level and has_grown) or #levels == 8
  return levels
end

--- Every state of a binary or spin space, if there are not too many.
---@param space onset.Space
---@return onset.Nodes[]
function nodes.corners(space)
  if 2 ^ space.size > MOST_STATES then return {} end
  local step = space.upper[1] - space.lower[1]
  local rows =
    native.grid_states(native.array(space.lower), native.filled(space.size, 2), step, space.size)
  return { { rows = rows, log_weights = native.filled(#rows, 0), checks = {} } }
end

return nodes
