-- Counts a log of occurrences into bins, or adds up counts in wider ones.
local array = require "onset.array"
local calendar = require "onset.calendar"
local errors = require "onset.errors"
local grid = require "onset.events.grid"
local native = require "onset.native"
local timeline = require "onset.timeline"

local tally = {}

local HOUR, WEEK = 3600, 7 * 86400

-- A stretch with no rows is no accident if this many were due in it.
local TELLING_GAP = 10

--- The step between rows, if they are readings at even times and not a log.
---@param line onset.Timeline
---@return number?
function tally.even_spacing(line)
  if #line.values < 2 then return nil end
  local step, share = grid.spacing(line.values)
  if share > 0.9 then return step end
  if share <= 0.5 then return nil end
  -- Readings may skip nights or weekends. A log with so many equal steps would also repeat its times.
  local steps = array.steps(line.values)
  return steps:sorted()[#steps // 100 + 1] > 0 and step or nil
end

--- A bin lacks readings if it has fewer than its place in the week ever has: a shop shuts at night.
---@param counts onset.Array
---@param rows onset.Array by bin
---@param full number of readings in a bin
---@param week? number of bins
local function blank_incomplete(counts, rows, full, week)
  local cycle, due = week and week % 1 == 0 and #rows >= 2 * week and week or 1, {}
  for bin = 1, #rows do
    due[bin % cycle] = math.min(math.max(due[bin % cycle] or 1, rows[bin]), full)
  end
  for bin = 1, #rows do
    if rows[bin] ~= due[bin % cycle] then counts[bin] = 0 / 0 end
  end
end

--- A log starts and ends within a bin, whose count would look like a drop.
---@param counts onset.Array
---@param rows onset.Array by bin
---@param places onset.Array by row, in bins from the start of the first
local function blank_partial_ends(counts, rows, places)
  for bin, outside in pairs { [1] = places:min(), [#rows] = #rows - places:max() } do
    if (rows[bin] - 1) * outside > TELLING_GAP * (1 - outside) then counts[bin] = 0 / 0 end
  end
end

--- The starts of the hours that clock changes repeated or skipped, in a log with no zones.
---@param times onset.Array
---@return number[]
local function changed_hours(times)
  local hours, disorder = {}, 0
  for row = 2, #times do
    local earlier, time = times[row - 1], times[row]
    if time < earlier - HOUR / 2 then
      if time // HOUR == earlier // HOUR and calendar.may_change_clocks(time) then
        hours[#hours + 1] = time - time % HOUR
      else
        disorder = disorder + 1
      end
    elseif time // HOUR == earlier // HOUR + 2 then
      local skipped = time - time % HOUR - HOUR
      local is_busy = (times[row - TELLING_GAP] or -math.huge) > skipped - HOUR
        and (times[row + TELLING_GAP] or math.huge) < skipped + 2 * HOUR
      if is_busy and calendar.may_change_clocks(skipped) then hours[#hours + 1] = skipped end
    end
  end
  return disorder == 0 and hours or {}
end

---@param line onset.Timeline
---@param bin_of onset.Array
---@param bins integer
---@return onset.Array # each bin's zone: that of its rows, or of the latest before it
local function zones_of(line, bin_of, bins)
  local offsets = native.filled(bins, 0 / 0)
  for row = 1, #bin_of do
    offsets[bin_of[row]] = line.offsets[row]
  end
  for bin = 2, bins do
    if offsets[bin] ~= offsets[bin] then offsets[bin] = offsets[bin - 1] end
  end
  return offsets
end

--- The rows may come in any order. In a log, a bin with no rows has a count of 0; among even
--- readings, one that lacks any is missing.
---@param line onset.Timeline
---@param width number in seconds, or in the times' own unit
---@param amounts? onset.Array by default, each row counts once
---@return onset.Array counts, onset.Timeline starts, string[] notes
function tally.into_bins(line, width, amounts)
  local is_dated, keeps_zones = grid.has_dates(line), line.offsets and width <= HOUR
  local times = line.offsets and not keeps_zones and line.values + line.offsets or line.values
  local origin = is_dated and calendar.A_MONDAY - (keeps_zones and line.offsets[1] or 0) or 0
  local start = origin + (times:min() - origin) // width * width
  local places = (times - start) / width
  if places:max() >= grid.MOST_BINS then
    errors.raise("onset.events: 'bin' is so short that there are over %d bins", grid.MOST_BINS)
  end
  local bins, bin_of = math.floor(places:max()) + 1, places // 1 + 1
  local counts, rows, notes = native.filled(bins, 0), native.filled(bins, 0), {}
  for row = 1, #bin_of do
    local bin = bin_of[row]
    rows[bin], counts[bin] = rows[bin] + 1, counts[bin] + (amounts and amounts[row] or 1)
  end

  local spacing = amounts and tally.even_spacing(line)
  if spacing then
    if width % spacing ~= 0 then
      errors.raise(
        "onset.events: 'bin' must be a whole multiple of the step between the rows, %s",
        is_dated and calendar.show_duration(spacing) or errors.show(spacing)
      )
    end
    blank_incomplete(counts, rows, width / spacing, is_dated and WEEK / width or nil)
  else
    blank_partial_ends(counts, rows, places)
    for _, hour in ipairs(line.is_dated and not line.offsets and changed_hours(times) or {}) do
      notes[#notes + 1] = ("The hour from %s is left out, as a clock change."):format(
        calendar.show(hour)
      )
      for bin = (hour - start) // width + 1, math.ceil((hour + HOUR - start) / width) do
        if bin >= 1 and bin <= bins then counts[bin] = 0 / 0 end
      end
    end
  end

  local starts = array.sequence(bins, start, width)
  local binned = is_dated
      and timeline.of_seconds(starts, keeps_zones and zones_of(line, bin_of, bins) or nil)
    or timeline.of(starts, bins, "onset.events")
  binned.name = line.name
  return counts, binned, notes
end

return tally
