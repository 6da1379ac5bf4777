-- How well a chain predicts each next symbol.
local Alphabet = require "onset.vlmc.alphabet"
local errors = require "onset.errors"
local format = require "onset.format"
local native = require "onset.native"
local nodes = require "onset.vlmc.nodes"

local MOST_STATES, MOST_CELLS, MOST_SHOWN = 2000, 1e8, 12

---@class onset.ChainMetrics
---@field accuracy number
---@field auc number Hand and Till's; NaN unless two states occur
---@field confusion integer[][] by predicted state, then by true state
---@field states onset.Symbol[]
local Metrics = {}

---@return string
function Metrics:__tostring()
  local text = format.record("predictions", { { "accuracy", self.accuracy }, { "AUC", self.auc } })
  if #self.states > MOST_SHOWN then return text end
  local rows, fields = {}, { "predicted" }
  for i, state in ipairs(self.states) do
    rows[i], fields[i + 1] = { predicted = Alphabet.show(state) }, "true " .. Alphabet.show(state)
  end
  for i, row in ipairs(rows) do
    for j, count in ipairs(self.confusion[i]) do
      row[fields[j + 1]] = count
    end
  end
  return text .. "\n" .. format.table(rows, fields)
end

--- By node from 1, how often each code came when that node predicted.
---@alias onset.Outcomes table<integer, integer>[]

--- In the training data, a node predicts the positions that none of its children does.
---@param model onset.Chain
---@param outcomes onset.Outcomes
local function count_training(model, outcomes)
  for index = 0, model.node_count - 1 do
    local own, above = outcomes[index + 1], outcomes[model.native:node(index) + 1]
    local codes, counts = model.native:successors(index)
    for j, code in ipairs(codes) do
      own[code] = counts[j]
      if index > 0 then above[code] = above[code] - counts[j] end
    end
  end
end

---@param model onset.Chain
---@param outcomes onset.Outcomes
---@param symbols onset.native.Symbols
local function count_new(model, outcomes, symbols)
  local predictors = model:reader():trace(symbols)
  for t, code in ipairs(model.alphabet:list_codes(symbols)) do
    local own = outcomes[predictors[t] + 1]
    if code > 0 then own[code] = (own[code] or 0) + 1 end
  end
end

--- The sum of A(code, other) over the other states, by one sweep up the probabilities.
---@param scores onset.Array of the code, at each node
---@param shares fun(node: integer): own: number, others: number of each state's positions
---@return number
local function separation(scores, shares)
  local sum, below, tied_own, tied_others, level = 0, 0, 0, 0, nil
  for _, node in ipairs(scores:order():totable()) do
    if scores[node] ~= level then
      sum, below = sum + tied_own * (below + tied_others / 2), below + tied_others
      level, tied_own, tied_others = scores[node], 0, 0
    end
    local own, others = shares(node)
    tied_own, tied_others = tied_own + own, tied_others + others
  end
  return sum + tied_own * (below + tied_others / 2)
end

---@param model onset.Chain
---@param outcomes onset.Outcomes
---@param totals integer[] by code
---@return number
local function area_under_curve(model, outcomes, totals)
  local weights, indices, sum, present = {}, {}, 0, 0
  for node, own in ipairs(outcomes) do
    weights[node], indices[node] = 0, node - 1
    for code, count in pairs(own) do
      weights[node] = weights[node] + count / totals[code]
    end
  end
  local laws = model:reader(false):laws((native.array(indices)))
  for code, total in ipairs(totals) do
    if total > 0 then
      present = present + 1
      sum = sum
        + separation(laws:column(code), function(node)
          local own = (outcomes[node][code] or 0) / total
          return own, weights[node] - own
        end)
    end
  end
  return present > 1 and sum / (present * (present - 1)) or 0 / 0
end

---@param model onset.Chain
---@param symbols? onset.native.Symbols the training data by default
---@return onset.ChainMetrics
return function(model, symbols)
  local states = #model.states
  if states > MOST_STATES or states * model.node_count > MOST_CELLS then
    errors.raise "metrics: there may be at most 2000 states, and 1e8 states times nodes"
  end
  local outcomes, confusion, totals, hits, count = {}, {}, {}, 0, 0
  for node = 1, model.node_count do
    outcomes[node] = {}
  end
  if symbols then
    count_new(model, outcomes, symbols)
  else
    count_training(model, outcomes)
  end
  for i = 1, states do
    confusion[i], totals[i] = {}, 0
    for j = 1, states do
      confusion[i][j] = 0
    end
  end
  for node, own in ipairs(outcomes) do
    local guess = nodes.likeliest(model.native, node - 1)
    for code, times in pairs(own) do
      confusion[guess][code], totals[code] = confusion[guess][code] + times, totals[code] + times
      hits, count = hits + (code == guess and times or 0), count + times
    end
  end
  if count == 0 then errors.raise "metrics: there are no symbols to predict" end
  return setmetatable({
    accuracy = hits / count,
    auc = area_under_curve(model, outcomes, totals),
    confusion = confusion,
    states = model.states,
  }, Metrics)
end
