-- Reads times as exports write them: in fractions of a second, as 20240131, or a little late.
local array = require "onset.array"
local grid = require "onset.events.grid"
local timeline = require "onset.timeline"

local clock = {}

local MINUTE = 60

-- Readings stray by at most this share of their step, and so many seconds.
local STRAY_SHARE, MOST_STRAY = 0.05, 300

--- The same labels, over other values.
---@param line onset.Timeline
---@param values onset.Array
---@return onset.Timeline
local function with_values(line, values)
  local copy = {}
  for key, value in pairs(line) do
    copy[key] = value
  end
  copy.values = values
  return setmetatable(copy, getmetatable(line))
end

---@param line onset.Timeline
---@return onset.Timeline?
local function from_digits(line)
  local values, texts = line.values, {}
  if values:min() < 19000101 or values:max() > 21001231 or (values % 1):max() > 0 then
    return nil
  end
  for row = 1, #values do
    local digits = values[row]
    texts[row] = ("%04d-%02d-%02d"):format(digits // 10000, digits // 100 % 100, digits % 100)
  end
  local dated = timeline.of_dates(texts)
  if dated then dated.name = line.name end
  return dated
end

---@param line onset.Timeline
---@param is_binned boolean
---@return onset.Timeline?
local function from_fractions(line, is_binned)
  for _, unit in ipairs { 1e3, 1e6, 1e9 } do
    local seconds = with_values(line, line.values / unit)
    -- As seconds, steps of under one would lose digits and look irregular.
    local is_coarse = seconds.values:max() - seconds.values:min() >= #line.values - 1
    if grid.has_dates(seconds) and (is_binned or is_coarse) then return seconds end
  end
end

--- Puts readings on the whole minutes that they were due at, if all are close to them.
---@param line onset.Timeline
---@return onset.Timeline
local function on_schedule(line)
  local values, steps = line.values, array.steps(line.values)
  if (steps % MINUTE):max() == 0 then return line end
  local width = (steps:sorted()[#steps // 2 + 1] / MINUTE + 0.5) // 1 * MINUTE
  if width <= 0 then return line end
  local start = (values[1] / MINUTE + 0.5) // 1 * MINUTE
  local due = ((values - start) / width + 0.5) // 1 * width + start
  local strays = values - due
  local is_close = strays:max() - strays:min() <= math.min(STRAY_SHARE * width, MOST_STRAY)
  return is_close and with_values(line, due) or line
end

--- The times, with dates among them as seconds since 1970.
---@param line onset.Timeline
---@param is_binned boolean
---@return onset.Timeline
function clock.read(line, is_binned)
  if not line.labels or #line.values < 2 then return line end
  if not grid.has_dates(line) then
    line = from_digits(line) or from_fractions(line, is_binned) or line
  end
  return grid.has_dates(line) and on_schedule(line) or line
end

return clock
