-- A cutoff on its two scales, and those at which a tree changes.
local native = require "onset.native"
local options = require "onset.options"

local cutoffs = {}

local RESOLUTION = 2 ^ -26

cutoffs.check_scale = options.choice("native", "quantile", "cutoff", "alpha")
cutoffs.check_alpha = options.number_that(
  "above 0 and at most 1",
  function(x) return 0 < x and x <= 1 end
)

--- The probability that a chi-squared variable, with a degree of freedom for each state but one,
--- exceeds twice the cutoff.
---@param cutoff number
---@param states integer
---@return number
function cutoffs.to_alpha(cutoff, states)
  return native.chi_squared_tail(2 * cutoff, math.max(states - 1, 1))
end

--- By bisection, since GSL's inverse can fail to converge.
---@param alpha number
---@param states integer
---@return number
function cutoffs.from_alpha(alpha, states)
  if alpha == 1 then return 0 end
  local low, high = 0, states + 0.0
  while cutoffs.to_alpha(high, states) > alpha do
    low, high = high, 2 * high
  end
  while high - low > 1e-15 * high do
    local middle = (low + high) / 2
    if cutoffs.to_alpha(middle, states) > alpha then
      low = middle
    else
      high = middle
    end
  end
  return high
end

--- The strengths of the nodes, ascending, without those that only rounding tells apart.
---@param tree onset.native.Tree
---@return number[] raw, number strongest
function cutoffs.raw(tree)
  local raw, last = {}, -1
  for _, strength in ipairs(tree:strengths():sorted():totable()) do
    if strength - last >= RESOLUTION then raw[#raw + 1] = strength end
    last = strength
  end
  return raw, last
end

--- A value safely beyond each of those.
---@param tree onset.native.Tree
---@return number[]
function cutoffs.safe(tree)
  local raw, strongest = cutoffs.raw(tree)
  -- Far enough to survive a trip through the other scale.
  if #raw == 1 then return { math.max(strongest * (1 + 1e-11), RESOLUTION) } end
  local safe = {}
  for i = 1, #raw - 1 do
    safe[i] = raw[i] > 0 and math.sqrt(raw[i] * raw[i + 1]) or raw[i + 1] / 2
  end
  if #raw > 1 then safe[#raw] = 2 * raw[#raw] - safe[#raw - 1] end
  return safe
end

return cutoffs
