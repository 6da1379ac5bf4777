-- The finite box of states that holds all but a negligible part of a discrete density's mass.
local counts = require "onset.model.counts"
local native = require "onset.native"

local huge = math.huge
local grid = {}

---@class onset.Grid
---@field first onset.Array
---@field size onset.Array
---@field step number
---@field count number of states

---@param first number[]
---@param size number[]
---@param step number
---@return onset.Grid
local function box_of(first, size, step)
  local count = 1.0
  for _, side in ipairs(size) do
    count = count * side
  end
  return { first = native.array(first), size = native.array(size), step = step, count = count }
end

---@param box onset.Grid
---@param space onset.Space
---@return onset.Array # every state, with the first coordinate changing fastest
function grid.states(box, space)
  return native.grid_states(box.first, box.size, box.step, space.dim or 0)
end

--- The box about the modes. Their spans hold each coordinate's mass only for fixed values of the
--- others, so each face then moves out for as long as that adds mass.
---@param space onset.Space
---@param kernel onset.Kernel
---@param most number
---@return onset.Grid?, onset.Failure?
local function covering_box(space, kernel, most)
  local modes, failure = counts.modes(space, kernel)
  if not modes then return nil, failure end
  local first, size, top = {}, {}, -huge
  for i = 1, space.size do
    local low, high = huge, -huge
    for _, mode in ipairs(modes) do
      low, high, top =
        math.min(low, mode.spans[i].first),
        math.max(high, mode.spans[i].last),
        math.max(top, mode.height)
    end
    first[i], size[i] = low, high - low + 1
  end

  local face, settled = 0, 0
  while box_of(first, size, 1).count <= most do
    if settled == 2 * space.size then return box_of(first, size, 1) end
    local axis, is_upper = face // 2 % space.size + 1, face % 2 == 1
    local room = is_upper and space.upper[axis] - (first[axis] + size[axis] - 1)
      or first[axis] - space.lower[axis]
    local depth, slab = math.min(size[axis] // 8 + 1, room) // 1, box_of(first, size, 1)
    slab.first[axis], slab.size[axis] = first[axis] + (is_upper and size[axis] or -depth), depth
    local gain, problem = native.grid_log_sum(slab.first, slab.size, 1, kernel.native)
    if not gain then return nil, problem end
    if gain > top - 23 then
      first[axis], size[axis], settled =
        math.min(first[axis], slab.first[axis]), size[axis] + depth, 0
    else
      face, settled = face + 1, settled + 1
    end
  end
  return nil, { reason = counts.ENDLESS }
end

---@param space onset.Space
---@param kernel onset.Kernel
---@param most? number states; by default as many as can be summed in a few seconds
---@return onset.Grid?, onset.Failure?
function grid.covering(space, kernel, most)
  most = most or (kernel.compiled and 2 ^ 26 or 2 ^ 22)
  local size = {}
  for i = 1, space.size do
    size[i] = space.two_valued and 2 or space.upper[i] // 1 - space.lower[i] + 1
    if space.upper[i] == huge then size[i] = huge end
  end
  local whole = box_of(space.lower, size, space.kind == "spin" and 2 or 1)
  if whole.count <= (space.size == 1 and math.min(most, 2 ^ 16) or most) then return whole end
  if space.two_valued then
    return nil,
      {
        reason = ("its 2^%d states are too many to sum (the limit is 2^%.0f)"):format(
          space.size,
          math.log(most, 2)
        ),
      }
  end
  if space.size > 1 then return covering_box(space, kernel, most) end
  local span, failure = counts.span(space, kernel, space.lower, 1, most)
  return span and box_of({ span.first }, { span.last - span.first + 1 }, 1), failure
end

return grid
