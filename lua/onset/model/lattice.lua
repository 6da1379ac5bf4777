-- A weighted table of points that stands in for a density in one to three dimensions. The points are
-- a lattice, spread about the modes with heavy tails, so averages over the table are far nearer the
-- truth than those over as many random draws, and rare events are resolved too. A draw from it costs a
-- fiftieth of one by Markov chain. The table is used only if its total agrees with cubature.
local compile = require "onset.compile"
local mass = require "onset.model.mass"
local native = require "onset.native"

local lattice = {}

-- Point i has coordinate i / count on the first axis, and the fractional part of i * STEP on the rest.
local COUNTS = { 1 << 15, 1 << 15, 1 << 17 }
local STEPS = { {}, { 0.6180339887498949 }, { 0.7548776662466927, 0.5698402909980532 } }
local TOLERANCE, MOST_WEIGHT, MOST_MODES = 1e-4, 40, 8

---@param space onset.Space
---@return boolean
function lattice.suits(space) return space.kind == "real" and space.size <= #COUNTS end

--- Point `index`, from 0, of a mode's own lattice. Each axis follows Student's t with 2 degrees of freedom.
---@param mode onset.native.Mode
---@param index number
---@param count integer
---@return number[]
local function point_of(mode, index, count)
  local size, white, point = #mode.centre, {}, {}
  for i = 1, size do
    local turns = i == 1 and (index + 0.5) / count or (index + 0.5) * STEPS[size][i - 1]
    local share = turns - turns // 1
    white[i], point[i] = (2 * share - 1) / math.sqrt(share * (1 - share)), mode.centre[i]
    for j = 1, i do
      point[i] = point[i] + mode.factor[(i - 1) * size + j] * white[j]
    end
  end
  return point
end

--- The density of those points, for each point of the lattice.
---@param mode onset.native.Mode
---@param point number[]
---@return number
local function density_of(mode, point)
  local size, white, density = #point, {}, math.exp(mode.height - mode.log_mass)
  for i = 1, size do
    local rest = point[i] - mode.centre[i]
    for j = 1, i - 1 do
      rest = rest - mode.factor[(i - 1) * size + j] * white[j]
    end
    white[i] = rest / mode.factor[(i - 1) * size + i]
    local spread = 4 + white[i] ^ 2
    density = density * 2 / (spread * math.sqrt(spread))
  end
  return density
end

---@param space onset.Space
---@param kernel onset.Kernel from mass.kernel
---@param thinning? integer how many times fewer points to use
---@param other? onset.Kernel a density whose modes should have points about them too
---@return onset.Array? rows, onset.Array? weights
function lattice.of(space, kernel, thinning, other)
  local survey = mass.survey(space, kernel, TOLERANCE)
  local log_total = survey and survey:integrate(TOLERANCE / 10)
  local modes = survey and log_total and survey:list()
  if not modes or #modes > MOST_MODES then return nil end

  local further = other and mass.survey(space, other, TOLERANCE)
  table.move(further and further:list() or {}, 1, MOST_MODES, #modes + 1, modes)

  local count, width = COUNTS[space.size] // (thinning or 1), space.dim or 0
  local place = compile(function(index)
    local point = point_of(modes[1], index, count)
    for k = 2, #modes do
      local first = (k - 1) * count
      for i, value in ipairs(point_of(modes[k], index - first, count)) do
        point[i] = index >= first and value or point[i]
      end
    end
    return space:from_list(point)
  end, { input = 0, output = width })
  local crowding = compile(function(point)
    local sum = 0
    for _, mode in ipairs(modes) do
      sum = sum + count * density_of(mode, space:to_list(point))
    end
    return sum
  end, { input = width })

  local indices = native.grid_states(native.array { 0 }, native.array { count * #modes }, 1, 0)
  local points = assert(place.native:map(indices))
  local heights = kernel.native:map(points, true)
  if not heights then return nil end
  local weights = mass.exponentials(heights - log_total) / crowding.native:map(points)
  if math.abs(weights:sum() - 1) < TOLERANCE and weights:max() * count < MOST_WEIGHT then
    return mass.observer(space):map(points), weights
  end
end

return lattice
