-- Runs a detector's rule over many simulated paths, in C. See src/detect/study.h.
local errors = require "onset.errors"
local mass = require "onset.model.mass"
local native = require "onset.native"
local rng = require "onset.rng"
local source = require "onset.model.source"

local paths = {}

--- Increments for a study. Those of a table of observations are worked out once for each row, when
--- that is less work than once for each step. A particle rule takes the observations themselves.
--- A detector of chains takes the reader of the true chain.
---@class onset.Increments
---@field sampler onset.native.Function
---@field exponentiated boolean

---@param machinery onset.DetectorInner
---@param from onset.Source
---@param thresholds onset.Array
---@param expected_steps number
---@return onset.Increments
function paths.increments(machinery, from, thresholds, expected_steps)
  if machinery.chains then
    return from --[[@as onset.Increments]]
  end
  if machinery.particles then return { sampler = from.sampler, exponentiated = false } end
  local z = machinery.increment.native
  -- A row that fails is left for the run that draws it, if any does.
  local scores = from.rows and #from.rows <= expected_steps and z:map(from.rows, true)
  if not scores then
    return { sampler = native.pipeline(from.sampler, z), exponentiated = false }
  end
  local exponentiated = native.study_takes_ratios(machinery.rule, thresholds)
  if exponentiated then scores = mass.exponentials(scores) end
  return { sampler = native.table(scores, from.weights), exponentiated = exponentiated }
end

local change_kernels = setmetatable({}, { __mode = "k" })

--- The value of nu for each run.
---@param change onset.ChangePrior|number
---@param runs integer
---@param seed integer
---@return onset.Array
function paths.changes(change, runs, seed)
  if type(change) == "number" then return native.filled(runs, change) end
  local kernel = change_kernels[change]
  if not kernel or not kernel:is_current() then
    kernel = source.kernel(function(generator) return change:sample(generator) end, 0)
    change_kernels[change] = kernel
  end
  return source.draw({ sampler = kernel.native, width = 0 }, runs, seed, rng.salt.change)
end

---@class onset.PathOptions
---@field before onset.Increments
---@field after? onset.Increments without it, a run ends at its change
---@field changes onset.Array
---@field thresholds onset.Array ascending
---@field max_steps number
---@field seed integer
---@field alarms? boolean keep each run's alarm times
---@field peaks? boolean keep each run's highest statistic

--- Sums over runs, for one threshold.
---@class onset.Tally
---@field false_alarms number
---@field censored number
---@field time number
---@field time_squared number
---@field delay number
---@field delay_squared number
---@field seconds? number this and the rest are for a particle rule
---@field low_ess? number
---@field low_ess_squared? number
---@field moved_runs? number
---@field acceptance? number among those
---@field acceptance_squared? number

local TALLIES = {
  "false_alarms",
  "censored",
  "time",
  "time_squared",
  "delay",
  "delay_squared",
  "seconds",
  "low_ess",
  "low_ess_squared",
  "moved_runs",
  "acceptance",
  "acceptance_squared",
}

---@class onset.Paths
---@field tallies onset.Tally[]
---@field alarms? onset.Array
---@field peaks? onset.Array

---@param machinery onset.DetectorInner
---@param given onset.PathOptions
---@param show? fun(done: number) to report progress to
---@return onset.Paths
function paths.run(machinery, given, show)
  local found = errors.check(
    nil,
    native.study(setmetatable({
      rule = machinery.rule,
      particles = machinery.particles,
      chains = machinery.chains,
      progress = show,
    }, { __index = given }))
  )
  local tallies = {}
  for k = 1, #given.thresholds do
    tallies[k] = {}
    for row, sums in ipairs(found.tallies) do
      tallies[k][TALLIES[row]] = sums[k]
    end
  end
  return { tallies = tallies, alarms = found.alarms, peaks = found.peaks }
end

return paths
