-- People entering a building, by the half hour (after Ihler, Hutchins and Smyth, 2006). How many of
-- the known events are among the largest that are found, and does a plain threshold do as well?
--
--   ./dev run experiments/building.lua [COUNTS.csv [KNOWN.csv]] [FOLDER for the plots]
--
-- COUNTS.csv has times in its first column and counts in its second. KNOWN.csv has the start and
-- end of each event, written as those times are. With neither, the counts are simulated.
local onset = require "onset"

local files, folder = {}, "."
for _, word in ipairs(arg) do
  if word:lower():find "%.csv$" then
    files[#files + 1] = word
  else
    folder = word
  end
end

local function first_two_columns(path)
  local data = onset.read_csv(path)
  local names = onset.columns(data)
  return data[names[1]], data[assert(names[2], path .. " needs two columns")]
end

--- Fifteen weeks, with a gathering of a few hours on thirty of the working days.
local function simulated()
  local rng, events, times, known = onset.rng(1), {}, {}, {}
  for k = 0, 29 do
    local first = 336 * (k // 2) + 48 * (k % 2 * 3 + rng:integer(0, 1)) + rng:integer(18, 32)
    events[k + 1] =
      { first = first, last = first + rng:integer(4, 8), factor = rng:uniform(1.8, 3) }
  end
  local made =
    onset.events.simulate { cycles = 15, rate = 4, shape = 20, events = events, seed = 1 }
  for bin = 1, #made.counts do
    times[bin] = os.date("!%Y-%m-%dT%H:%M:%S", 1704067200 + 1800 * (bin - 1))
  end
  for k, event in ipairs(events) do
    known[k] = { from = times[event.first], to = times[event.last] }
  end
  return times, made.counts, known
end

local function from_files()
  local times, counts = first_two_columns(files[1])
  local starts, ends = {}, {}
  if files[2] then
    starts, ends = first_two_columns(files[2])
  end
  local known = {}
  for k, start in ipairs(starts) do
    known[k] = { from = start, to = ends[k] }
  end
  return times, counts, known
end

local times, counts, known = (files[1] and from_files or simulated)()
local result = onset.events(counts, { time = times, seed = 1 })

--- The rows above the mean of their time of the week, the least likely under a Poisson first.
local function by_surprise()
  local sums, seen, cell_of, rows, chance = {}, {}, {}, {}, {}
  for row, count in ipairs(counts) do
    local cell = (result.bin_of and result.bin_of[row] or row) % #result.profile
    if not onset.is_missing(count) then
      cell_of[row], sums[cell], seen[cell] = cell, (sums[cell] or 0) + count, (seen[cell] or 0) + 1
    end
  end
  for row, count in ipairs(counts) do
    local mean = cell_of[row] and sums[cell_of[row]] / seen[cell_of[row]]
    if mean and count > mean then
      rows[#rows + 1] = row
      chance[row] = count * math.log(mean) - mean - onset.math.lgamma(count + 1)
    end
  end
  table.sort(
    rows,
    function(a, b) return chance[a] < chance[b] or chance[a] == chance[b] and a < b end
  )
  return rows
end

--- Flags rows in that order until they form so many runs.
local function threshold(rows, wanted)
  local flagged, runs, alarms = {}, 0, {}
  for _, row in ipairs(rows) do
    if runs >= wanted then break end
    runs = runs + 1 - (flagged[row - 1] and 1 or 0) - (flagged[row + 1] and 1 or 0)
    flagged[row], alarms[#alarms + 1] = true, { first = row, last = row }
  end
  return alarms
end

--- How many of the spans meet a detection.
local function met(spans, detections)
  local count = 0
  for _, span in ipairs(spans) do
    for _, found in ipairs(detections) do
      if times[found.first] <= span.to and times[found.last] >= span.from then
        count = count + 1
        break
      end
    end
  end
  return count
end

print(result:describe(10))
local surprising = by_surprise()
if #known > 0 then
  print(("\nKnown events found, of %d:\n top  onset  threshold"):format(#known))
  for _, top in ipairs { #known, 2 * #known, 3 * #known } do
    local largest = table.move(result.events, 1, top, 1, {})
    print(
      ("%4d  %5d  %9d"):format(top, met(known, largest), met(known, threshold(surprising, top)))
    )
  end
else
  local spans = {}
  for k, event in ipairs(result.events) do
    spans[k] = { from = times[event.first], to = times[event.last] }
  end
  local shared = met(spans, threshold(surprising, #spans))
  print(("\nA threshold with as many alarms meets %d of these %d events."):format(shared, #spans))
end

result:plot(folder .. "/building.svg", { title = "People entering" })
result:plot(folder .. "/building-profile.svg", { kind = "profile", title = "A normal week" })
print(("Wrote building.svg and building-profile.svg in %s"):format(folder))
