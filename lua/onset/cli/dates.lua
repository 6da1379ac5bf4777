-- Dates as spreadsheets and people write them, put into ISO 8601.
local errors = require "onset.errors"

local dates = {}

local MONTHS = {}
for number, name in ipairs {
  "january",
  "february",
  "march",
  "april",
  "may",
  "june",
  "july",
  "august",
  "september",
  "october",
  "november",
  "december",
} do
  for length = 3, #name do
    MONTHS[name:sub(1, length)] = number
  end
end

---@class onset.WrittenDate
---@field year string
---@field first integer the day, if the order is known
---@field second integer
---@field is_ordered boolean
---@field clock string

---@param text any
---@return onset.WrittenDate?
local function split(text)
  text = type(text) == "string" and text:lower() or ""
  local first, mark, second, year, clock = text:match "^(%d%d?)([-/.])(%d%d?)%2(%d%d+)[ ,t]*(.*)$"
  if first then
    return {
      year = year,
      first = first + 0,
      second = second + 0,
      is_ordered = mark == ".",
      clock = clock,
    }
  end
  local day, month
  day, month, year, clock = text:match "^(%d%d?)[-. ]+(%a+)[-., ]+(%d%d+)[ ,]*(.*)$"
  if not day then
    month, day, year, clock = text:match "^(%a+)[-. ]+(%d%d?)[-, ]+(%d%d+)[ ,]*(.*)$"
  end
  if not day then
    day, clock, month, year = 1, "", text:match "^(%a+)[-. ]+(%d%d%d%d)$"
  end
  return MONTHS[month]
      and { year = year, first = day + 0, second = MONTHS[month], is_ordered = true, clock = clock }
    or nil
end

--- Whether a cell is such a date.
---@param text any
---@return boolean
function dates.is_written(text) return split(text) ~= nil end

---@param clock string
---@return string
local function in_24_hours(clock)
  local hour, rest, half = clock:match "^(%d%d?)(:[%d:.]+) *([ap])%.?m%.?$"
  return hour and (hour % 12 + (half == "p" and 12 or 0)) .. rest or clock
end

---@param written onset.WrittenDate[]
---@param column any[]
---@param name string
---@return "dmy"|"mdy"
local function find_order(written, column, name)
  local doubtful
  for row, date in ipairs(written) do
    if date.first > 12 or date.second > 12 then return date.first > 12 and "dmy" or "mdy" end
    doubtful = doubtful or (not date.is_ordered and date.first ~= date.second and column[row])
  end
  return doubtful
      and errors.raise(
        "column '%s': %s may have the day or the month first; give --dates dmy or --dates mdy",
        name,
        errors.show(doubtful)
      )
    or "dmy"
end

--- A year of two digits is from 1969 to 2068, as in POSIX.
---@param column any[]
---@param name string
---@param order? "dmy"|"mdy" by default, whichever the whole column allows
---@return string[]
function dates.to_iso(column, name, order)
  local written, texts = {}, {}
  for row, text in ipairs(column) do
    written[row] = split(text)
      or errors.raise("column '%s', row %d: %s is not a date", name, row, errors.show(text))
  end
  order = order or find_order(written, column, name)
  for row, date in ipairs(written) do
    local day, month = date.first, date.second
    if order == "mdy" and not date.is_ordered then
      day, month = month, day
    end
    local century = #date.year > 2 and "" or date.year < "69" and "20" or "19"
    texts[row] = ("%s%s-%02d-%02d %s"):format(
      century,
      date.year,
      month,
      day,
      in_24_hours(date.clock)
    )
  end
  return texts
end

return dates
