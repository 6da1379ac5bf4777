-- onset.simulate: how a detector performs, over many simulated runs.
local Progress = require "onset.progress"
local Study = require "onset.study.result"
local change = require "onset.detect.change"
local detect = require "onset.detect"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local paths = require "onset.detect.paths"
local settings = require "onset.detect.settings"
local stepwise = require "onset.study.stepwise"
local truth = require "onset.study.truth"

local huge = math.huge

---@class onset.SimulateOptions
---@field detector onset.Detector|{ update: function, reset: function }
---@field before? onset.Truth the detector's own model by default
---@field after? onset.Truth likewise
---@field change? onset.ChangePrior|number the number of observations before the change
---@field alpha? number|number[] a row for each
---@field arl? number|number[] likewise
---@field threshold? number|number[] likewise
---@field runs? integer 1000 by default
---@field max_steps? integer
---@field seed? integer
---@field progress? boolean whether to show a bar at a terminal; true by default

---@param check onset.Check
---@return onset.Check
local function one_or_more(check)
  local either = options.either(check, options.list(check))
  return function(value)
    local tidied, expected = either(value)
    return type(tidied) == "number" and { tidied } or tidied, expected
  end
end

local CHECKS = {
  detector = options.such_that(
    "an object with update and reset",
    function(value)
      return (type(value) == "table" or type(value) == "userdata") and value.update and value.reset
    end
  ),
  before = truth.check,
  after = truth.check,
  change = options.either(
    change.check,
    options.number_that(
      "a whole number from 0 up",
      function(x) return x >= 0 and x == math.floor(x) end
    )
  ),
  alpha = one_or_more(options.fraction),
  arl = one_or_more(settings.check_arl),
  threshold = one_or_more(settings.check_threshold),
  runs = options.integer(1, 1e8),
  max_steps = options.integer(1, 1e15),
  seed = options.seed,
  progress = options.boolean,
}

---@param message string
---@param ... any
---@return any # never
local function refuse(message, ...) return errors.raise("onset.simulate: " .. message, ...) end

--- A row for each threshold, holding what the threshold stands for.
---@param inner onset.DetectorInner?
---@param chosen onset.SimulateOptions
---@return onset.StudyRow[]
local function plan_rows(inner, chosen)
  local key
  for _, name in ipairs { "alpha", "arl", "threshold" } do
    if chosen[name] and key then refuse("give '%s' or '%s', not both", key, name) end
    key = chosen[name] and name or key
  end
  if not inner then
    return key and refuse("'%s' needs a detector from onset.detector", key) or { {} }
  end

  local own, rows = inner.options, {}
  if key == "alpha" and not own.change then
    refuse "'alpha' needs a detector with 'change'; this one takes 'arl'"
  end
  if key == "arl" and own.change then
    refuse "'arl' needs a detector without 'change'; this one takes 'alpha'"
  end
  if not key and own.threshold then return { { threshold = own.threshold } } end
  if not key then
    return { { alpha = own.alpha, target_arl = own.arl, threshold = inner.threshold } }
  end
  for i, threshold in ipairs(key == "threshold" and chosen[key] or inner:thresholds(chosen[key])) do
    rows[i] = {
      threshold = threshold,
      alpha = chosen.alpha and chosen.alpha[i],
      target_arl = chosen.arl and chosen.arl[i],
    }
  end
  return rows
end

--- One set of runs, with a tally for each row. `alarms` gives each run's alarm times by row.
---@alias onset.Runner fun(changes: onset.Array, show: fun(done: number)): onset.Tally[], function

---@param inner onset.DetectorInner
---@param before onset.Source
---@param after onset.Source
---@param rows onset.StudyRow[]
---@param chosen table
---@return onset.Runner
local function in_kernels(inner, before, after, rows, chosen)
  local ascending, place = {}, {}
  for i, row in ipairs(rows) do
    ascending[i] = row.threshold
  end
  table.sort(ascending)
  for k, threshold in ipairs(ascending) do
    place[threshold] = k
  end
  local function by_row(list)
    local ordered = {}
    for i, row in ipairs(rows) do
      local value = list[place[row.threshold]]
      ordered[i] = value == value and value or nil
    end
    return ordered
  end

  local given =
    { thresholds = native.array(ascending), max_steps = chosen.max_steps, seed = chosen.seed }
  given.before = paths.increments(inner, before, given.thresholds, 30 * chosen.runs)
  given.after = paths.increments(inner, after, given.thresholds, 30 * chosen.runs)
  local step = inner.rule.kernel
  local keeps_alarms = not inner.chains
      and (select(2, given.before.sampler:cost()) or select(2, given.after.sampler:cost()))
    or (step ~= nil and not step.compiled)
    or (inner.particles ~= nil and chosen.runs * #rows <= 1e6)

  -- Cheap compiled runs can be repeated exactly, so their alarm times are not stored until asked for.
  return function(changes, show)
    local function run(alarms, report)
      return paths.run(
        inner,
        setmetatable({ changes = changes, alarms = alarms }, { __index = given }),
        report
      )
    end
    local found = run(keeps_alarms, show)
    return by_row(found.tallies),
      function()
        local times = {}
        for i, row in ipairs(assert(found.alarms or run(true).alarms)) do
          times[i] = by_row(row)
        end
        return times
      end
  end
end

---@param inner onset.DetectorInner?
---@param before any the truth
---@param after any likewise
---@param rows onset.StudyRow[]
---@param chosen table
---@return onset.Runner
local function make_runner(inner, before, after, rows, chosen)
  if settings.is_chain(before) or settings.is_chain(after) or inner and inner.chains then
    local chains = require "onset.study.chains"
    chains.check(before, after, inner)
    return inner and in_kernels(inner, before:reader(), after:reader(), rows, chosen)
      or chains.stepwise(before, after, chosen)
  end
  local early = truth.source(before, "before", chosen, inner and inner.width)
  local late = truth.source(after, "after", chosen, inner and inner.width or early.width)
  return inner and in_kernels(inner, early, late, rows, chosen) or stepwise(early, late, chosen)
end

---@param given onset.SimulateOptions
---@return onset.Study
return function(given)
  local chosen = options.read("onset.simulate", given, CHECKS, { "detector" })
  local inner = detect.is_detector(chosen.detector) and chosen.detector.inner or nil
  local own = inner and inner.options or {}
  local rows = plan_rows(inner, chosen)
  local longest = own.arl or 0
  for _, row in ipairs(rows) do
    longest = math.max(longest, row.target_arl or 0)
  end
  local prior = chosen.change or own.change
  local latest = type(prior) == "table" and (prior.upper or prior.lower + 50 / prior.p)
    or prior ~= huge and prior
    or 0
  chosen.max_steps = chosen.max_steps
    or math.ceil(math.min(math.max(1e6, 1000 * longest) + latest, 1e15))
  chosen.runs, chosen.seed = chosen.runs or 1000, chosen.seed or native.fresh_seed()

  local runner =
    make_runner(inner, chosen.before or own.before, chosen.after or own.after, rows, chosen)
  local study = Study.new(rows, chosen.runs, chosen.seed, chosen.max_steps)

  -- A detector for an open-ended stream is also run with no change at all.
  local measures_arl = own.arl or not prior
  local bar <close> = Progress.new("simulating", chosen.progress)
  local function timed(changes, from, to)
    local started = os.clock()
    local tallies, alarms = runner(changes, function(done) bar:show(from + done * (to - from)) end)
    return { changes = changes, tallies = tallies, alarms = alarms, seconds = os.clock() - started }
  end
  if measures_arl then
    study:add_quiet_runs(timed(paths.changes(huge, chosen.runs, chosen.seed), 0, 0.95))
  end
  study:add_runs(
    timed(paths.changes(prior or 0, chosen.runs, chosen.seed), measures_arl and 0.95 or 0, 1),
    prior ~= nil
  )
  return study
end
