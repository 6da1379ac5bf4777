-- onset.events.compare: the ways that days can share their effects, by marginal likelihood.
local Progress = require "onset.progress"
local errors = require "onset.errors"
local format = require "onset.format"
local priors = require "onset.events.priors"
local setup = require "onset.events.setup"

local SALT, DRAWS = 201, 100

---@class onset.events.Candidate
---@field days onset.events.Sharing
---@field profiles onset.events.Sharing
---@field log_marginal number
---@field se number its Monte Carlo error, from the spread of the chains; NaN for one chain
---@field probability number from even odds

--- The best first.
---@class onset.events.Comparison
---@field [integer] onset.events.Candidate
---@field best { days: onset.events.Sharing, profiles: onset.events.Sharing } to pass as `share`
---@field seed integer
local Comparison = {}
Comparison.__index = Comparison

---@return string
function Comparison:__tostring()
  local rows = {}
  for i, row in ipairs(self) do
    rows[i] = {
      days = row.days,
      profiles = row.profiles,
      log_marginal = ("%.1f"):format(row.log_marginal),
      se = row.se == row.se and ("%.1f"):format(row.se) or nil,
      probability = ("%.3f"):format(row.probability),
    }
  end
  return ("sharing between days in the classic model, seed %d\n%s"):format(
    self.seed,
    format.table(rows, { "days", "profiles", "log_marginal", "se", "probability" })
  )
end

---@param path? string
---@param given? { title?: string }
function Comparison:plot(path, given) require("onset.plot.events").comparison(self, path, given) end

--- What `share` fixes stays fixed.
---@param bins onset.events.Grid
---@param chosen onset.EventsOptions
---@return table
local function candidates(bins, chosen)
  local ways = priors.first_day(bins, chosen.first_day) and priors.SHARINGS
    or { "common", "separate" }
  local fixed, list = chosen.share or {}, {}
  local profile = fixed.profiles or #bins.period == 1 and "separate"
  for _, days in ipairs(fixed.days and { fixed.days } or ways) do
    for _, profiles in ipairs(profile and { profile } or ways) do
      list[#list + 1] = { days = days, profiles = profiles }
    end
  end
  return list
end

---@param series onset.Series|string[]|nil
---@param given? onset.EventsOptions
---@return onset.events.Comparison
return function(series, given)
  local chosen = setup.read_options(given, "classic")
  if chosen.model ~= "classic" or chosen.warmup == 0 then
    errors.raise "onset.events: a marginal likelihood needs the classic model, and a warm-up"
  end
  chosen.draws = chosen.draws or DRAWS
  local bins = setup.read_data(series, chosen).bins
  local plan, rows = setup.plan(bins, chosen), candidates(bins, chosen)
  plan.marginal = true
  local bar <close> = Progress.new "comparing"
  for i, row in ipairs(rows) do
    chosen.share = row
    local run, model = setup.sampler(bins, chosen)
    local found = run(model, plan, SALT, function(done) bar:show((i - 1 + done) / #rows) end)
    row.log_marginal = found.log_marginals:mean()
    row.se = found.log_marginals:sd() / math.sqrt(plan.chains)
  end
  table.sort(rows, function(a, b) return a.log_marginal > b.log_marginal end)
  local total = 0
  for _, row in ipairs(rows) do
    total = total + math.exp(row.log_marginal - rows[1].log_marginal)
  end
  for _, row in ipairs(rows) do
    row.probability = math.exp(row.log_marginal - rows[1].log_marginal) / total
  end
  rows.best, rows.seed = { days = rows[1].days, profiles = rows[1].profiles }, chosen.seed
  return setmetatable(rows, Comparison)
end
