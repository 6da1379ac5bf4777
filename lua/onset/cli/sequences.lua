-- A file of symbols: FASTA, one symbol a line, or the columns of a table.
local errors = require "onset.errors"
local files = require "onset.files"
local native = require "onset.native"
local read_table = require "onset.cli.table"

local MISSING = { "NA", "N/A", "#N/A", "NaN", "null" }
local SAMPLE, SHORTEST_WRAP = 65536, 50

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

--- The parts of a text between its gaps.
---@param letters string
---@param gaps string the inside of a character class
---@param markers string[] more of them
---@return table
local function split(letters, gaps, markers)
  for _, marker in ipairs(markers) do
    if #marker ~= 1 then
      errors.raise "in FASTA and text, --missing takes one ASCII character at a time"
    end
    gaps = gaps .. marker:gsub("%W", "%%%0")
  end
  local sequences = {}
  for stretch in letters:gmatch("[^" .. gaps .. "]+") do
    sequences[#sequences + 1] = stretch
  end
  return { sequences = sequences }
end

--- Each record is a sequence, in capitals. An uncertain base is a gap: as a state, even one would
--- raise the penalty of every context.
---@param text string
---@param flags table
---@return table
local function read_fasta(text, flags)
  local lines = {}
  for line in text:gmatch "%S[^\n]*" do
    lines[#lines + 1] = line:find "^>" and "-" or not line:find "^;" and line or nil
  end
  local letters, markers = table.concat(lines):gsub("[ \t]", ""):upper(), {}
  local others = letters:gsub("[ACGTUNX*.-]+", "")
  local is_nucleic = others:find "^[RYKMSWBDHV]*$" and 4 * #others <= #letters
  for i, marker in ipairs(flags.missing) do
    markers[i] = marker:upper()
  end
  return split(letters, is_nucleic and "NRYKMSWBDHVX*.%-" or "X*.%-", markers)
end

--- Whole numbers become integers, if all the symbols are such. An empty line is a gap.
---@param text string
---@param flags table
---@param may_have_header boolean
---@return any[]
local function read_lines(text, flags, may_have_header)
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
  if may_have_header and counts[first] == 1 and not tonumber(first) and 2 * kinds <= #symbols then
    symbols.header, counts[first] = table.remove(symbols, 1), nil
  end
  local integers, spellings = {}, {}
  for symbol in pairs(counts) do
    local integer, spelling = math.tointeger(tonumber(symbol)), symbol:gsub("%.0*$", "")
    -- Codes such as 01 and 1e2 are names, and must not merge with 1 and 100.
    are_whole = are_whole and integer ~= nil and (spellings[integer] or spelling) == spelling
    if integer then
      integers[symbol], spellings[integer] = integer, spelling
    end
    if tonumber(symbol) and symbol:find "%.%d*[1-9]" and not flags.format then
      errors.raise(
        "%s is not a whole number; to take it as a symbol, set --format lines or words",
        symbol
      )
    end
  end
  for i = 1, are_whole and #symbols or 0 do
    symbols[i] = integers[symbols[i]] or symbols[i]
  end
  return symbols
end

---@param flags table
---@return boolean
local function names_columns(flags)
  return #flags.column + #flags.exclude > 0 or (flags.time or flags.delimiter) ~= nil
end

--- Whether the text is one word, perhaps cut into long lines of one width that all differ.
---@param text string
---@return boolean
local function is_one_word(text)
  if text:find "^%s*%S+%s*$" then return true end
  local width, seen, has_ended = #text:match "[^\n]+", {}, false
  for line in text:sub(1, SAMPLE):gmatch "[^\n]+" do
    if has_ended or seen[line] or #line > width or line:find "%s" then return false end
    seen[line], has_ended = true, #line < width
  end
  return width >= SHORTEST_WRAP
end

---@param text string
---@param flags table
---@return "fasta"|"csv"|"lines"|"words"|"text"
local function guess_format(text, flags)
  if text:find "^%s*>" or text:find "^;" and text:find "\n>" then return "fasta" end
  if names_columns(flags) or text:sub(1, SAMPLE):find "[^,;\t\n][,;\t]+[^,;\t\n]" then
    return "csv"
  end
  if is_one_word(text) then return "text" end
  return text:find("\n%s*%S", (text:find "%S")) and "lines" or "words"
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

---@param column any
---@return boolean
local function has_fractions(column)
  for i = 1, native.is_array(column) and #column or 0 do
    if column[i] % 1 > 0 then return true end
  end
  return false
end

--- Leaves out the columns of measurements, unless there are no others.
---@param file onset.DataFile
local function skip_measurements(file)
  local kept, skipped = {}, {}
  for _, name in ipairs(file.names) do
    table.insert(has_fractions(file.data[name]) and skipped or kept, name)
  end
  if #kept == 0 or #skipped == 0 then return end
  file.names = kept
  io.stderr:write("onset: skipped, as they hold fractions: ", table.concat(skipped, ", "), "\n")
end

---@param flags table<string, any> from the command line
---@return onset.DataFile
return function(flags)
  local text = read_text(flags.file == "-" and "/dev/stdin" or flags.file, flags)
  if not text:find "%S" then errors.raise("%s has no symbols", flags.file) end
  local format = flags.format or guess_format(text, flags)
  if format == "csv" then
    local file = read_columns(text, flags)
    if #flags.column == 0 then skip_measurements(file) end
    return file
  end
  if names_columns(flags) then
    errors.raise(
      "--column, --exclude, --time and --delimiter are for tables, and %s is read as %s",
      flags.file,
      format
    )
  end
  local sequence = format == "fasta" and read_fasta(text, flags)
    or format == "text" and split(text:gsub("\n", ""), "\n", flags.missing)
    or format == "words" and read_lines(text:gsub("%s+", "\n"), flags, false)
    or read_lines(text, flags, not flags.format)
  local name = format == "lines" and sequence.header or "sequence"
  return { data = { [name] = sequence }, names = { name }, skipped = {} }
end
