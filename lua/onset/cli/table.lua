-- A file as the commands see it: its time column, and the columns to analyse.
local array = require "onset.array"
local dates = require "onset.cli.dates"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local read = require "onset.csv.read"
local timeline = require "onset.timeline"

---@class onset.DataFile
---@field data table<string, any> every column, oldest row first
---@field names string[] the columns to analyse
---@field skipped string[] others that hold no numbers
---@field timeline? onset.Timeline

local TIME_WORDS = {}
for word in
  ("t time timestamp datetime date day week month quarter year epoch index step period ts ds"):gmatch "%a+"
do
  TIME_WORDS[word] = true
end

--- The column that a user means, in any letter case.
---@param name string
---@param all string[]
---@return string
local function resolve(name, all)
  local similar
  for _, candidate in ipairs(all) do
    if candidate == name then return name end
    similar = similar or candidate:lower() == name:lower():match "^%s*(.-)%s*$" and candidate
  end
  return similar
    or errors.raise(
      "there is no column '%s' (did you mean '%s'?)",
      name,
      options.nearest(name, all)
    )
end

---@param values onset.Array
---@return number least, number most of the steps from row to row
local function steps_of(values)
  local steps = array.steps(values)
  return steps:min(), steps:max()
end

--- A column of dates; else a numeric one that runs one way and is named like a time, or is the first and
--- rises evenly.
---@param data table<string, any>
---@param names string[]
---@param has_others boolean whether any column would be left to analyse
---@return string?
local function find_time(data, names, has_others)
  for _, name in ipairs(names) do
    if dates.is_written(data[name][1]) or timeline.of_dates { data[name][1] } then return name end
  end
  for j, name in ipairs(has_others and names or {}) do
    local column, is_named = data[name], false
    for word in name:lower():gmatch "%a+" do
      is_named = is_named
        or TIME_WORDS[word]
        or TIME_WORDS[word:sub(1, -2)] and word:sub(-1) == "s"
        or false
    end
    if native.is_array(column) and #column > 1 and (is_named or j == 1) then
      local least, most = steps_of(column)
      local is_even = least * most > 0 and most - least <= 1e-6 * math.abs(most)
      if is_named and (least > 0 or most < 0 or j == 1) or is_even then return name end
    end
  end
end

---@param column any
---@param name string
---@param count integer
---@return onset.Timeline
local function read_times(column, name, count)
  if
    not native.is_array(column)
    and type(column[1]) == "string"
    and timeline.of_dates { column[1] }
  then
    local line, row = timeline.of_dates(column)
    return line
      or errors.raise("column '%s', row %d: %s is not a date", name, row, errors.show(column[row]))
  end
  return timeline.of(column, count, ("column '%s'"):format(name))
end

---@param column any
---@return any
local function reversed(column)
  local copy = native.is_array(column) and column:slice() or {}
  for i = 1, #column do
    copy[i] = column[#column + 1 - i]
  end
  return copy
end

--- Reads the time column, and turns a file with its newest row first the other way up.
---@param data table<string, any>
---@param name string
---@param order? "dmy"|"mdy"
---@return onset.Timeline
local function put_in_order(data, name, order)
  if dates.is_written(data[name][1]) then data[name] = dates.to_iso(data[name], name, order) end
  local line = read_times(data[name], name, #data[name])
  if #line.values > 1 and line.values[1] > line.values[#line.values] then
    local steps = array.steps(line.values)
    if steps:sorted()[(9 * #steps + 9) // 10] <= 0 then
      for key, column in pairs(data) do
        data[key] = reversed(column)
      end
      line = read_times(data[name], name, #data[name])
    end
  end
  line.name = name
  return line
end

---@param flags table<string, any> from the command line
---@param takes_text? boolean whether a column of words can be analysed
---@return onset.DataFile
return function(flags, takes_text)
  local data = read.file(flags.file == "-" and "/dev/stdin" or flags.file, {
    missing = #flags.missing > 0 and flags.missing or nil,
    delimiter = (flags.delimiter == "tab" or flags.delimiter == "\\t") and "\t" or flags.delimiter,
    decimal = flags.decimal,
    skip = flags.skip,
    encoding = flags.encoding,
  })
  local all, left_out, candidates = read.columns(data), {}, {}
  if #data[all[1]] == 0 then errors.raise("%s has no rows of data", flags.file) end
  local wanted = {}
  for i, name in ipairs(flags.column) do
    wanted[i] = resolve(name, all)
    wanted[wanted[i]] = true
  end
  for _, name in ipairs(flags.exclude) do
    left_out[resolve(name, all)] = true
  end
  for _, name in ipairs(all) do
    if not wanted[name] and not left_out[name] then candidates[#candidates + 1] = name end
  end
  local time = flags.time and resolve(flags.time, all)
    or find_time(data, candidates, #wanted + #candidates > 1)
  local file = {
    data = data,
    names = {},
    skipped = {},
    timeline = time and put_in_order(data, time, flags.dates),
  }
  for _, name in ipairs(#wanted > 0 and wanted or all) do
    local is_usable = takes_text or native.is_array(data[name])
    if wanted[name] and not is_usable then
      errors.raise("column '%s' holds text, not numbers", name)
    end
    if not left_out[name] and name ~= time then
      table.insert(is_usable and file.names or file.skipped, name)
    end
  end
  return file
end
