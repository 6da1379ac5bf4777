-- onset.read_csv: a table of delimited text, as columns by name.
local errors = require "onset.errors"
local files = require "onset.files"
local native = require "onset.native"
local options = require "onset.options"

local read = {}

---@class onset.CsvOptions
---@field missing? string|number|(string|number)[] more cells that mean a missing value
---@field delimiter? string by default the comma, semicolon or tab that the first row has most of
---@field decimal? "."|","
---@field skip? integer lines before the header
---@field encoding? string as iconv names it; UTF-8 by default

local marker = options.either(options.string, options.number)
local CHECKS = {
  missing = options.either(marker, options.list(marker)),
  delimiter = options.such_that(
    "one character",
    function(value) return type(value) == "string" and value:find '^[^"\r\n\0\128-\255]$' end
  ),
  decimal = options.choice(".", ","),
  skip = options.integer(0, 1e9),
  encoding = options.string,
}

local MISSING = { "NA", "N/A", "#N/A", "NaN", "null" }
local BYTE_ORDER_MARK = "\u{feff}"

--- The order of the columns of each table that was read.
local orders = setmetatable({}, { __mode = "k" })

---@param path string
---@param chosen onset.CsvOptions
---@return string
local function read_text(path, chosen)
  local bytes, message = files.read(path)
  if not bytes then return errors.raise("read_csv: %s", message) end
  local encoding = chosen.encoding or "UTF-8"
  local text, is_complete = native.decode(bytes, encoding)
  if not text then
    return errors.raise("read_csv: 'encoding' %s is not known", errors.show(encoding))
  end
  local nul = text:find("\0", 1, true)
  if nul or not is_complete then
    local line = 1 + select(2, text:sub(1, nul):gsub("\n", ""))
    errors.raise("read_csv: %s, line %d: this is not %s text; set 'encoding'", path, line, encoding)
  end
  local start = text:sub(1, #BYTE_ORDER_MARK) == BYTE_ORDER_MARK and #BYTE_ORDER_MARK + 1 or 1
  for _ = 1, chosen.skip or 0 do
    if start > #text then break end
    start = text:match("^[^\r\n]*\r?\n?()", start)
  end
  return start > 1 and text:sub(start) or text
end

---@param text string
---@param decimal string?
---@return string
local function find_delimiter(text, decimal)
  local header = (text:match "[^%s][^\r\n]*" or ""):gsub('"[^"]*"', "")
  local best, most = decimal == "," and ";" or ",", 0
  for _, delimiter in ipairs { "\t", ";", decimal ~= "," and "," or nil } do
    local count = select(2, header:gsub(delimiter, ""))
    if count > most then
      best, most = delimiter, count
    end
  end
  return best
end

--- The text without a last line whose first cell is "Total", unless other lines start so too.
---@param text string
---@return string
local function without_totals(text)
  local tail = text:sub(-4096):lower()
  local start = tail:match '[\r\n]()[ ",;\t]*totals?[ ":]*[,;\t][^\r\n]*[%s,;]*$'
  if not start or tail:sub(1, start - 1):find '[\r\n][ ",;\t]*total' then return text end
  return text:sub(1, #text - #tail + start - 1)
end

--- A number such as 1.120, if every point in the text could be a thousands separator.
---@param text string
---@return string?
local function ambiguous_number(text)
  local found
  for number, fraction in text:gmatch '[;\r\n"][-+ ]*(%d+%.(%d+))%f[;\r\n"\0]' do
    if #fraction ~= 3 or not number:find "^[1-9]%d?%d?%." then return nil end
    found = found or number
  end
  return found
end

--- Whether a column is text. One that is mostly numbers, or looks it, must be all numbers.
---@param column onset.native.Column
---@param where fun(line: integer): string
---@return boolean is_text, boolean has_numbers
local function classify(column, where)
  if not column.first_line then return false, true end
  local first, count, numerals = math.huge, 0, 0
  for row, text in pairs(column.texts) do
    if row > 0 then
      first, count = math.min(first, row), count + 1
      numerals = numerals
        + (text:find "^[-+]?%d*[.,][%d.,]+$" and not text:find "^%d+%.%d+%.%d+" and 1 or 0)
    end
  end
  local numbers = #column.numbers - column.numbers:count_missing()
  if numbers + numerals >= count - numerals then
    local text = column.texts[first]
    local remedy = text:find "^[-+]?%d*[.,][%d.,]+$"
        and "set 'decimal', and remove any thousands separators"
      or "if it marks a gap, list it in 'missing'; if it is the header, set 'skip'"
    errors.raise("%s: %s is not a number; %s", where(column.first_line), errors.show(text), remedy)
  end
  return true, numbers > 0
end

---@param column onset.native.Column
---@return (string|number)[]
local function texts_of(column)
  local list = {}
  for row = 1, #column.numbers do
    local text = column.texts[row]
    -- write_csv puts a quote mark before what a spreadsheet would take for a formula.
    list[row] = text and (text:match "^'([=+@\t\r'-].*)" or text) or 0 / 0
  end
  return list
end

--- A numeric column is an array, and any other a list of strings. A missing cell is NaN in both.
---@param path string
---@param given? onset.CsvOptions
---@return table<string, onset.Array|(string|number)[]>
function read.file(path, given)
  path = options.argument("read_csv", "path", path, options.path)
  local chosen = options.read("read_csv", given, CHECKS)
  local text = without_totals(read_text(path, chosen))
  local delimiter, markers =
    chosen.delimiter or find_delimiter(text, chosen.decimal), table.concat(MISSING, "\0")
  for _, cell in ipairs(type(chosen.missing) == "table" and chosen.missing or { chosen.missing }) do
    markers = markers .. "\0" .. cell
  end
  -- Where semicolons part the cells, the comma is often the decimal mark.
  local ambiguous = delimiter == ";" and not chosen.decimal and ambiguous_number(text)
  if ambiguous then
    errors.raise(
      "read_csv: %s: the point in %s may mark thousands; if not, set decimal = '.'",
      path,
      ambiguous
    )
  end
  local lines_before = chosen.skip or 0
  local function where(line) return ("read_csv: %s, line %d"):format(path, line + lines_before) end
  local function parse(as_text)
    local columns, failure =
      native.parse_csv(text, delimiter, chosen.decimal or ".", markers .. "\0", as_text)
    if columns then return columns end
    return errors.raise(
      "%s: %s; check 'delimiter', 'decimal' and 'skip'",
      where(failure.position),
      failure.reason
    )
  end

  local columns = parse ""
  if #columns == 0 then errors.raise("read_csv: %s is empty", path) end
  local names, has_name = {}, false
  for j, column in ipairs(columns) do
    local header = column.texts[0]
      and (column.texts[0]:match "^'([=+@\t\r'-].*)" or column.texts[0])
    names[j], has_name =
      header or ("column" .. j),
      has_name or (header and not header:find "^[-+.,%d][-+.,:/ %deETZ]*$")
  end
  if not has_name then
    errors.raise("%s: the first row holds data, not column names; add a header", where(1))
  end

  local kinds, needs_second_pass = {}, false
  for j, column in ipairs(columns) do
    local is_text, has_numbers = classify(
      column,
      function(line) return ("%s, column '%s'"):format(where(line), names[j]) end
    )
    kinds[j], needs_second_pass =
      is_text and "1" or "0", needs_second_pass or (is_text and has_numbers)
  end
  local data, order = {}, {}
  for j, column in ipairs(needs_second_pass and parse(table.concat(kinds)) or columns) do
    local is_empty = not column.texts[0]
      and kinds[j] == "0"
      and column.numbers:count_missing() == #column.numbers
    if data[names[j]] then errors.raise("%s: two columns are named '%s'", where(1), names[j]) end
    if not is_empty then
      data[names[j]], order[#order + 1] =
        kinds[j] == "1" and texts_of(column) or column.numbers, names[j]
    end
  end
  orders[data] = order
  return data
end

--- The names of a table's columns: in the file's order, and then any others in alphabetical order.
---@param data table<string, any>
---@return string[]
function read.columns(data)
  local names, listed, others = {}, {}, {}
  for _, name in ipairs(orders[options.argument("onset.columns", "t", data, options.table)] or {}) do
    names[#names + 1], listed[name] = data[name] and name, true
  end
  for name in pairs(data) do
    if type(name) == "string" and not listed[name] then others[#others + 1] = name end
  end
  table.sort(others)
  return table.move(others, 1, #others, #names + 1, names)
end

return read
