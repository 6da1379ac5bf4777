-- Finds a trend or a lasting change, which the model's one normal week cannot follow.
local array = require "onset.array"
local calendar = require "onset.calendar"
local native = require "onset.native"

local level = {}

-- A running median over blocks of whole cycles ignores an event within any one of them.
local FEWEST_BLOCKS, MOST_BLOCKS = 4, 60

-- In sds of a bin. From about here, simulated trends make false events with strong evidence.
local HARMFUL = 1.5

-- A change must also be over so many standard errors of a median.
local SIGNIFICANT, MEDIAN_ERROR = 6, 1.25

-- The median size of the difference of two standard normals.
local MEDIAN_STEP = 0.954

---@param values onset.Array
---@return number
local function median(values)
  local sorted = values:sorted()
  return (sorted[(#sorted + 1) // 2] + sorted[#sorted // 2 + 1]) / 2
end

--- Counts over rates, in the blocks that are mostly observed.
---@param found onset.Events
---@return onset.Array ratios
---@return integer[] middles as bins
---@return number variance of a ratio, by the model
local function block_ratios(found)
  local counts, cells = found.bins.counts, #found.profile
  local length = cells * math.ceil(#counts / cells / MOST_BLOCKS)
  local block_of, blocks = array.sequence(#counts, 0) // length, (#counts - 1) // length + 1
  local rates = found.bins.rate + 0 * counts
  local seen, due = native.sum_by(counts, block_of, blocks), native.sum_by(rates, block_of, blocks)
  local squares = native.sum_by(rates * rates, block_of, blocks)
  local ratios, middles, variance, most = {}, {}, 0, due:max()
  for block = 1, blocks do
    if due[block] > most / 2 then
      ratios[#ratios + 1] = seen[block] / due[block]
      middles[#ratios] = math.min((block - 1) * length + length // 2 + 1, #counts)
      variance = variance
        + (due[block] + squares[block] / (found.shape or math.huge)) / due[block] ^ 2
    end
  end
  return native.array(ratios), middles, variance / #ratios
end

---@param found onset.Events
---@param bin integer
---@return string
local function place(found, bin)
  return found.is_dated and calendar.show(found.bins.time[bin]):sub(1, 10) or "bin " .. bin
end

--- A sentence, if the level moves by enough to make events or to hide them.
---@param found onset.Events
---@return string?
function level.warning(found)
  local ratios, middles, variance = block_ratios(found)
  if #ratios < FEWEST_BLOCKS then return nil end
  local reach, low, high = math.max(#ratios // 12, 1), nil, nil
  for block = 1 + reach, #ratios - reach do
    local here =
      { bin = middles[block], ratio = median(ratios:slice(block - reach, block + reach)) }
    if not low or here.ratio < low.ratio then low = here end
    if not high or here.ratio > high.ratio then high = here end
  end
  -- Events, and noise that lasts, make blocks differ by more than the model says.
  local steps = array.steps(ratios)
  local wobble = median((steps - median(steps)) ^ 2) / MEDIAN_STEP ^ 2
  local se = MEDIAN_ERROR * math.sqrt(math.max(variance, wobble) / (2 * reach + 1))
  local busy_rate = (found.profile * found.profile):sum() / found.profile:sum()
  local sd = math.sqrt(1 / busy_rate + 1 / (found.shape or math.huge))
  if high.ratio - low.ratio <= math.max(HARMFUL * sd, SIGNIFICANT * se) then return nil end
  local first, second = low, high
  if high.bin < low.bin then
    first, second = high, low
  end
  return (
    "The level moves from %.0f%% of the normal rate around %s to %.0f%% around %s. "
    .. "A trend or a lasting change makes false events and hides real ones, so analyse steady stretches apart."
  ):format(
    100 * first.ratio,
    place(found, first.bin),
    100 * second.ratio,
    place(found, second.bin)
  )
end

return level
