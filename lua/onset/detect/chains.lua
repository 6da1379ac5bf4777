-- A detector between two Markov chains. Its core takes each symbol as the two probabilities that
-- the chains gave it, so the rules, their promises and their state are those of any other detector.
local checksum = require "onset.checksum"
local compile = require "onset.compile"
local errors = require "onset.errors"
local native = require "onset.native"

--- The first two fields are for C.
---@class onset.ChainPair
---@field before onset.native.Reader
---@field after onset.native.Reader
---@field alphabet onset.Alphabet
---@field models onset.Chain[]
---@field cursors onset.native.Cursor[]
---@field chances number[] what the core took at the last update
---@field private hashes? string
local Pair = {}
Pair.__index = Pair

Pair.WIDTH = 2

---@param chances number[]
---@return number
local function log_ratio(chances)
  if chances[1] + chances[2] == 0 then
    error("it is impossible under both chains; fit them with 'smoothing'", 0)
  end
  return math.log(chances[2]) - math.log(chances[1])
end

---@return onset.Kernel
function Pair.increment()
  return compile(log_ratio, { input = Pair.WIDTH, probes = { { 0.2, 0.7 }, { 0.9, 0.1 } } })
end

---@param chosen table a detector's options
---@return onset.ChainPair
function Pair.new(chosen)
  local before, after = chosen.before, chosen.after
  if not (before.is_chain and after.is_chain) then
    errors.raise "onset.detector: if one of 'before' and 'after' is a chain, both must be"
  end
  if not before.alphabet:equals(after.alphabet) then
    errors.raise(
      "onset.detector: the chains' states differ, %s and %s; fit both with the same 'states'",
      errors.show(before.states),
      errors.show(after.states)
    )
  end
  if chosen.scale or (chosen.score or "log") ~= "log" then
    errors.raise "onset.detector: chains take only the log score, and no 'scale'"
  end
  chosen.score = "log"
  local self = setmetatable({
    before = before:reader(),
    after = after:reader(),
    alphabet = before.alphabet,
    models = { before, after },
    chances = { 0, 0 },
  }, Pair)
  self:set_past {}
  return self
end

---@param codes integer[] 0 for a gap
function Pair:set_past(codes)
  local cursors = { self.before:cursor(), self.after:cursor() }
  for _, code in ipairs(codes) do
    cursors[1]:push(code)
    cursors[2]:push(code)
  end
  self.cursors = cursors
end

---@return integer[] codes of the latest symbols, as far back as either chain looks
function Pair:past()
  return self.cursors[self.models[1].depth >= self.models[2].depth and 1 or 2]:past()
end

--- What the core takes for a series, and a way to make the first part of the series the past.
---@param series onset.Sequence
---@return onset.Array rows, fun(count: integer) follow
function Pair:rows(series)
  local symbols = self.alphabet:encode(series, "detector")
  local rows, ends = native.vlmc_rows(symbols:count(), Pair.WIDTH), {}
  for column, reader in ipairs { self.before, self.after } do
    ends[column] = reader:cursor()
    ends[column]:read(symbols, #rows, rows, column)
  end
  return rows,
    function(count)
      for column, reader in ipairs(count < #rows and { self.before, self.after } or {}) do
        ends[column] = reader:cursor()
        ends[column]:read(symbols, count)
      end
      self.cursors = ends
    end
end

--- A detector's `update` for symbols.
---@param core onset.native.Detector
---@return function
function Pair:updater(core)
  local update, codes, chances = core:updater(errors.fail), self.alphabet.codes, self.chances
  return function(detector, symbol)
    local code = codes[symbol] or symbol ~= symbol and 0
    if not code then
      if type(detector) ~= "table" then
        errors.raise "call update with a colon, as in detector:update(x)"
      end
      errors.raise("observation %d: %s", core:state() + 1, self.alphabet:complaint(symbol))
    end
    local before, after = self.cursors[1], self.cursors[2]
    chances[1], chances[2] = before:chance(code), after:chance(code)
    local is_alarmed = update(detector, chances)
    before:push(code)
    after:push(code)
    return is_alarmed
  end
end

--- Tells this pair from any other, in a saved detector.
---@return string
function Pair:fingerprint()
  local law = require("onset.vlmc.saved").law
  self.hashes = self.hashes
    or checksum.of(law(self.models[1])) .. " " .. checksum.of(law(self.models[2]))
  return self.hashes
end

return Pair
