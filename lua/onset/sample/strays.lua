-- Chains that are stuck in a mode of no weight, as when one side of a switch holds no data.
local native = require "onset.native"

local strays = {}

-- The mass is a normal approximation, which serves only in a few dimensions and with a wide margin.
local MOST_COORDINATES, MARGIN, FEWEST_DRAWS = 30, 10, 100

---@param chain table
---@param dim integer
---@return number log_density, number log_mass
local function weigh(chain, dim)
  local height, log_volume = chain.records:column(1):mean(), 0
  for j = 1, chain.points:width() do
    log_volume = log_volume + math.log(chain.points:column(j):sd() + (j > dim and 0.4 or 0))
  end
  return height, height + log_volume
end

--- New starting points, in which each such chain has one of the best chain's draws.
---@param chains table[]
---@param points onset.Array where they started
---@param layout onset.Layout
---@return onset.Array? points nil if none is stuck
---@return integer? count
function strays.restarts(chains, points, layout)
  if layout.size > MOST_COORDINATES or #chains[1].points < FEWEST_DRAWS then return nil end
  local heights, masses, best = {}, {}, 1
  for k, chain in ipairs(chains) do
    heights[k], masses[k] = weigh(chain, layout.dim)
    if masses[k] > masses[best] then best = k end
  end
  local rows, count, draws = points:totable(), 0, chains[best].points
  for k = 1, #chains do
    if heights[k] < heights[best] - MARGIN and masses[k] < masses[best] - MARGIN then
      rows[k], count = draws[(k * #draws - 1) // #chains + 1]:totable(), count + 1
    end
  end
  return count > 0 and native.array(rows) or nil, count
end

return strays
