-- A file of symbols: FASTA, one symbol a line, or the columns of a table.
local errors = require "onset.errors"
local files = require "onset.files"
local native = require "onset.native"
local read_table = require "onset.cli.table"

local MISSING = { "NA", "N/A", "#N/A", "NaN", "null" }
local SAMPLE = 65536

---@param path string
---@param flags table
---@return string # UTF-8, with line feeds
local function read_text(path, flags)
  local bytes, message = files.read(path)
  if not bytes then return errors.raise("%s", message) end
  local encoding = flags.encoding or "UTF-8"
  local text, is_complete = native.decode(bytes, encoding)
  if not text then return errors.raise("the encoding %s is not known", errors.show(encoding)) end
  if not is_complete or text:find("\0", 1, true) then
    errors.raise("%s is not %s text; set --encoding", flags.file, encoding)
  end
  if text:find("\r", 1, true) then text = text:gsub("\r\n?", "\n") end
  local start = text:find "^\u{feff}" and 4 or 1
  for _ = 1, math.min(flags.skip or 0, #text) do
    start = text:match("^[^\n]*\n?()", start)
  end
  return text:sub(start)
end

--- Each record is a sequence, in capitals. Gaps part it: "-", ".", and N in DNA or RNA.
---@param text string
---@param flags table
---@return onset.Sequence
local function read_fasta(text, flags)
  local lines = {}
  for line in text:gmatch "%S[^\n]*" do
    lines[#lines + 1] = line:find "^>" and "-" or not line:find "^;" and line or nil
  end
  local letters, sequences = table.concat(lines):gsub("[ \t]", ""):upper(), {}
  local gaps = letters:find "^[ACGTUNRYKMSWBDHV.-]*$" and "N%.%-" or "%.%-"
  for _, marker in ipairs(flags.missing) do
    if #marker ~= 1 then errors.raise "in FASTA, --missing takes one letter at a time" end
    gaps = gaps .. marker:upper():gsub("%W", "%%%0")
  end
  for stretch in letters:gmatch("[^" .. gaps .. "]+") do
    sequences[#sequences + 1] = stretch
  end
  return { sequences = sequences }
end

--- Whole numbers become integers, if all the symbols are such. An empty line is a gap.
---@param text string
---@param flags table
---@return any[]
local function read_lines(text, flags)
  local symbols, meanings, are_whole = {}, { [""] = 0 / 0 }, true
  for _, markers in ipairs { MISSING, flags.missing } do
    for _, marker in ipairs(markers) do
      meanings[marker] = 0 / 0
    end
  end
  for line in text:gmatch "([^\n]*)\n?" do
    if not meanings[line] then
      local word = line:match "^%s*(.*%S)" or ""
      word = word:match '^"(.*)"$' or word
      meanings[line] = meanings[word] or word
    end
    symbols[#symbols + 1] = meanings[line]
  end
  -- A first line that never comes again is a header, if the other symbols do repeat.
  local counts, kinds = {}, 0
  for _, symbol in ipairs(symbols) do
    if symbol == symbol then
      kinds, counts[symbol] = kinds + (counts[symbol] and 0 or 1), (counts[symbol] or 0) + 1
    end
  end
  local first = symbols[1]
  if
    flags.format ~= "lines"
    and counts[first] == 1
    and not tonumber(first)
    and 2 * kinds <= #symbols
  then
    symbols.header, counts[first] = table.remove(symbols, 1), nil
  end
  local integers = {}
  for symbol in pairs(counts) do
    integers[symbol] = math.tointeger(tonumber(symbol))
    are_whole = are_whole and integers[symbol] ~= nil
    if tonumber(symbol) and symbol:find "%.%d*[1-9]" and flags.format ~= "lines" then
      errors.raise("%s is not a whole number; to take it as a symbol, set --format lines", symbol)
    end
  end
  for i = 1, are_whole and #symbols or 0 do
    symbols[i] = integers[symbols[i]] or symbols[i]
  end
  return symbols
end

---@param text string
---@param flags table
---@return "fasta"|"csv"|"lines"|"text"
local function guess_format(text, flags)
  if text:find "^%s*>" then return "fasta" end
  local names_columns = #flags.column + #flags.exclude > 0 or flags.time or flags.delimiter
  if names_columns or text:sub(1, SAMPLE):find "[^,;\t\n][,;\t]+[^,;\t\n]" then return "csv" end
  return text:find "^%s*%S+%s*$" and "text" or "lines"
end

--- Standard input can be read only once, so the table's reader is given a copy.
---@param text string
---@param flags table
---@return onset.DataFile
local function read_columns(text, flags)
  if flags.file ~= "-" and not flags.file:find "^/dev/" then return read_table(flags, true) end
  local copy <close> = setmetatable(
    { path = os.tmpname() },
    { __close = function(file) os.remove(file.path) end }
  )
  files.write(copy.path, ("\n"):rep(flags.skip or 0) .. text)
  local ok, file = errors.try(
    read_table,
    setmetatable({ file = copy.path, encoding = "UTF-8" }, { __index = flags }),
    true
  )
  return ok and file
    or error((file:gsub(copy.path:gsub("%p", "%%%0"), (flags.file:gsub("%%", "%%%%")))), 0)
end

---@param flags table<string, any> from the command line
---@return onset.DataFile
return function(flags)
  local text = read_text(flags.file == "-" and "/dev/stdin" or flags.file, flags)
  if not text:find "%S" then errors.raise("%s has no symbols", flags.file) end
  local format = flags.format or guess_format(text, flags)
  if format == "csv" then return read_columns(text, flags) end
  local sequence = format == "fasta" and read_fasta(text, flags)
    or format == "text" and (text:gsub("\n", ""))
    or read_lines(text, flags)
  local name = format == "lines" and sequence.header or "sequence"
  return { data = { [name] = sequence }, names = { name }, skipped = {} }
end
