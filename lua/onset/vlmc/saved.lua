-- A chain in a file. docs/vlmc.md describes the format.
local Alphabet = require "onset.vlmc.alphabet"
local Chain = require "onset.vlmc.chain"
local checksum = require "onset.checksum"
local errors = require "onset.errors"
local files = require "onset.files"
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"

local saved = {}

local TITLE, VERSION = "onset vlmc", "1"

---@param state any
---@return string
local function spell_state(state)
  if type(state) == "number" then return tostring(state) end
  return "'" .. state:gsub("[^0-9A-Za-z]", function(byte) return ("%%%02x"):format(byte:byte()) end)
end

---@param word string
---@return onset.Symbol?
local function read_state(word)
  if word:sub(1, 1) ~= "'" then return math.tointeger(tonumber(word)) end
  return (
    word:sub(2):gsub("%%(%x%x)", function(digits) return string.char(tonumber(digits, 16)) end)
  )
end

--- The lines that settle a chain's probabilities.
---@param model onset.Chain
---@return string
function saved.law(model)
  local names = {}
  for code, state in ipairs(model.alphabet.states) do
    names[code] = spell_state(state)
  end
  local lines =
    { "states " .. table.concat(names, " "), "smoothing " .. format.digits(model.smoothing + 0.0) }
  for index = 0, model.node_count - 1 do
    local parent, oldest = model.native:node(index)
    local codes, counts = model.native:successors(index)
    local words = { "node", parent, oldest, #codes }
    for j, code in ipairs(codes) do
      words[#words + 1] = code .. " " .. counts[j]
    end
    lines[#lines + 1] = table.concat(words, " ")
  end
  return table.concat(lines, "\n")
end

---@param model onset.Chain
---@param path string
function saved.write(model, path)
  files.write(
    path,
    checksum.seal(
      ("%s %s\ncutoff %s\nopenings %s\n%s\n"):format(
        TITLE,
        VERSION,
        format.digits(model.cutoff),
        table.concat(model.alphabet:list_codes((model:first_symbols())), " "),
        saved.law(model)
      )
    )
  )
end

--- Raises any error if the lines are not those of a chain.
---@param body string
---@return onset.Chain
local function parse(body)
  local function field(name) return assert(body:match("\n" .. name .. " ([^\n]*)")) end
  local function amount(name) return (assert(options.not_negative(tonumber(field(name))))) end
  local states, openings, numbers = {}, {}, {}
  for word in field("states"):gmatch "%S+" do
    states[#states + 1] = assert(read_state(word))
  end
  for word in field("openings"):gmatch "%S+" do
    openings[#openings + 1] = word == "0" and 0 / 0 or assert(states[tonumber(word)])
  end
  for line in body:gmatch "\nnode ([^\n]*)" do
    for word in line:gmatch "%S+" do
      numbers[#numbers + 1] = assert(math.tointeger(tonumber(word)))
    end
  end
  local alphabet = Alphabet.of(states, "load")
  return Chain.new(assert(native.vlmc_tree(#states, (native.array(numbers)))), amount "cutoff", {
    alphabet = alphabet,
    smoothing = amount "smoothing",
    openings = alphabet:encode(openings, "load"),
  })
end

---@param path string
---@return onset.Chain
function saved.read(path)
  local text, message = files.read(path)
  if not text then return errors.raise("onset.vlmc.load: %s", message) end
  text = text:gsub("\r\n", "\n")
  local version = text:match("^" .. TITLE .. " (%d+)\n")
  if not version then errors.raise("onset.vlmc.load: %s is not a saved chain", path) end
  if version ~= VERSION then
    errors.raise(
      "onset.vlmc.load: %s is in format %s, and this version of onset reads format %s",
      path,
      version,
      VERSION
    )
  end
  local is_whole, model = errors.try(parse, checksum.unseal(text))
  return is_whole and model or errors.raise("onset.vlmc.load: %s is damaged or incomplete", path)
end

return saved
