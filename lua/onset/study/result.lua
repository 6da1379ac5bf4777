-- The result of onset.simulate.
local format = require "onset.format"
local options = require "onset.options"

--- T is the time of the alarm, and nu the number of observations before the change.
---@class onset.StudyRow
---@field alpha? number
---@field target_arl? number
---@field threshold? number
---@field pfa? number the share of runs with T <= nu
---@field pfa_se? number
---@field arl? number the mean of T when there is no change
---@field arl_se? number
---@field add? number the mean of max(T - nu, 0)
---@field add_se? number
---@field conditional_add? number the mean of T - nu, given T > nu
---@field seconds? number the mean processor time that a run takes to reach this alarm
---@field censored? integer runs cut at max_steps, which then stands for T
---@field low_ess_rate? number
---@field low_ess_rate_sd? number
---@field acceptance_rate? number
---@field acceptance_rate_sd? number

---@class onset.RunSet
---@field changes onset.Array
---@field tallies onset.Tally[]
---@field alarms fun(): (number?)[][]
---@field seconds number

---@class onset.Study: { [integer]: onset.StudyRow }
---@field seed integer
---@field run_count integer
---@field max_steps integer
---@field censored integer the most of any row
---@field private changed onset.RunSet
---@field private quiet? onset.RunSet
local Study = {}
Study.__index = Study

local SHOWN = {
  "alpha",
  "target_arl",
  "threshold",
  "pfa",
  "pfa_se",
  "arl",
  "arl_se",
  "add",
  "add_se",
  "conditional_add",
  "seconds",
}
local FURTHER =
  { "censored", "low_ess_rate", "low_ess_rate_sd", "acceptance_rate", "acceptance_rate_sd" }
local OF_PARTICLES = { low_ess_rate = true, acceptance_rate = true }

---@param rows onset.StudyRow[]
---@param run_count integer
---@param seed integer
---@param max_steps integer
---@return onset.Study
function Study.new(rows, run_count, seed, max_steps)
  local study = { run_count = run_count, seed = seed, max_steps = max_steps, censored = 0 }
  for i, row in ipairs(rows) do
    study[i], row.censored = row, 0
    -- Known models need no particles, so the ESS is never low and no move is made.
    row.low_ess_rate, row.low_ess_rate_sd, row.acceptance_rate, row.acceptance_rate_sd =
      0, 0, 0 / 0, 0 / 0
  end
  return setmetatable(study, Study)
end

---@param sum number
---@param squares number
---@param count number
---@return number mean, number standard_error
local function mean_of(sum, squares, count)
  local mean = sum / count
  return mean, math.sqrt(math.max(squares / count - mean ^ 2, 0) / (count - 1))
end

---@param sum number
---@param squares number
---@param count number
---@return number mean, number sd
local function spread_of(sum, squares, count)
  local mean, standard_error = mean_of(sum, squares, count)
  return mean, standard_error * math.sqrt(count)
end

---@private
---@param row onset.StudyRow
---@param tally onset.Tally
function Study:count_censored(row, tally)
  row.censored = row.censored + math.floor(tally.censored)
  self.censored = math.max(self.censored, row.censored)
end

---@param set onset.RunSet with no change
function Study:add_quiet_runs(set)
  self.quiet = set
  for i, row in ipairs(self) do
    row.arl, row.arl_se = mean_of(set.tallies[i].time, set.tallies[i].time_squared, self.run_count)
    self:count_censored(row, set.tallies[i])
  end
end

---@param set onset.RunSet
---@param can_be_early boolean whether the change may come after the start
function Study:add_runs(set, can_be_early)
  self.changed = set
  local steps, count = 0, self.run_count
  for _, tally in ipairs(set.tallies) do
    steps = math.max(steps, tally.time)
  end
  for i, row in ipairs(self) do
    local tally = set.tallies[i]
    row.add, row.add_se = mean_of(tally.delay, tally.delay_squared, count)
    if can_be_early then
      row.pfa, row.pfa_se = mean_of(tally.false_alarms, tally.false_alarms, count)
      row.conditional_add = tally.delay / (count - tally.false_alarms)
    end
    -- One path serves every row, so a time that is not known by row is shared out by steps.
    row.seconds = (tally.seconds or math.max(set.seconds, 1e-6) * tally.time / steps) / count
    if tally.low_ess then
      row.low_ess_rate, row.low_ess_rate_sd = spread_of(tally.low_ess, tally.low_ess_squared, count)
      row.acceptance_rate, row.acceptance_rate_sd =
        spread_of(tally.acceptance, tally.acceptance_squared, tally.moved_runs)
    end
    self:count_censored(row, tally)
  end
end

---@class onset.RunRecord
---@field nu number observations before the change
---@field change number the first observation after it
---@field alarm? integer T, or nil if the run was cut
---@field quiet_alarm? integer T in the run with no change, for a study that measures `arl`

--- Each run's nu and T, for one row.
---@param index? integer 1 by default
---@return onset.RunRecord[]
function Study:runs(index)
  index = options.argument("runs", "row", index or 1, options.integer(1, #self))
  local records, quiet = {}, self.quiet and self.quiet.alarms()
  for run, alarms in ipairs(self.changed.alarms()) do
    local nu = math.floor(self.changed.changes[run])
    records[run] = {
      nu = nu,
      change = nu + 1,
      alarm = alarms[index] and math.floor(alarms[index]),
      quiet_alarm = quiet and quiet[run][index] and math.floor(quiet[run][index]),
    }
  end
  return records
end

--- The fields that the rows have, in order.
---@param all? boolean also those that seldom say anything
---@return string[]
function Study:fields(all)
  local fields = {}
  for _, name in ipairs(SHOWN) do
    if self[1][name] then fields[#fields + 1] = name end
  end
  local has_particles = self.changed.tallies[1].low_ess
  for _, name in ipairs(FURTHER) do
    if
      all
      or (name == "censored" and self.censored > 0)
      or (has_particles and OF_PARTICLES[name])
    then
      fields[#fields + 1] = name
    end
  end
  return fields
end

--- Draws delay, or time, against false alarms.
---@param path? string
---@param given? onset.StudyPlotOptions
function Study:plot(path, given) require "onset.plot.study"({ { study = self } }, path, given) end

---@return string
function Study:__tostring()
  local footer = ("%d runs, seed %d"):format(self.run_count, self.seed)
  if self.censored > 0 then
    footer = footer
      .. ("; censored runs were cut at %d steps, so their means are too low"):format(self.max_steps)
  end
  return format.table(self, self:fields()) .. "\n" .. footer
end

return Study
