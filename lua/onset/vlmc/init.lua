-- onset.vlmc: variable length Markov chains.
local Alphabet = require "onset.vlmc.alphabet"
local Chain = require "onset.vlmc.chain"
local cutoffs = require "onset.vlmc.cutoffs"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

---@class onset.Vlmc
local vlmc = {}

---@class onset.ContextTreeOptions
---@field min_size? integer the fewest occurrences of a context; 2 by default
---@field max_depth? integer 100 by default
---@field states? onset.Sequence in order; by default those that occur, ascending
---@field smoothing? number added to every count when it becomes a probability; 0 by default

---@class onset.ChainOptions: onset.ContextTreeOptions
---@field alpha? number 0.05 by default
---@field cutoff? number wins over `alpha`

---@class onset.TuningOptions: onset.ContextTreeOptions
---@field criterion? "bic"|"aic"
---@field initial? "truncated"|"specific"|"extended" truncated, unless that leaves out over a quarter
---@field cutoff_init? number of the largest candidate

local UNLIMITED = 1000000000

---@param checks table<string, onset.Check>
---@return table<string, onset.Check>
local function with_tree_checks(checks)
  checks.min_size, checks.max_depth = options.integer(1, UNLIMITED), options.integer(0, UNLIMITED)
  checks.states = Alphabet.check_sequence
  checks.smoothing = options.number_that(
    "from 0 to 1e9",
    function(x) return 0 <= x and x <= 1e9 end
  )
  return checks
end

local TREE = with_tree_checks {}
local FIT = with_tree_checks { alpha = cutoffs.check_alpha, cutoff = options.not_negative }
local TUNE = with_tree_checks {
  criterion = options.choice("bic", "aic"),
  initial = Chain.check_initial,
  cutoff_init = options.not_negative,
}

---@param owner string
---@param x onset.Sequence
---@param chosen table
---@param find_cutoff fun(states: integer, data: onset.native.Symbols): number
---@return onset.Chain
local function grow(owner, x, chosen, find_cutoff)
  local alphabet, data
  if chosen.states then
    alphabet = Alphabet.of(chosen.states, owner)
    data = alphabet:encode(x, owner)
  else
    alphabet, data = Alphabet.discover(x, owner)
  end
  local limits = {
    states = #alphabet.states,
    min_size = chosen.min_size or 2,
    max_depth = chosen.max_depth or 100,
    cutoff = find_cutoff(#alphabet.states, data),
  }
  local tree = errors.check(owner, native.vlmc_fit(data, limits))
  return Chain.new(tree, limits.cutoff, {
    alphabet = alphabet,
    data = data,
    smoothing = chosen.smoothing or 0,
    max_depth = limits.max_depth,
  })
end

--- Every word that occurs often enough, as a chain that has not been pruned.
---@param x onset.Sequence
---@param given? onset.ContextTreeOptions
---@return onset.Chain
function vlmc.context_tree(x, given)
  local owner = "onset.vlmc.context_tree"
  return grow(owner, x, options.read(owner, given, TREE), function() return 0 end)
end

---@param x onset.Sequence
---@param given? onset.ChainOptions
---@return onset.Chain
function vlmc.fit(x, given)
  local chosen = options.read("onset.vlmc.fit", given, FIT)
  local model = grow(
    "onset.vlmc.fit",
    x,
    chosen,
    function(states) return chosen.cutoff or cutoffs.from_alpha(chosen.alpha or 0.05, states) end
  )
  if not chosen.cutoff then model.alpha = chosen.alpha or 0.05 end
  return model
end

--- The chain of any depth that the criterion prefers.
---@param x onset.Sequence
---@param given? onset.TuningOptions
---@return onset.Tuning
function vlmc.tune(x, given)
  local chosen = options.read("onset.vlmc.tune", given, TUNE)
  local criterion = chosen.criterion or "bic"
  local limits = { states = chosen.states, min_size = chosen.min_size, max_depth = UNLIMITED }
  local largest = grow(
    "onset.vlmc.tune",
    x,
    limits,
    function(_, data)
      return chosen.cutoff_init
        or criterion == "aic" and 1
        or math.log(math.max(data:present(), 2)) / 4
    end
  )
  return require "onset.vlmc.tuning"(largest, {
    criterion = criterion,
    initial = chosen.initial,
    max_depth = chosen.max_depth,
    smoothing = chosen.smoothing or 0,
  })
end

---@param path string
---@return onset.Chain
function vlmc.load(path)
  return require("onset.vlmc.saved").read(
    options.argument("onset.vlmc.load", "path", path, options.path)
  )
end

return vlmc
