-- The times of a series' positions: numbers, dates, or the positions themselves.
local array = require "onset.array"
local calendar = require "onset.calendar"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

---@class onset.Timeline
---@field values onset.Array numbers as given; for dates, seconds since 1970, in UTC if there is a zone
---@field offsets? onset.Array for dates with a zone: what to add for the local clock
---@field is_dated boolean
---@field labels? any[]|onset.Array as given
---@field name? string
local Timeline = {}
Timeline.__index = Timeline

local timeline = {}

timeline.check = options.such_that(
  "a series of numbers or dates",
  function(value) return type(value) == "table" or native.is_array(value) end
)

--- A number, or ISO 8601 for a date. Nil where no times were given.
---@param position integer
---@return (number|string)?
function Timeline:label(position)
  local label = self.labels and self.labels[position]
  if type(label) == "number" then return math.tointeger(label) or label end
  return self.is_dated and calendar.tidy(label --[[@as string]]) or label
end

---@param position integer
---@return string?
function Timeline:text(position)
  local label = self:label(position)
  return math.type(label) == "float" and ("%.15g"):format(label) or label and tostring(label)
end

--- As a result prints it.
---@param position integer
---@return string
function Timeline:describe(position)
  return self.labels and ("%s (row %d)"):format(self:text(position), position) or tostring(position)
end

--- As JSON holds it.
---@param position integer
---@return { row: integer, time?: string }
function Timeline:locate(position) return { row = position, time = self:text(position) } end

--- Refuses times that go back, other than by the hour that a clock change repeats.
function Timeline:require_order()
  local values, slack = self.values, self.is_dated and not self.offsets and 3600 or 0
  if #values < 2 or array.steps(values):min() >= -slack then return end
  for row = 2, #values do
    if values[row] < values[row - 1] - slack then
      errors.raise(
        "the times are out of order: %s follows %s",
        self:describe(row),
        self:describe(row - 1)
      )
    end
  end
end

--- Gives a panel this as its x axis.
---@param panel onset.plot.Panel
---@return onset.plot.Panel
function Timeline:axis(panel)
  local first, last = self.values:min(), self.values:max()
  local margin = last > first and (last - first) / #self.values or 1
  panel.x_range, panel.is_dated = { first - margin, last + margin }, self.is_dated
  panel.xlabel = self.labels and (self.name or "time") or "position"
  return panel
end

--- The times of some text, or the first position that is no date.
---@param texts any[]
---@return onset.Timeline?, integer?
function timeline.of_dates(texts)
  local parse, values, offsets = calendar.parser(), native.filled(#texts, 0), nil
  for i = 1, #texts do
    local seconds, offset = parse(type(texts[i]) == "string" and texts[i] or "")
    if not seconds then return nil, i end
    values[i] = seconds - (offset or 0)
    if offset then
      offsets = offsets or native.filled(#texts, 0)
      offsets[i] = offset
    end
  end
  local line = { values = values, offsets = offsets, is_dated = true, labels = texts }
  return (setmetatable(line, Timeline))
end

--- Dates whose labels are written when they are asked for.
---@param values onset.Array seconds since 1970
---@param offsets? onset.Array of the zone
---@return onset.Timeline
function timeline.of_seconds(values, offsets)
  local function label(_, position)
    local seconds, offset = tonumber(values[position]), offsets and tonumber(offsets[position])
    local minutes = offset and math.abs(offset) // 60
    local zone = offset
      and ("%s%02d:%02d"):format(offset < 0 and "-" or "+", minutes // 60, minutes % 60)
    return seconds and calendar.show(seconds + (offset or 0)) .. (zone or "")
  end
  local labels = setmetatable({}, { __index = label, __len = function() return #values end })
  return setmetatable(
    { values = values, offsets = offsets, is_dated = true, labels = labels },
    Timeline
  )
end

--- Text that is not dates serves as labels for evenly spaced positions.
---@param time any a series of numbers, a list of strings, a timeline, or nil
---@param count integer of observations
---@param owner string
---@return onset.Timeline
function timeline.of(time, count, owner)
  local length = getmetatable(time) == Timeline and #time.values or time and #time or count
  if length ~= count then
    errors.raise("%s: 'time' has %d values, for %d observations", owner, length, count)
  end
  if getmetatable(time) == Timeline then return time end
  local is_text = time and type(time[1]) == "string"
  local dated = is_text and timeline.of_dates(time)
  if dated then return dated end
  local values = (is_text or not time) and array.sequence(count)
    or array.from(time, 0, owner .. ": 'time'")
  for i = 1, (0 * values):count_missing() > 0 and count or 0 do
    if 0 * values[i] ~= 0 then errors.raise("%s: the time of row %d is missing", owner, i) end
  end
  return setmetatable({ values = values, is_dated = false, labels = time }, Timeline)
end

return timeline
