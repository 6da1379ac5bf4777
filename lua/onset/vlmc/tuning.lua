-- Chooses among all the prunings of a large chain.
local Chain = require "onset.vlmc.chain"
local cutoffs = require "onset.vlmc.cutoffs"
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"

---@class onset.Candidate
---@field cutoff number
---@field alpha number
---@field depth integer
---@field context_number integer
---@field log_likelihood number
---@field df integer
---@field criterion number

---@class onset.Tuning
---@field model onset.Chain
---@field results onset.Candidate[] from the largest chain to the bare root
---@field best integer the model's row
---@field criterion "bic"|"aic"
---@field initial string
local Tuning = {}
Tuning.__index = Tuning

local FIELDS = { "cutoff", "alpha", "depth", "context_number", "log_likelihood", "df", "criterion" }
local NEIGHBOURS = 4
local Results = { __tostring = function(rows) return format.table(rows, FIELDS) end }

--- Draws the criterion against the cutoff, or the chosen tree.
---@param path? string
---@param given? { kind?: "criterion"|"tree", title?: string }
function Tuning:plot(path, given)
  local chosen = options.read(
    "plot",
    given,
    { kind = options.choice("criterion", "tree"), title = options.string }
  )
  if chosen.kind == "tree" then return self.model:plot(path, { title = chosen.title }) end
  require("onset.plot.vlmc").tuning(self, path, chosen.title)
end

---@return string
function Tuning:__tostring()
  local rows = {}
  for i = math.max(self.best - NEIGHBOURS, 1), math.min(self.best + NEIGHBOURS, #self.results) do
    rows[#rows + 1] = setmetatable(
      { best = i == self.best and "*" or "" },
      { __index = self.results[i] }
    )
  end
  return ("%s\n\nchosen among %d by %s, with the %s likelihood:\n%s"):format(
    self.model,
    #self.results,
    self.criterion:upper(),
    self.initial,
    format.table(rows, { "best", table.unpack(FIELDS) })
  )
end

---@param largest onset.Chain with no smoothing
---@param criterion "bic"|"aic"
---@param initial string
---@return onset.Candidate[]
local function score_candidates(largest, criterion, initial)
  local levels, states = cutoffs.safe(largest.native), #largest.states
  table.insert(levels, 1, largest.cutoff)
  local openings, reader = largest:first_symbols()
  local _, _, left_out, stretches = reader:score(openings, 0)
  local found = reader:candidates(
    initial == "extended" and openings:openings(0) or openings,
    native.array(levels),
    initial == "specific"
  )
  local observations = largest.n - (initial == "truncated" and left_out or 0)
  local penalty, rows, size = criterion == "aic" and 2 or math.log(observations), {}, {}
  local values, depths, contexts, counts =
    found.log_likelihood:totable(),
    found.depth:totable(),
    found.contexts:totable(),
    found.nodes:totable()
  for i, cutoff in ipairs(levels) do
    size.depth, size.context_number, size.node_count = depths[i] | 0, contexts[i] | 0, counts[i] | 0
    local df = Chain.freedom(initial, states, size, stretches)
    rows[i] = {
      cutoff = cutoff,
      alpha = cutoffs.to_alpha(cutoff, states),
      depth = size.depth,
      context_number = size.context_number,
      log_likelihood = values[i],
      df = df,
      criterion = penalty * df - 2 * values[i],
    }
  end
  return setmetatable(rows, Results)
end

---@param largest onset.Chain with no smoothing
---@param chosen { criterion: "bic"|"aic", initial: string, smoothing: number }
---@return onset.Tuning
return function(largest, chosen)
  local results, best = score_candidates(largest, chosen.criterion, chosen.initial), 1
  for i, row in ipairs(results) do
    if row.criterion <= results[best].criterion then best = i end
  end
  local model = largest:prune { cutoff = results[best].cutoff }
  model.smoothing = chosen.smoothing
  return setmetatable({
    model = model,
    results = results,
    best = best,
    criterion = chosen.criterion,
    initial = chosen.initial,
  }, Tuning)
end
