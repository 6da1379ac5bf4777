-- The states of a chain, and sequences of them as the codes that kernels read.
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

---@alias onset.Symbol string|integer
--- A string, a list or an array; a list of lists or arrays; or { sequences = { ... } } of any.
---@alias onset.Sequence string|table|onset.Array

---@class onset.Alphabet
---@field states onset.Symbol[]
---@field codes table<onset.Symbol, integer> each state's place
local Alphabet = {}
Alphabet.__index = Alphabet

Alphabet.MOST_STATES = 65535

---@param value any
---@return boolean
local function is_series(value)
  return type(value) == "table" or native.is_array(value) and not value:width()
end

Alphabet.check_sequence = options.such_that(
  "a string, a list or an array of symbols",
  function(value) return type(value) == "string" or is_series(value) end
)

--- The length operator may stop at any nil, which would silently drop the rest. A long list is
--- stored in order, so the search need only start at its end.
---@param list table
---@return boolean
local function has_hole(list)
  for key in next, list, #list >= 4096 and #list or nil do
    if #list == 0 or math.type(key) == "integer" and key > #list then return true end
  end
  return false
end

---@param x any
---@param owner string
---@return table
local function sequences_of(x, owner)
  options.argument(owner, "x", x, Alphabet.check_sequence)
  if type(x) == "table" and #x == 0 then
    for key in pairs(x) do
      if type(key) == "string" and key ~= "sequences" then
        errors.raise(
          "%s: expected a sequence, got a table with the field '%s'; %s",
          owner,
          key,
          x.sequences and "options go in a table of their own" or "pass one column"
        )
      end
    end
  end
  local sequences = type(x) == "table" and (x.sequences or is_series(x[1]) and x) or { x }
  for _, sequence in ipairs(options.argument(owner, "sequences", sequences, options.table)) do
    options.argument(owner, "each sequence", sequence, Alphabet.check_sequence)
    if type(sequence) == "table" and has_hole(sequence) then
      errors.raise("%s: position %d is nil (onset.missing marks a gap)", owner, #sequence + 1)
    end
  end
  return sequences
end

--- Why a value is not one of the states.
---@param value any
---@return string
function Alphabet:complaint(value)
  if type(value) == "string" or type(value) == "number" and math.tointeger(value) then
    return ("the symbol %s is not among the states %s"):format(
      errors.show(value),
      errors.show(self.states)
    )
  end
  return ("%s is not a symbol, which is a string, a whole number or onset.missing"):format(
    errors.show(value)
  )
end

---@param x onset.Sequence
---@param owner string
---@param may_grow? boolean
---@return onset.native.Symbols
function Alphabet:encode(x, owner, may_grow)
  local sequences = sequences_of(x, owner)
  local symbols, which, position, value =
    native.vlmc_encode(sequences, self.codes, self.states, may_grow or false)
  if symbols then return symbols end
  if may_grow and #self.states == Alphabet.MOST_STATES then
    errors.raise("%s: there are more than %d different symbols", owner, Alphabet.MOST_STATES)
  end
  local place = #sequences > 1 and ("sequence %d, "):format(which) or ""
  return errors.raise("%s: %sposition %d: %s", owner, place, position, self:complaint(value))
end

---@param symbols onset.native.Symbols
---@param skipped? integer
---@return onset.Symbol[]
function Alphabet:decode(symbols, skipped)
  return symbols:list(table.move(self.states, 1, #self.states, 1, { [0] = 0 / 0 }), skipped or 0)
end

--- Symbols that have no gaps, joined into one string.
---@param symbols onset.native.Symbols
---@param skipped integer
---@return string
function Alphabet:spell(symbols, skipped)
  for _, state in ipairs(self.states) do
    if #tostring(state) ~= 1 then return table.concat(self:decode(symbols, skipped)) end
  end
  return symbols:text(" " .. table.concat(self.states), skipped)
end

--- The codes of symbols, with 0 for a gap.
---@param symbols onset.native.Symbols
---@return integer[]
function Alphabet:list_codes(symbols)
  local codes = {}
  for code = 0, #self.states do
    codes[code] = code
  end
  return symbols:list(codes, 0)
end

---@param other onset.Alphabet
---@return boolean
function Alphabet:equals(other)
  for code, state in ipairs(self.states) do
    if other.states[code] ~= state then return false end
  end
  return #self.states == #other.states
end

--- A state as text, quoted unless it is plain.
---@param state onset.Symbol
---@return string
function Alphabet.show(state)
  local text = tostring(state)
  if utf8.len(text) and text:find '^[^%s%c"]+$' then return text end
  local unsafe = utf8.len(text) and '[%c"\\]' or '[%c"\\\128-\255]'
  return '"' .. text:gsub(unsafe, function(byte) return ("\\%03d"):format(byte:byte()) end) .. '"'
end

--- Integers come first, and strings go by their bytes whatever the locale.
---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  if type(a) ~= type(b) then return type(a) == "number" end
  if type(a) == "number" then return a < b end
  for i = 1, math.min(#a, #b) do
    if a:byte(i) ~= b:byte(i) then return a:byte(i) < b:byte(i) end
  end
  return #a < #b
end

--- Exactly these states, in this order.
---@param states onset.Sequence
---@param owner string
---@return onset.Alphabet
function Alphabet.of(states, owner)
  local self = setmetatable({ states = {}, codes = {} }, Alphabet)
  local count = self:encode(states, owner .. ": 'states'", true):count()
  if count == 0 or count ~= #self.states then
    errors.raise("%s: 'states' must list different symbols, got %s", owner, errors.show(states))
  end
  return self
end

--- The states that occur, in ascending order.
---@param x onset.Sequence
---@param owner string
---@return onset.Alphabet, onset.native.Symbols
function Alphabet.discover(x, owner)
  local self = setmetatable({ states = {}, codes = {} }, Alphabet)
  local symbols, new_codes = self:encode(x, owner, true), {}
  if #self.states == 0 then errors.raise("%s: there are no symbols to fit", owner) end
  table.sort(self.states, precedes)
  for code, state in ipairs(self.states) do
    new_codes[self.codes[state]], self.codes[state] = code, code
  end
  symbols:relabel((native.array(new_codes)))
  return self, symbols
end

return Alphabet
