-- Dates and times in ISO 8601, as seconds since 1970.
local calendar = {}

calendar.DAY_NAMES =
  { "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday" }

--- The start of 5 January 1970.
calendar.A_MONDAY = 4 * 86400

local UNITS = {
  { seconds = 604800, symbol = "w", names = " w week weeks " },
  { seconds = 86400, symbol = "d", names = " d day days " },
  { seconds = 3600, symbol = "h", names = " h hr hrs hour hours " },
  { seconds = 60, symbol = "min", names = " m min mins minute minutes " },
  { seconds = 1, symbol = "s", names = " s sec secs second seconds " },
}

local MONTH_LENGTHS = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 }

--- With years that start in March, leap days come last.
---@param year integer
---@param month integer
---@param day integer
---@return integer
local function days_since_1970(year, month, day)
  year = month <= 2 and year - 1 or year
  return 365 * year
    + year // 4
    - year // 100
    + year // 400
    + (153 * ((month + 9) % 12) + 2) // 5
    + day
    - 719469
end

---@param text string such as "2024-03-31", or "2024-03"
---@return integer? seconds
local function parse_date(text)
  local year, month, day = text:match "^(%d%d%d%d)[-/](%d%d?)[-/]?(%d?%d?)$"
  year, month, day = tonumber(year), tonumber(month), tonumber(day) or 1
  if not (year and month and day >= 1 and day <= (MONTH_LENGTHS[month] or 0)) then return nil end
  local days = days_since_1970(year, month, day)
  if month == 2 and days == days_since_1970(year, 3, 1) then return nil end
  return 86400 * days
end

---@param text string such as "02:30", or "02:30:15.5+01:00"
---@return number? seconds since midnight on the local clock
---@return string? shown in full
---@return integer? offset of the zone, in seconds
local function parse_clock(text)
  local hour, minute, second, zone = text:match "^(%d%d?):(%d%d):?([%d.]*) ?([-+Zz]?[%d:]*)$"
  local seconds = second == "" and 0 or tonumber(second)
  if not (hour and seconds and tonumber(hour) <= 24 and tonumber(minute) < 60 and seconds < 61) then
    return nil
  end
  local sign, hours, minutes = zone:match "^([-+])(%d%d):?(%d?%d?)$"
  local offset = sign
      and (sign == "-" and -60 or 60) * (60 * tonumber(hours) + (tonumber(minutes) or 0))
    or zone:upper() == "Z" and 0
    or nil
  if zone ~= "" and not offset then return nil end
  local shown = ("T%02d:%s:%s%s"):format(
    hour,
    minute,
    second == "" and "00" or second,
    sign and ("%s%s:%02d"):format(sign, hours, tonumber(minutes) or 0) or zone:upper()
  )
  return 3600 * tonumber(hour) + 60 * tonumber(minute) + seconds, shown, offset
end

--- A parser for one column, in which dates and times of day come up again and again.
---@return fun(text: string): number?, integer? # seconds on the local clock, and the zone's offset if it is given
function calendar.parser()
  local dates, clocks, offsets = {}, { [""] = 0 }, {}
  return function(text)
    local date, clock = text:match "^([^Tt ]+)[Tt ]?(.*)$"
    if not date then return nil end
    dates[date] = dates[date] or parse_date(date)
    if not clocks[clock] then
      local seconds, _, offset = parse_clock(clock)
      clocks[clock], offsets[clock] = seconds, offset
    end
    return dates[date] and clocks[clock] and dates[date] + clocks[clock], offsets[clock]
  end
end

--- Text that the parser took, in strict ISO 8601.
---@param text string
---@return string
function calendar.tidy(text)
  local year, month, day, clock = text:match "^(%d+)[-/](%d+)[-/]?(%d*)[Tt ]?(.*)$"
  return ("%s-%02d%s%s"):format(
    year,
    month,
    day ~= "" and ("-%02d"):format(day) or "",
    select(2, parse_clock(clock)) or ""
  )
end

---@param seconds number
---@return string # with no zone
function calendar.show(seconds)
  return os.date("!%Y-%m-%dT%H:%M:%S", math.floor(seconds)) --[[@as string]]
end

--- Clocks change on a weekend night, in spring or autumn.
---@param seconds number on the local clock
---@return boolean
function calendar.may_change_clocks(seconds)
  local date = os.date("!*t", math.floor(seconds) + 3600)
  local is_season = date.month >= 2 and date.month <= 4 or date.month >= 9 and date.month <= 11
  return is_season and date.hour <= 4 and (date.wday == 1 or date.wday >= 6)
end

---@param text string such as "30m", or "1.5 hours"
---@return number? seconds
function calendar.duration(text)
  local number, name = text:lower():match "^%s*([%d.]+)%s*(%a+)%s*$"
  for _, unit in ipairs(tonumber(number) and UNITS or {}) do
    if unit.names:find(" " .. name .. " ", 1, true) then return tonumber(number) * unit.seconds end
  end
end

---@param seconds number
---@return string # in the largest unit that divides it
function calendar.show_duration(seconds)
  for _, unit in ipairs(UNITS) do
    if seconds % unit.seconds == 0 then
      return ("%.0f %s"):format(seconds / unit.seconds, unit.symbol)
    end
  end
  return ("%g s"):format(seconds)
end

return calendar
