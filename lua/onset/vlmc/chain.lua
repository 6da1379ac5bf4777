-- A fitted variable length Markov chain.
local Alphabet = require "onset.vlmc.alphabet"
local cutoffs = require "onset.vlmc.cutoffs"
local errors = require "onset.errors"
local format = require "onset.format"
local native = require "onset.native"
local nodes = require "onset.vlmc.nodes"
local options = require "onset.options"
local rng = require "onset.rng"

--- The fields are for reading only.
---@class onset.Chain
---@field states onset.Symbol[]
---@field depth integer of the longest context
---@field context_number integer
---@field node_count integer
---@field n integer symbols in the training data
---@field cutoff number
---@field alpha number
---@field smoothing number
---@field max_depth? integer that the fit was held to
---@field alphabet onset.Alphabet
---@field native onset.native.Tree
---@field data? onset.native.Symbols a loaded chain has none
---@field openings? onset.native.Symbols the first `depth` symbols, or more, after each gap
---@field package tables? onset.native.Reader
local Chain = { is_chain = true }
Chain.__index = Chain

local MOST_SYMBOLS, SHOWN_NODES, SHOWN_STATES = 5e8, 40, 12
local SHALLOW = 64 -- up to this depth, a few walks cost less than a reader's tables

Chain.check_initial = options.choice("truncated", "specific", "extended")

local VIEW = { reverse = options.boolean, positions = options.boolean }
local LIKELIHOOD = { initial = Chain.check_initial, data = Alphabet.check_sequence }
local SIMULATION = {
  seed = options.seed,
  init = Alphabet.check_sequence,
  burnin = options.either(options.integer(0, MOST_SYMBOLS), options.choice "auto"),
  as = options.choice("list", "string"),
}

---@param tree onset.native.Tree
---@param cutoff number
---@param origin table the alphabet, smoothing, max_depth, and the data or openings
---@return onset.Chain
function Chain.new(tree, cutoff, origin)
  local states = origin.alphabet.states
  local self = setmetatable({
    native = tree,
    cutoff = cutoff,
    alpha = cutoffs.to_alpha(cutoff, #states),
    states = table.move(states, 1, #states, 1, {}),
    alphabet = origin.alphabet,
    smoothing = origin.smoothing,
    max_depth = origin.max_depth,
    data = origin.data,
    openings = origin.openings,
  }, Chain)
  self.depth, self.context_number, self.node_count, self.n = tree:size()
  return self
end

---@param self any
---@param method string
---@param given any
---@param checks table<string, onset.Check>
---@return table
local function read(self, method, given, checks)
  if getmetatable(self) ~= Chain then
    errors.raise("call a chain's methods with a colon, as in model:%s()", method)
  end
  return options.read(method, given, checks)
end

---@param is_for_much? boolean false if few symbols will be read
---@return onset.native.Reader
function Chain:reader(is_for_much)
  if not self.tables and is_for_much == false then
    return self.native:reader(self.smoothing, false)
  end
  self.tables = self.tables or self.native:reader(self.smoothing, true)
  return self.tables
end

--- The training symbols that a truncated likelihood leaves out, and a reader that suits them.
---@return onset.native.Symbols, onset.native.Reader
function Chain:first_symbols()
  self.openings = (self.openings or self.data):openings(self.depth)
  return self.openings, self:reader(self.depth > SHALLOW)
end

--- The nodes that lack a child, depth first.
---@param given? onset.ContextOptions
---@return onset.ContextNode[]
function Chain:contexts(given)
  local view, indices = read(self, "contexts", given, VIEW), {}
  for index in nodes.depth_first(self.native) do
    if select(4, self.native:node(index)) < #self.states then indices[#indices + 1] = index end
  end
  return setmetatable(nodes.describe(self, indices, view), nodes.List)
end

--- The node of a word, or nil if the tree has none.
---@param sequence onset.Sequence
---@param given? onset.ContextOptions
---@return onset.ContextNode?
function Chain:find(sequence, given)
  local view = read(self, "find", given, VIEW)
  local codes = self.alphabet:list_codes(self.alphabet:encode(sequence, "find"))
  local index = 0
  for i = 1, #codes do
    local child = self.native:child(index, codes[view.reverse and i or #codes + 1 - i])
    if not child then return nil end
    index = child
  end
  return nodes.describe(self, { index }, view)[1]
end

--- One value for each smaller chain that pruning can give, from the largest.
---@param given? { scale?: "native"|"quantile"|"cutoff"|"alpha", raw?: boolean }
---@return number[]
function Chain:cutoffs(given)
  local chosen =
    read(self, "cutoffs", given, { scale = cutoffs.check_scale, raw = options.boolean })
  local values = (chosen.raw and cutoffs.raw or cutoffs.safe)(self.native)
  for i = 1, (chosen.scale == "quantile" or chosen.scale == "alpha") and #values or 0 do
    values[i] = cutoffs.to_alpha(values[i], #self.states)
  end
  return values
end

--- A smaller chain. What this one has lost does not come back.
---@param given { cutoff?: number, alpha?: number }
---@return onset.Chain
function Chain:prune(given)
  local chosen =
    read(self, "prune", given, { cutoff = options.not_negative, alpha = cutoffs.check_alpha })
  local cutoff = chosen.cutoff or cutoffs.from_alpha(chosen.alpha or 0.05, #self.states)
  return Chain.new(self.native:prune(cutoff), math.max(cutoff, self.cutoff), self)
end

--- The number of parameters that a likelihood is charged for.
---@param initial string
---@param states integer
---@param size { depth: integer, context_number: integer, node_count: integer }
---@param stretches integer between gaps
---@return integer
function Chain.freedom(initial, states, size, stretches)
  if initial == "extended" then return size.node_count * (states - 1) end
  return size.context_number * (states - 1)
    + (initial == "specific" and size.depth * stretches or 0)
end

---@class onset.LikelihoodOptions
---@field initial? "truncated"|"specific"|"extended" how the first `depth` symbols count
---@field data? onset.Sequence the training data by default

---@param given? onset.LikelihoodOptions
---@return number value, integer df, integer observations
function Chain:log_likelihood(given)
  local chosen = read(self, "log_likelihood", given, LIKELIHOOD)
  local initial = chosen.initial or "truncated"
  local value, scored, present, stretches, _
  if chosen.data then
    local symbols = self.alphabet:encode(chosen.data, "log_likelihood")
    value, scored, present, stretches =
      self:reader():score(symbols, initial == "extended" and 0 or self.depth)
  else
    local openings, reader = self:first_symbols()
    value, _, scored, stretches = reader:score(openings, 0)
    -- Rounding can leave the difference above 0.
    value = math.min(reader:score_counts() - (initial == "extended" and 0 or value), 0.0)
    scored, present = self.n - scored, self.n
  end
  if initial == "truncated" and scored == 0 then
    errors.raise(
      "log_likelihood: the truncated likelihood needs more than %d symbols in a row",
      self.depth
    )
  end
  if present == 0 then errors.raise "log_likelihood: 'data' has no symbols" end
  return value,
    Chain.freedom(initial, #self.states, self, stretches),
    initial == "truncated" and scored or present
end

---@param given? onset.LikelihoodOptions
---@return number
function Chain:aic(given)
  local value, df = Chain.log_likelihood(self, given)
  return 2 * df - 2 * value
end

---@param given? onset.LikelihoodOptions
---@return number
function Chain:bic(given)
  local value, df, observations = Chain.log_likelihood(self, given)
  return df * math.log(observations) - 2 * value
end

--- For each position and the one past the end, the likeliest symbol or a row of probabilities.
---@param x onset.Sequence
---@param given? { type?: "symbols"|"probabilities"|"probs" }
---@return onset.Symbol[]|onset.Array
function Chain:predict(x, given)
  local chosen =
    read(self, "predict", given, { type = options.choice("symbols", "probabilities", "probs") })
  local predictors = self:reader():trace(self.alphabet:encode(x, "predict"))
  if (chosen.type or "symbols") ~= "symbols" then return self:reader():laws(predictors) end
  local predicted, guesses = predictors:totable(), {}
  for t, index in ipairs(predicted) do
    guesses[index] = guesses[index] or self.states[nodes.likeliest(self.native, index)]
    predicted[t] = guesses[index]
  end
  return predicted
end

---@param given? { data?: onset.Sequence }
---@return onset.ChainMetrics
function Chain:metrics(given)
  local data = read(self, "metrics", given, { data = Alphabet.check_sequence }).data
  return require "onset.vlmc.metrics"(self, data and self.alphabet:encode(data, "metrics"))
end

---@param count integer
---@param given? { seed?: integer, init?: onset.Sequence, burnin?: integer|"auto", as?: "list"|"string" }
---@return any sequence, integer seed
function Chain:simulate(count, given)
  local chosen = read(self, "simulate", given, SIMULATION)
  count = options.argument("simulate", "n", count, options.integer(0, MOST_SYMBOLS))
  local burnin = chosen.burnin == "auto" and 64 * self.context_number or chosen.burnin or 0
  local start, seed =
    self.alphabet:encode(chosen.init or "", "simulate: 'init'"), chosen.seed or native.fresh_seed()
  if start:count() > burnin + count then
    errors.raise(
      "simulate: 'init' has %d symbols, and only %d are asked for",
      start:count(),
      burnin + count
    )
  end
  if start:present() < start:count() then errors.raise "simulate: 'init' must have no gaps" end
  local symbols =
    self:reader():simulate(start, burnin + count - start:count(), seed, rng.salt.series, 0, 0)
  if chosen.as == "string" then return self.alphabet:spell(symbols, burnin), seed end
  return self.alphabet:decode(symbols, burnin), seed
end

--- The tree as text.
---@param given? { max_lines?: integer }
---@return string
function Chain:tree(given)
  local chosen = read(self, "tree", given, { max_lines = options.integer(1, 1e9) })
  return require "onset.vlmc.outline"(self, chosen.max_lines or math.huge)
end

--- Draws the tree, with each node's probabilities beside it.
---@param path? string
---@param given? { title?: string }
function Chain:plot(path, given)
  require("onset.plot.vlmc").tree(
    self,
    path,
    read(self, "plot", given, { title = options.string }).title
  )
end

---@param path string
function Chain:save(path)
  read(self, "save", nil, {})
  require("onset.vlmc.saved").write(self, options.argument("save", "path", path, options.path))
end

---@return string
function Chain:headline()
  local count = self.context_number
  return ("a chain of depth %d with %d context%s"):format(
    self.depth,
    count,
    count == 1 and "" or "s"
  )
end

---@return string
function Chain:__tostring()
  local names = {}
  for code = 1, math.min(#self.states, SHOWN_STATES) do
    names[code] = Alphabet.show(self.states[code])
  end
  if #self.states > SHOWN_STATES then names[#names + 1] = ("... (%d)"):format(#self.states) end
  return format.record(self:headline(), {
    { "states", table.concat(names, ", ") },
    { "symbols", self.n },
    { "cutoff", ("%s (alpha %s)"):format(format.value(self.cutoff), format.value(self.alpha)) },
    { "smoothing", self.smoothing > 0 and self.smoothing },
    {
      "warning",
      self.depth > 0 and self.depth == self.max_depth and "a context reaches 'max_depth'",
    },
    {
      "warning",
      #self.states > 2
        and 2 * #self.states > self.n
        and "the states are over half as many as the symbols",
    },
  }) .. "\n" .. self:tree { max_lines = SHOWN_NODES }
end

return Chain
