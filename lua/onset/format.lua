-- Results as text.
local format = {}

--- A number to about four significant digits, and whole numbers in full.
---@param value any
---@return string
function format.value(value)
  if type(value) ~= "number" then return value == nil and "" or tostring(value) end
  if value ~= value then return "NaN" end
  if math.abs(value) < 1e15 and (value == math.floor(value) or math.abs(value) >= 1000) then
    return ("%.0f"):format(value)
  end
  return ("%.4g"):format(value)
end

--- The shortest digits that read back as the same number, with a point whatever the locale.
---@param number number
---@return string
function format.digits(number)
  if math.type(number) == "integer" then return tostring(number) end
  if math.abs(number) == math.huge then return number > 0 and "Inf" or "-Inf" end
  local text
  for precision = 15, 17 do
    text = ("%." .. precision .. "g"):format(number)
    if tonumber(text) == number then break end
  end
  return (text:gsub(",", "."))
end

--- A number with enough digits to show a difference as small as its spread.
---@param value number
---@param spread number
---@return string
function format.within(value, spread)
  local digits = math.ceil(math.log(math.abs(value) / spread, 10)) + 2
  return 4 < digits and digits < 18 and ("%%.%dg"):format(digits):format(value)
    or format.value(value)
end

--- Rows as `format.table` shows them, where the named fields vary by each row's `sd`.
---@param rows table[]
---@param fields string[]
---@param located string[]
---@return string
function format.estimates(rows, fields, located)
  local shown = {}
  for i, row in ipairs(rows) do
    shown[i] = setmetatable({}, { __index = row })
    for _, field in ipairs(located) do
      shown[i][field] = format.within(row[field], row.sd)
    end
  end
  return format.table(shown, fields)
end

---@param text string
---@return integer
local function width_of(text) return utf8.len(text) or #text end

--- Rows as aligned columns under their field names.
---@param rows table[]
---@param fields string[]
---@return string
function format.table(rows, fields)
  local lines = {}
  for _, field in ipairs(fields) do
    local cells, width = { field }, width_of(field)
    for i, row in ipairs(rows) do
      cells[i + 1] = format.value(row[field])
      width = math.max(width, width_of(cells[i + 1]))
    end
    for i, cell in ipairs(cells) do
      lines[i] = (lines[i] and lines[i] .. "  " or "") .. (" "):rep(width - width_of(cell)) .. cell
    end
  end
  return table.concat(lines, "\n")
end

--- A title over indented pairs of a label and a value. Those with no value are left out.
---@param title string
---@param entries { [1]: string, [2]: any }[]
---@return string
function format.record(title, entries)
  local lines = { title }
  for _, entry in ipairs(entries) do
    if entry[2] then lines[#lines + 1] = ("  %-10s %s"):format(entry[1], format.value(entry[2])) end
  end
  return table.concat(lines, "\n")
end

return format
