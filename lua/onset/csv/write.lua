-- onset.write_csv: columns by name, a list of records, or the rows of a study.
local errors = require "onset.errors"
local files = require "onset.files"
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"
local read = require "onset.csv.read"

---@param value any
---@return string?
local function cell(value)
  if value == nil or value ~= value then return "NA" end
  if type(value) == "number" then return format.digits(value) end
  if type(value) == "boolean" then return tostring(value) end
  if type(value) ~= "string" then return nil end
  -- A spreadsheet would run text that starts like a formula.
  local text = value:find "^[=+@\t\r'-]" and "'" .. value or value
  if text:find '[",;\t\r\n]' or text:find "^ " or text:find " $" then
    return '"' .. text:gsub('"', '""') .. '"'
  end
  return text
end

---@param data table
---@return string[] names, integer row_count, fun(row: integer, name: string): any
local function layout(data)
  if getmetatable(data) and type(data.fields) == "function" then
    return data:fields(true), #data, function(row, name) return data[row][name] end
  end
  if type(data[1]) == "table" and #data[1] == 0 then
    local fields = {}
    for _, record in ipairs(data) do
      for name in pairs(options.argument("write_csv", "row", record, options.table)) do
        fields[name] = true
      end
    end
    return read.columns(fields), #data, function(row, name) return data[row][name] end
  end
  local names = read.columns(data)
  if #names == 0 then
    errors.raise "write_csv: expected columns by name, a list of records, or a study"
  end
  for _, name in ipairs(names) do
    local column = data[name]
    if type(column) ~= "table" and not native.is_array(column) then
      errors.raise(
        "write_csv: column '%s' must be a list or an array, got %s",
        name,
        errors.show(column)
      )
    end
    if #column ~= #data[names[1]] then
      errors.raise(
        "write_csv: column '%s' has %d rows, and '%s' has %d",
        name,
        #column,
        names[1],
        #data[names[1]]
      )
    end
  end
  return names, #data[names[1]], function(row, name) return data[name][row] end
end

---@param path string
---@param data table
return function(path, data)
  path = options.argument("write_csv", "path", path, options.path)
  local names, row_count, value_at = layout(options.argument("write_csv", "t", data, options.table))
  local lines, cells = {}, {}
  for row = 0, row_count do
    for j, name in ipairs(names) do
      cells[j] = cell(row == 0 and name or value_at(row, name))
        or errors.raise("write_csv: column '%s', row %d: expected a number or a string", name, row)
    end
    lines[row + 1] = table.concat(cells, ",") .. "\n"
  end
  files.write(path, table.concat(lines))
end
