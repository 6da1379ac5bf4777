-- Where a density on whole numbers keeps its mass, found by probing along lines.
local native = require "onset.native"

local huge = math.huge
local counts = {}

counts.ENDLESS = "its density is improper, or its mass is spread too widely to sum"

local MOST_STARTS, MOST_SWEEPS, NEGLIGIBLE = 24, 30, 40

--- The log density along a line, at offsets that start one apart and spread out geometrically.
---@class onset.Probe
---@field offsets number[]
---@field heights onset.Array

---@param kernel onset.Kernel
---@param point_at fun(offset: number): onset.Point
---@param reach number
---@return onset.Probe?, onset.Failure?
local function probe(kernel, point_at, reach)
  local offsets, points, offset, ratio = {}, {}, 0, kernel.compiled and 1.005 or 1.02
  repeat
    offsets[#offsets + 1], points[#points + 1] =
      math.min(offset, reach), point_at(math.min(offset, reach))
    offset = math.max(offset + 1, offset * ratio // 1)
  until offsets[#offsets] == reach
  local heights, failure = kernel.native:map(native.array(points))
  if not heights then return nil, failure end

  -- Factorials and powers overflow, which does no harm once the mass has run out.
  local top = -huge
  for k, height in ipairs(heights) do
    if height < huge then
      top = math.max(top, height)
    elseif k > 1 and heights[k - 1] < top - 2 * NEGLIGIBLE then
      heights[k] = -huge
    else
      local _, undefined = kernel.native:map(native.array { points[k] }, true)
      return nil, undefined or { reason = "its density is infinite" }
    end
  end
  return { offsets = offsets, heights = heights }
end

--- The range outside which the mass is below a share of the whole. Any peak that the probes saw is
--- kept, since its top may lie between them.
---@param line onset.Probe
---@param share number
---@return number first, number last
local function bulk(line, share)
  local offsets, top, masses, total = line.offsets, line.heights:max(), {}, 0
  for k, offset in ipairs(offsets) do
    masses[k] = math.exp(line.heights[k] - top) * (offset - (offsets[k - 1] or offset - 1))
    total = total + masses[k]
  end
  local function trim(k, direction)
    local lost = masses[k]
    while masses[k + direction] and lost < share * total and masses[k + direction] >= masses[k] do
      k = k + direction
      lost = lost + masses[k]
    end
    return offsets[k - direction] or offsets[k]
  end
  return trim(1, 1), trim(#offsets, -1)
end

--- The part of one axis that matters, with the other coordinates held.
---@class onset.Span
---@field first number
---@field last number
---@field peak number
---@field height number there

---@param space onset.Space
---@param kernel onset.Kernel
---@param through number[]
---@param axis integer
---@param longest number
---@return onset.Span?, onset.Failure?
function counts.span(space, kernel, through, axis, longest)
  local lower, width = space.lower[axis], space.upper[axis] - space.lower[axis]
  local function point_at(offset)
    local point = table.move(through, 1, space.size, 1, {})
    point[axis] = lower + offset
    return space:from_list(point)
  end
  -- A callback may loop up to x, so it is taken no further than its mass demands.
  local reach = kernel.compiled and space.size == 1 and 2 ^ 26 or 2 ^ 14
  local farthest = kernel.compiled and 2 ^ 42 or 2 ^ 22
  while reach <= farthest do
    local line, failure = probe(kernel, point_at, math.min(reach, width) // 1)
    if not line then return nil, failure end
    local top, peak = line.heights:max(), 1
    if top == -huge and (space.size > 1 or width <= reach) then
      return { first = through[axis], last = through[axis], peak = through[axis], height = top }
    end
    while line.heights[peak] < top do
      peak = peak + 1
    end
    for _, share in ipairs(top == -huge and {} or reach < farthest and { 1e-14 } or { 1e-14, 1e-7 }) do
      local first, last = bulk(line, share)
      if (width <= reach or last < reach / 2) and last - first < longest then
        return {
          first = lower + first,
          last = lower + last,
          peak = lower + line.offsets[peak],
          height = top,
        }
      end
    end
    reach = reach * 16
  end
  return nil, { reason = counts.ENDLESS }
end

--- The peaks along the diagonal and along each axis.
---@param space onset.Space
---@param kernel onset.Kernel
---@return number[][]
local function starts(space, kernel)
  local found = { space.lower }
  for axis = 0, math.min(space.size, 8) do
    local function point_at(offset)
      local point = {}
      for i, lower in ipairs(space.lower) do
        point[i] = math.min(lower + ((axis == 0 or axis == i) and offset or 0), space.upper[i]) // 1
      end
      return point
    end
    local line = probe(kernel, point_at, 2 ^ 14) or { heights = {} }
    local heights = line.heights
    for k, height in ipairs(heights) do
      local is_peak = height > (heights[k - 1] or huge) and height >= (heights[k + 1] or -huge)
      if is_peak and #found < MOST_STARTS then found[#found + 1] = point_at(line.offsets[k]) end
    end
  end
  return found
end

--- A local maximum, and the span of each axis through it.
---@class onset.CountMode
---@field centre number[]
---@field height number
---@field spans onset.Span[]

---@param space onset.Space
---@param kernel onset.Kernel
---@param start number[]
---@return onset.CountMode?, onset.Failure?
local function climb(space, kernel, start)
  local mode = { centre = table.move(start, 1, space.size, 1, {}), height = -huge, spans = {} }
  for _ = 1, MOST_SWEEPS do
    local earlier = mode.height
    for axis = 1, space.size do
      local span, failure = counts.span(space, kernel, mode.centre, axis, huge)
      if not span then return nil, failure end
      mode.spans[axis], mode.centre[axis], mode.height = span, span.peak, span.height
    end
    if mode.height <= earlier then break end
  end
  return mode
end

--- The modes of a vector of counts that hold any mass to speak of.
---@param space onset.Space
---@param kernel onset.Kernel
---@return onset.CountMode[]?, onset.Failure?
function counts.modes(space, kernel)
  local found, top, kept = {}, -huge, {}
  for i, start in ipairs(starts(space, kernel)) do
    local mode, failure = climb(space, kernel, start)
    if not mode then return nil, failure end
    found[i], top = mode, math.max(top, mode.height)
  end
  if top == -huge then return nil, { reason = "its density is 0 at every state tried" } end
  for _, mode in ipairs(found) do
    if mode.height > top - NEGLIGIBLE then kept[#kept + 1] = mode end
  end
  return kept
end

return counts
