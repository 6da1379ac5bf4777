-- Finds by simulation the threshold that spends all of `alpha`, or meets `arl`. Where the statistic
-- moves in steps and no threshold is exact, it takes the safe side.
local Progress = require "onset.progress"
local errors = require "onset.errors"
local native = require "onset.native"
local paths = require "onset.detect.paths"
local rng = require "onset.rng"
local source = require "onset.model.source"

local huge = math.huge
local calibrate = {}

local NEVER = native.array { huge }
local POOL, POOL_OF_CALLBACKS, DEAR = 2 ^ 23, 2 ^ 20, 150
local GRID, PARTICLE_WORK = 48, 4e10

---@class onset.Calibration
---@field machinery onset.DetectorInner
---@field before onset.Source
---@field seed integer
---@field budget number of steps
---@field bar onset.Progress

--- Increments that are dear to draw are drawn once, and resampled. Such a pool holds only so many of
--- the rare values that raise false alarms, so it comes with a factor by which to aim safer.
---@param job onset.Calibration
---@param steps number
---@param rarity number the steps for each false alarm
---@return fun(thresholds: onset.Array): onset.Increments
---@return number safety
local function quiet_increments(job, steps, rarity)
  local machinery, from = job.machinery, job.before
  local function directly(thresholds) return paths.increments(machinery, from, thresholds, steps) end
  if machinery.particles or machinery.chains then return directly, 1 end
  local sampler = native.pipeline(from.sampler, machinery.increment.native)
  local cost, calls_back = sampler:cost()
  local size = math.ceil(
    math.max(math.min(1e4 * rarity, calls_back and POOL_OF_CALLBACKS or POOL), 100 * rarity)
  )
  if from.rows or cost < DEAR or steps < 2 * size or (size > POOL and not calls_back) then
    return directly, 1
  end
  if size > 2 * POOL then
    errors.raise "onset.detector: false alarms this rare cannot be calibrated by callback; give a threshold"
  end
  local scores = source.draw({ sampler = sampler, width = 0 }, size, job.seed, rng.salt.calibration)
  local increments = { sampler = native.table(scores), exponentiated = false }
  return function() return increments end, 1 + 1.5 * math.sqrt(rarity / size)
end

--- Each run's highest statistic up to its change, in ascending order.
---@param job onset.Calibration
---@param increments fun(thresholds: onset.Array): onset.Increments
---@param changes onset.Array
---@return onset.Array
local function quiet_peaks(job, increments, changes)
  local given =
    { before = increments(NEVER), changes = changes, thresholds = NEVER, max_steps = huge }
  given.seed, given.peaks = job.seed, true
  return paths.run(job.machinery, given, function(done) job.bar:show(done) end).peaks:sorted()
end

--- A threshold just above peaks[rank] and all that tie with it, to within rounding.
---@param peaks onset.Array
---@param rank integer
---@return number
local function threshold_above(peaks, rank)
  local peak = peaks[rank]
  if peak == huge then
    errors.raise "onset.detector: cannot calibrate, as the statistic is too often infinite"
  end
  if peak == -huge then return -1e300 end
  return peak + 1e-9 * math.max(math.abs(peak), 1e-100)
end

---@param job onset.Calibration
---@param prior onset.ChangePrior
---@param alphas number[]
---@return number[]
local function for_alphas(job, prior, alphas)
  local mean_change = prior.upper and (prior.lower + prior.upper) / 2 or prior.lower + 1 / prior.p
  local least = math.min(table.unpack(alphas))
  local runs =
    math.ceil(math.min(math.max(20000 / least, 1e5), 4e6, job.budget / (mean_change + 1)))
  if runs * least < 30 then
    errors.raise(
      "onset.detector: alpha = %g is too small to calibrate with this prior; give a threshold",
      least
    )
  end
  local changes = paths.changes(prior, runs, job.seed)
  local increments, safety = quiet_increments(job, runs * mean_change, mean_change / least)
  local peaks, thresholds = quiet_peaks(job, increments, changes), {}
  for i, alpha in ipairs(alphas) do
    -- One standard error to the safe side.
    local allowed = math.floor(runs * alpha / safety - math.sqrt(runs * alpha * (1 - alpha)))
    thresholds[i] = threshold_above(peaks, runs - math.max(allowed, 0))
  end
  return thresholds
end

--- Run lengths are roughly exponential, so the threshold is near the one that a run of `arl` steps
--- stays below 37% of the time. A grid about that is simulated to the end.
---@param job onset.Calibration
---@param arl number
---@return number
local function for_arl(job, arl)
  local runs = math.floor(math.min(job.budget / arl, 40000))
  if runs < 100 then
    errors.raise("onset.detector: arl = %g is too long to calibrate; give a threshold", arl)
  end
  local increments, safety = quiet_increments(job, runs * arl, arl)
  local target = arl * safety * (1 + 1 / math.sqrt(runs)) -- one standard error to the safe side
  local pilot = native.filled(math.min(runs, 2000), math.ceil(target))
  local peaks = quiet_peaks(job, increments, pilot)
  local spread = 2 / math.sqrt(#peaks)

  for _, range in ipairs { { 0.37 - spread, 0.4 + spread }, { 0.01, 0.75 }, { 0.7, 0.99 } } do
    local grid = {}
    for k = 1, GRID do
      grid[k] = threshold_above(
        peaks,
        math.ceil(#peaks * (range[1] + (range[2] - range[1]) * (k - 1) / (GRID - 1)))
      )
    end
    local thresholds = native.array(grid)
    local tallies = paths.run(job.machinery, {
      before = increments(thresholds),
      changes = native.filled(runs, huge),
      thresholds = thresholds,
      max_steps = math.ceil(20 * arl), -- which can only understate a mean
      seed = job.seed + 1,
    }, function(done) job.bar:show(done) end).tallies
    for k, tally in ipairs(tallies) do
      if tally.time / runs >= target then
        if k > 1 or range[1] <= 0.01 or range[1] >= 0.7 then return grid[k] end
        break
      end
    end
  end
  return errors.raise("onset.detector: no threshold gives a mean run length of %g", arl)
end

--- A threshold for each value of alpha, or of arl.
---@param machinery onset.DetectorInner
---@param targets number[]
---@return number[]
function calibrate.thresholds(machinery, targets)
  local bar <close> = Progress.new "calibrating"
  local chosen, step, particles = machinery.options, machinery.rule.kernel, machinery.particles
  local seed = chosen.seed ~ 0x5ca1ab1e << 32 -- so that a study with the same seed is a fair test
  local budget = step and not step.compiled and 2e7 or 2e8
  local before = chosen.before --[[@as onset.Model]]
  local job = {
    machinery = machinery,
    before = machinery.chains and machinery.chains.before
      or before.has_priors and require "onset.model.varied"(before, "before", 1e5, seed)
      or source.for_simulation(before),
    seed = seed,
    budget = particles and math.min(budget, PARTICLE_WORK / particles.cost) or budget,
    bar = bar,
  }
  if chosen.change then return for_alphas(job, chosen.change, targets) end
  local thresholds = {}
  for i, arl in ipairs(targets) do
    job.budget = math.min(math.max(job.budget, 400 * arl), 20 * job.budget)
    thresholds[i] = for_arl(job, arl)
  end
  return thresholds
end

return calibrate
