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
---@field initial string the likelihood that scored the candidates
---@field notes string[] where the tuning did what might not be expected
local Tuning = {}
Tuning.__index = Tuning

local FIELDS = { "cutoff", "alpha", "depth", "context_number", "log_likelihood", "df", "criterion" }
local NEIGHBOURS, MOST_LEFT_OUT = 4, 0.25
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
    table.concat(
      { format.table(rows, { "best", table.unpack(FIELDS) }), table.unpack(self.notes) },
      "\nnote: "
    )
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

--- Short sequences or many gaps can leave the truncated likelihood little of the data to judge by.
---@param largest onset.Chain
---@return string initial, string? note
local function choose_initial(largest)
  local left_out = largest:first_symbols():present()
  if left_out <= MOST_LEFT_OUT * largest.n then return "truncated" end
  return "extended",
    ("the truncated likelihood would leave out %d of the %d symbols"):format(left_out, largest.n)
end

---@param largest onset.Chain with no smoothing
---@param chosen { criterion: "bic"|"aic", initial?: string, smoothing: number, max_depth?: integer }
---@return onset.Tuning
return function(largest, chosen)
  local initial, notes = chosen.initial, {}
  if not initial then
    initial, notes[1] = choose_initial(largest)
  end
  local results, best = score_candidates(largest, chosen.criterion, initial), 1
  for i, row in ipairs(results) do
    if row.criterion <= results[best].criterion then best = i end
  end
  local model = largest:prune { cutoff = results[best].cutoff }
  model.smoothing = chosen.smoothing
  if model.depth > (chosen.max_depth or math.huge) then
    notes[#notes + 1] = "tuning tries every depth; only onset.vlmc.fit keeps to 'max_depth'"
  end
  return setmetatable({
    model = model,
    results = results,
    best = best,
    criterion = chosen.criterion,
    initial = initial,
    notes = notes,
  }, Tuning)
end
