-- The nodes of a context tree, as users see them.
local Alphabet = require "onset.vlmc.alphabet"
local cutoffs = require "onset.vlmc.cutoffs"
local errors = require "onset.errors"
local format = require "onset.format"
local native = require "onset.native"

local nodes = {}

local MOST_LISTED = 5e7 -- symbols and counts, over all the contexts

---@class onset.ContextNode
---@field sequence onset.Symbol[] oldest first, unless it was asked for in reverse
---@field counts table<onset.Symbol, integer> of the symbol that came next
---@field probabilities table<onset.Symbol, number>
---@field total integer
---@field cutoff? number the log likelihood gained over its parent; the root has none
---@field alpha? number the same on the other scale
---@field is_context boolean it lacks a child
---@field positions? integer[] where it ends in the data, if they were asked for
---@field package model onset.Chain
---@field package index integer
---@field package view onset.ContextOptions
local Node = {}
Node.__index = Node

---@class onset.ContextOptions
---@field reverse? boolean newest symbol first
---@field positions? boolean

---@param model onset.Chain
---@param index integer
---@param view onset.ContextOptions
---@return onset.ContextNode
local function describe(model, index, view)
  local tree, states = model.native, model.states
  local _, _, _, children, total, statistic, depth = tree:node(index)
  local sequence, counts, probabilities, at = {}, {}, {}, index
  for i = 1, depth do
    local parent, code = tree:node(at)
    sequence[view.reverse and depth + 1 - i or i], at = states[code], parent
  end
  for _, state in ipairs(states) do
    counts[state] = 0
  end
  local codes, found = tree:successors(index)
  for j, code in ipairs(codes) do
    counts[states[code]] = found[j]
  end
  for state, count in pairs(counts) do
    probabilities[state] = (count + model.smoothing) / (total + model.smoothing * #states)
  end
  return setmetatable({
    sequence = sequence,
    counts = counts,
    probabilities = probabilities,
    total = total,
    cutoff = index > 0 and statistic or nil,
    alpha = index > 0 and cutoffs.to_alpha(statistic, #states) or nil,
    is_context = children < #states,
    model = model,
    index = index,
    view = view,
  }, Node)
end

--- One pass over the data serves all the nodes.
---@param model onset.Chain
---@param list onset.ContextNode[]
local function add_positions(model, list)
  local data = model.data or errors.raise "a loaded chain has no data, and so no positions"
  local wanted, nearest, parents = {}, {}, {}
  for _, node in ipairs(list) do
    node.positions = {}
    wanted[node.index] = node.positions
  end
  for index = 0, model.node_count - 1 do
    parents[index] = index > 0 and model.native:node(index) or nil
    nearest[index] = wanted[index] and index or nearest[parents[index]]
  end
  local predictors = model:reader():trace(data)
  for t, code in ipairs(model.alphabet:list_codes(data)) do
    local index = code > 0 and nearest[predictors[t]]
    while index do
      table.insert(wanted[index], t - 1)
      index = nearest[parents[index]]
    end
  end
end

---@param model onset.Chain
---@param indices integer[]
---@param view onset.ContextOptions
---@return onset.ContextNode[]
function nodes.describe(model, indices, view)
  local list, size = {}, 0
  for _, index in ipairs(indices) do
    size = size + select(7, model.native:node(index)) + 2 * #model.states
  end
  if size > MOST_LISTED then
    errors.raise "these contexts hold over 5e7 symbols and counts; prune the chain, or use find"
  end
  for i, index in ipairs(indices) do
    list[i] = describe(model, index, view)
  end
  if view.positions then add_positions(model, list) end
  return list
end

--- Goes through a tree depth first, and gives each node's index, depth, and whether it is the
--- last of its siblings.
---@param tree onset.native.Tree
---@return fun(): integer?, integer, boolean
function nodes.depth_first(tree)
  local stack, is_last = { 0 }, { [0] = true }
  return function()
    local index = table.remove(stack)
    if not index then return nil, 0, false end
    local _, _, first, children, _, _, depth = tree:node(index)
    for child = first + children - 1, first, -1 do
      stack[#stack + 1], is_last[child] = child, child == first + children - 1
    end
    return index, depth, is_last[index]
  end
end

---@param model onset.Chain
---@param index integer
---@return number[] # the probability of each state
function nodes.law(model, index)
  return model:reader(false):laws((native.array { index }))[1]:totable()
end

--- The likeliest next state, which is the earliest on a tie.
---@param tree onset.native.Tree
---@param index integer
---@return integer code
function nodes.likeliest(tree, index)
  local codes, counts = tree:successors(index)
  local best = 1
  for j = 2, #codes do
    if counts[j] > counts[best] then best = j end
  end
  return codes[best]
end

---@return onset.ContextNode? # the word without its oldest symbol
function Node:parent()
  if self.index == 0 then return nil end
  return nodes.describe(self.model, { (self.model.native:node(self.index)) }, self.view)[1]
end

---@return onset.ContextNode[] # the words with one older symbol, in the order of the states
function Node:children()
  local _, _, first, count = self.model.native:node(self.index)
  local indices = {}
  for i = 1, count do
    indices[i] = first + i - 1
  end
  return nodes.describe(self.model, indices, self.view)
end

---@param node onset.ContextNode
---@return table
local function row_of(node)
  local word, counts = {}, {}
  for i, state in ipairs(node.sequence) do
    word[i] = Alphabet.show(state)
  end
  for _, state in ipairs(node.model.states) do
    local count = node.counts[state]
    counts[#counts + 1] = count > 0 and ("%s:%d"):format(Alphabet.show(state), count) or nil
  end
  return {
    context = #word > 0 and table.concat(word, " ") or "(none)",
    counts = table.concat(counts, " "),
    cutoff = node.cutoff,
    alpha = node.alpha,
  }
end

--- The metatable of a list of nodes.
nodes.List = {
  __tostring = function(list)
    local rows = {}
    for i, node in ipairs(list) do
      rows[i] = row_of(node)
    end
    return format.table(rows, { "context", "counts", "cutoff", "alpha" })
  end,
}

---@return string
function Node:__tostring() return nodes.List.__tostring { self } end

return nodes
