-- The finite box of states that holds all but a negligible part of a discrete density's mass.
local native = require "onset.native"

local huge = math.huge
local grid = {}

---@class onset.Grid
---@field first onset.Array
---@field size onset.Array
---@field step number
---@field count number of states

local ENDLESS = "its density is improper, or its tail is too long to sum"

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
---@return number[]
function grid.middle(box) return (box.first + (box.size // 2) * box.step):totable() end

---@param box onset.Grid
---@param space onset.Space
---@return onset.Array # every state, with the first coordinate changing fastest
function grid.states(box, space)
  return native.grid_states(box.first, box.size, box.step, space.dim or 0)
end

--- Counts that start one apart and spread out geometrically, with the log density at each.
---@param kernel onset.Kernel
---@param lower number
---@param reach number
---@return number[] counts
---@return onset.Array? heights
---@return onset.Failure?
local function probe(kernel, lower, reach)
  local counts, offset, ratio = {}, 0, kernel.compiled and 1.002 or 1.02
  while offset < reach do
    counts[#counts + 1], offset = lower + offset, math.max(offset + 1, offset * ratio // 1)
  end
  counts[#counts + 1] = lower + reach
  return counts, kernel.native:map(native.array(counts), true)
end

--- The range outside which the mass is below a share of the whole. Any peak that the probes saw is
--- kept, since its top may lie between them.
---@param counts number[]
---@param heights onset.Array
---@param share number
---@return number first, number last
local function bulk(counts, heights, share)
  local top, masses, total = heights:max(), {}, 0
  for k, count in ipairs(counts) do
    masses[k] = math.exp(heights[k] - top) * (count - (counts[k - 1] or count - 1))
    total = total + masses[k]
  end
  local function trim(k, direction)
    local lost = masses[k]
    while masses[k + direction] and lost < share * total and masses[k + direction] >= masses[k] do
      k = k + direction
      lost = lost + masses[k]
    end
    return counts[k - direction] or counts[k]
  end
  return trim(1, 1), trim(#counts, -1)
end

---@param space onset.Space
---@param kernel onset.Kernel
---@param most number
---@return onset.Grid?, onset.Failure?
local function covering_line(space, kernel, most)
  -- A callback may loop up to x, so it is taken no further than its mass demands.
  local lower, width = space.lower[1], space.upper[1] - space.lower[1]
  local reach, farthest = kernel.compiled and 2 ^ 26 or 2 ^ 14, kernel.compiled and 2 ^ 42 or 2 ^ 22
  while reach <= farthest do
    local counts, heights, failure = probe(kernel, lower, math.min(reach, width))
    if not heights then return nil, failure end
    if heights:max() == huge then return nil, { reason = "its density is infinite" } end
    for _, share in
      ipairs(heights:max() == -huge and {} or reach < farthest and { 1e-15 } or { 1e-15, 1e-7 })
    do
      local first, last = bulk(counts, heights, share)
      local is_complete = width <= reach or last < lower + reach / 2
      if is_complete and last - first < most then
        return box_of({ first }, { last - first + 1 }, 1)
      end
    end
    reach = reach * 16
  end
  return nil, { reason = ENDLESS }
end

--- Doubles each side for as long as that adds mass.
---@param space onset.Space
---@param kernel onset.Kernel
---@param most number
---@return onset.Grid?, onset.Failure?
local function covering_box(space, kernel, most)
  local size, total, settled, axis = {}, -huge, 0, 1
  for i = 1, space.size do
    size[i] =
      math.min((most / 256) ^ (1 / space.size) // 1 + 1, space.upper[i] - space.lower[i] + 1)
  end
  while settled < space.size do
    local side = size[axis]
    size[axis] = math.min(2 * side, space.upper[axis] - space.lower[axis] + 1)
    local box = box_of(space.lower, size, 1)
    if box.count > most then return nil, { reason = ENDLESS } end
    local grown, failure = native.grid_log_sum(box.first, box.size, 1, kernel.native)
    if not grown then return nil, failure end
    settled = grown - total < 1e-10 and settled + 1 or 0
    if settled > 0 then
      size[axis], axis = side, axis % space.size + 1
    else
      total = grown
    end
  end
  return box_of(space.lower, size, 1)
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
  if space.size == 1 then return covering_line(space, kernel, most) end
  return covering_box(space, kernel, math.min(most, 2 ^ 24))
end

return grid
