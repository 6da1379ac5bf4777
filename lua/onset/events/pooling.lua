-- A prior for each cell's rate, borrowed from the same time on like days. How much to borrow is
-- estimated from how well the days agree, and a cell that plainly differs borrows nothing.
local native = require "onset.native"

local pooling = {}

local MOST_WEIGHT, PLAIN_DIFFERENCE = 100, 3

--- Each day as its own total, spread over the profile of its group.
---@param rates number[]
---@param seen number[] counts in each cell
---@param groups integer[] by day, 1 or 2
---@return number[] means, number misfit
local function fit_groups(rates, seen, groups)
  local length = #rates // #groups
  local sums, exposures = {}, {}
  for place = 1, 2 * length do
    sums[place], exposures[place] = 0.5, 0
  end
  for day, group in ipairs(groups) do
    for slot = 1, length do
      local cell, place = (day - 1) * length + slot, (group - 1) * length + slot
      sums[place] = sums[place] + seen[cell] * rates[cell]
      exposures[place] = exposures[place] + seen[cell]
    end
  end
  local means, misfit = {}, 0
  for day, group in ipairs(groups) do
    local start, found, due = (day - 1) * length, 1, 1
    for slot = 1, length do
      local cell, place = start + slot, (group - 1) * length + slot
      means[cell] = sums[place] / math.max(exposures[place], 1)
      found, due = found + seen[cell] * rates[cell], due + seen[cell] * means[cell]
    end
    for cell = start + 1, start + length do
      means[cell] = means[cell] * found / due
      misfit = misfit + seen[cell] * (rates[cell] ^ 0.5 - means[cell] ^ 0.5) ^ 2
    end
  end
  return means, misfit
end

--- The weekend is whichever two days in a row fit best, so neither dates nor a country are needed.
---@param rates number[]
---@param seen number[]
---@param days integer
---@return number[] means, integer group_count
local function best_means(rates, seen, days)
  local best, least = {}, math.huge
  for first = 1, days == 7 and 7 or 1 do
    local groups = {}
    for day = 1, days do
      groups[day] = days == 7 and (day - first) % 7 < 2 and 2 or 1
    end
    local means, misfit = fit_groups(rates, seen, groups)
    if misfit < least then
      best, least = means, misfit
    end
  end
  return best, days == 7 and 2 or 1
end

--- Each cell's number of counts and their mean.
---@param bins onset.events.Grid
---@param weights onset.Array|number by bin
---@return number[] rates, number[] seen
local function cell_means(bins, weights)
  local seen = native.sum_by(weights + 0 * bins.counts, bins.cells, bins.cell_count)
  local sums = native.sum_by(weights * bins.counts, bins.cells, bins.cell_count)
  return (sums / (seen + 1e-9)):totable(), seen:totable()
end

--- Two counts cannot say which of them is normal, so like days decide where to start between them.
---@param bins onset.events.Grid
---@param starts onset.Array by cell; changed in place
function pooling.break_ties(bins, starts)
  if #bins.counts - bins.counts:count_missing() >= 3 * bins.cell_count then return end
  local rates, seen = cell_means(bins, 1)
  local means = best_means(starts:totable(), seen, bins.period[#bins.period])
  local offsets = bins.counts - native.array(rates)[bins.cells + 1]
  local squares = native.sum_by(offsets * offsets, bins.cells, bins.cell_count)
  for cell, mean in ipairs(means) do
    local reach = math.sqrt(squares[cell] / 2)
    if seen[cell] == 2 and reach > 0.1 then
      starts[cell] = math.min(math.max(mean, rates[cell] - reach), rates[cell] + reach)
    end
  end
end

---@param bins onset.events.Grid
---@param normal onset.Array by bin: the probability of no event
---@param shape number of the background
---@param overall number the mean count
---@return onset.Array means, onset.Array weights of gamma priors
function pooling.priors(bins, normal, shape, overall)
  local days, rates, seen = bins.period[#bins.period], cell_means(bins, normal)
  local means, group_count = best_means(rates, seen, days)
  local function noise(cell, rate) return (rate + rate * rate / shape) / seen[cell] end
  local excess, size = 0, 0
  for cell, mean in ipairs(means) do
    if seen[cell] > 0 then
      local square = (rates[cell] - mean) ^ 2 * days / (days - group_count)
      excess = excess + seen[cell] * (square - noise(cell, mean))
      size = size + seen[cell] * mean * mean
    end
  end
  local weight = math.max(1 / math.max(excess / (size + 1e-9), 1 / MOST_WEIGHT), 1)
  local weights = native.filled(#means, weight)
  for cell, mean in ipairs(means) do
    local rate = rates[cell]
    local variance = mean * mean / weight + noise(cell, math.max(rate, mean))
    if (rate - mean) ^ 2 > PLAIN_DIFFERENCE ^ 2 * variance then
      means[cell], weights[cell] = math.max(rate, overall), 1
    end
  end
  return native.array(means), weights
end

return pooling
