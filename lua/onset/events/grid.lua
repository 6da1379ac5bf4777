-- Lays rows out on evenly spaced bins, and gives each bin its cell: its place in the period.
local array = require "onset.array"
local calendar = require "onset.calendar"
local errors = require "onset.errors"
local native = require "onset.native"

local grid = {}

local HOUR, DAY = 3600, 86400
local MOST_CELLS = 1e6
grid.MOST_BINS = 2e7

---@class onset.events.Grid
---@field counts onset.Array by bin, missing where there is no row
---@field cells onset.Array by bin, from 0; with dates, cell 0 starts a Monday
---@field times onset.Array by bin, on the local clock
---@field period integer[]
---@field cell_count integer
---@field is_dated boolean
---@field width? number of a bin, in seconds
---@field bin_of? onset.Array by row, from 0; absent if rows and bins are the same
---@field notes string[]

--- The shortest step forward that is common, and its share of all steps.
---@param values onset.Array
---@return number?, number
function grid.spacing(values)
  local steps, tallies, forward = array.steps(values), {}, 0
  if steps:min() == steps:max() and steps[1] > 0 then return steps[1], 1 end
  for i = 1, #steps do
    local step = steps[i]
    if step > 0 then
      step = step % 1 == 0 and step or tonumber(("%.6g"):format(step)) or step
      tallies[step], forward = (tallies[step] or 0) + 1, forward + 1
    end
  end
  local shortest, commonest
  for step, tally in pairs(tallies) do
    if tally >= forward / 5 then shortest = math.min(step, shortest or step) end
    local lead = tally - (tallies[commonest] or 0)
    if lead > 0 or lead == 0 and step < commonest then commonest = step end
  end
  local step = shortest or commonest
  return step, step and tallies[step] / #steps or 0
end

--- Whether the times are dates, or numbers that can only be seconds since 1970.
---@param line onset.Timeline
---@return boolean
function grid.has_dates(line)
  return line.is_dated or line.values:min() >= 1e8 and line.values:max() < 1e10
end

--- Tells a clock change from a mistake: it repeats one hour of the night, once a year.
---@return fun(earlier: number, time: number, width: number): boolean, boolean # and whether it is a new one
local function clock_changes()
  local began, repeats = -math.huge, 0
  return function(earlier, time, width)
    local is_new = math.abs(time - began) > 300 * DAY
    if is_new then
      began, repeats = time, 0
    end
    repeats = repeats + earlier - time + width
    local is_one_hour = repeats <= HOUR and math.abs(time - began) < HOUR
    return is_one_hour and calendar.may_change_clocks(time), is_new
  end
end

---@param line onset.Timeline
---@param row integer
---@param step number from the row before
---@param width string
local function refuse_step(line, row, step, width)
  local now, before = line:describe(row), line:describe(row - 1)
  local remedy = "to count or add up rows in bins, set 'bin'"
  if step == 0 then errors.raise("onset.events: the time %s is repeated; %s", now, remedy) end
  if step < 0 then
    errors.raise("onset.events: the times are out of order: %s follows %s", now, before)
  end
  errors.raise(
    "onset.events: the times are irregular: %s follows %s, but the rows are %s apart; %s",
    now,
    before,
    width,
    remedy
  )
end

--- Each row's bin, from 0. A repeated hour gets bins of its own.
---@param self table
---@param line onset.Timeline
---@param times onset.Array
---@param width number
---@return onset.Array
local function place_rows(self, line, times, width)
  local bin_of, bin, is_clock_change = native.filled(#times, 0), 0, clock_changes()
  local may_change = line.is_dated and not line.offsets
  local earlier = times[1]
  for row = 2, #times do
    local time = times[row]
    local step = time - earlier
    local bins = (step / width + 0.5) // 1
    local is_regular = math.abs(step / width - bins) < 1e-4
    if is_regular and bins < 1 and may_change then
      local is_new
      is_regular, is_new = is_clock_change(earlier, time, width)
      bins = 1
      self.notes[#self.notes + 1] = is_new
          and ("The time %s comes twice, which is taken for a clock change."):format(line:text(row))
        or nil
    end
    if not is_regular or bins < 1 then
      refuse_step(
        line,
        row,
        step,
        self.is_dated and calendar.show_duration(width) or errors.show(width)
      )
    end
    bin, earlier = bin + bins, time
    if bin >= grid.MOST_BINS then
      errors.raise("onset.events: by %s there are over %d bins", line:describe(row), grid.MOST_BINS)
    end
    bin_of[row] = bin
  end
  return bin_of
end

--- Spreads the rows over their bins. The clock runs on evenly through a gap.
---@param self table
---@param bin_of onset.Array
---@param width number
local function fill_gaps(self, bin_of, width)
  local bins = math.floor(bin_of[#bin_of]) + 1
  if bins == #bin_of then return end
  local counts, times, next_bin = native.filled(bins, 0 / 0), native.filled(bins, 0), 1
  for row = 1, #bin_of do
    local bin = bin_of[row] + 1
    for empty = next_bin, bin - 1 do
      times[empty] = times[empty - 1] + width
    end
    counts[bin], times[bin], next_bin = self.counts[row], self.times[row], bin + 1
  end
  self.counts, self.times, self.bin_of = counts, times, bin_of
end

--- Months count as evenly spaced.
---@param times onset.Array
---@return onset.Array
local function month_numbers(times)
  local months = times:slice()
  for i = 1, #times do
    local date = os.date("!*t", math.floor(times[i]))
    months[i] = 12 * date.year + date.month - 1
  end
  return months
end

--- Sets the bins, and gives the number of each since the start of some cycle.
---@param self table
---@param line onset.Timeline
---@return onset.Array places, integer[]? period if the times imply one
local function lay_out(self, line)
  local width = grid.spacing(line.values)
  if not width then refuse_step(line, 2, line.values[2] - line.values[1], "") end
  ---@cast width number
  if not self.is_dated then
    fill_gaps(self, place_rows(self, line, line.values, width), width)
    return array.sequence(#self.counts, 0)
  end
  if width >= 28 * DAY - HOUR and width <= 31 * DAY + HOUR and width ~= 28 * DAY then
    local months = month_numbers(self.times)
    fill_gaps(self, place_rows(self, line, months, 1), 365.25 * DAY / 12)
    return array.sequence(#self.counts, months[1]), { 12 }
  end
  -- Long bins follow the local clock, and so one of them is an hour out.
  local follows_clock = line.offsets and grid.spacing(self.times) == width and width > HOUR
  follows_clock = follows_clock and (array.steps(line.values) % width):max() > 0
  local times = follows_clock and self.times or line.values
  local steps = array.steps(times)
  if steps:min() ~= width or steps:max() ~= width then
    fill_gaps(self, place_rows(self, line, times, width), width)
  end
  self.width = width
  local period = width == DAY and { 7 } or DAY % width == 0 and { DAY // width | 0, 7 } or nil
  return (self.times - calendar.A_MONDAY) / width // 1, period
end

---@param self table
local function require_two_cycles(self)
  local period, cells = self.period, 1.0
  for _, length in ipairs(period) do
    cells = cells * length
  end
  if #self.counts < 2 * cells then
    local shorter = #period > 1 and table.concat(period, ", ", 1, #period - 1)
    errors.raise(
      "onset.events: %d bins are fewer than two cycles of %.0f, so what is normal cannot be learnt%s",
      #self.counts,
      cells,
      shorter
          and #self.counts >= 2 * cells / period[#period]
          and ("; for a shorter cycle, set 'period' to %s"):format(shorter)
        or ""
    )
  end
  if cells > MOST_CELLS then
    errors.raise("onset.events: a cycle of %.0f bins is over the limit of %d", cells, MOST_CELLS)
  end
  self.cell_count = math.floor(cells)
end

---@param counts onset.Array at least two
---@param line onset.Timeline
---@param period? integer[]
---@return onset.events.Grid
function grid.of(counts, line, period)
  if #counts > grid.MOST_BINS then
    errors.raise("onset.events: %d bins are over the limit of %d", #counts, grid.MOST_BINS)
  end
  local self = {
    counts = counts,
    times = line.offsets and line.values + line.offsets or line.values,
    is_dated = grid.has_dates(line),
    notes = {},
  }
  local places, implied
  if line.labels then
    places, implied = lay_out(self, line)
  end
  self.period = period
    or implied
    or errors.raise(
      "onset.events: %s; set 'period' to the cycle lengths in bins, such as %s",
      self.width and ("bins of %s do not divide a day"):format(calendar.show_duration(self.width))
        or "there are no dates to find the cycles from",
      self.width == 7 * DAY and "52 for a year, or 1 for no cycle" or "48, 7"
    )
  require_two_cycles(self)
  self.cells = (places or array.sequence(#counts, 0)) % self.cell_count
  return self
end

return grid
