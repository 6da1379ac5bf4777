-- A detector's options, checked against each other and with their defaults filled in.
local change = require "onset.detect.change"
local errors = require "onset.errors"
local model = require "onset.model"
local options = require "onset.options"

local settings = {}

---@class onset.UserRule
---@field start number
---@field step fun(statistic: number, z: number): number

---@class onset.DetectorOptions
---@field before onset.Model|onset.Chain
---@field after onset.Model|onset.Chain
---@field score? "log"|"hyvarinen"|fun(model: onset.Model, x: any): number
---@field change? onset.ChangePrior for a change that is expected
---@field alpha? number the most that the probability of a false alarm may be; 0.05 with `change`
---@field arl? number the least that the mean time to a false alarm may be; 10,000 without `change`
---@field rule? "shiryaev"|"cusum"|"shiryaev-roberts"|onset.UserRule
---@field scale? number|{ before: number, after: number } of the Hyvärinen score; found if left out
---@field threshold? number
---@field calibrate? boolean find the threshold by simulation
---@field seed? integer for the particles, the scale and calibration; 1 by default
---@field particles? integer for each side that has unknowns; 1000 by default
---@field ess? number the share of them below which the effective sample size brings a move; 0.5 by default

settings.check_arl = options.number_that(
  "a finite number from 1 up",
  function(x) return 1 <= x and x < math.huge end
)
settings.check_threshold = options.number_that("a number", function(x) return x > -math.huge end)

---@param value any
---@return boolean
function settings.is_chain(value) return type(value) == "table" and value.is_chain == true end

---@type onset.Check
local function check_side(value)
  if settings.is_chain(value) then return value end
  if type(value) == "table" and settings.is_chain(rawget(value, "model")) then
    return nil, "a model, such as this tuning's 'model'"
  end
  return model.check(value)
end

local CHECKS = {
  before = check_side,
  after = check_side,
  score = options.either(options.choice("log", "hyvarinen"), options.func),
  change = change.check,
  alpha = options.fraction,
  arl = settings.check_arl,
  rule = options.either(
    options.choice("shiryaev", "cusum", "shiryaev-roberts"),
    options.nested("rule", { start = options.number, step = options.func }, { "start", "step" })
  ),
  scale = options.either(
    options.positive,
    options.nested(
      "scale",
      { before = options.positive, after = options.positive },
      { "before", "after" }
    )
  ),
  threshold = settings.check_threshold,
  calibrate = options.boolean,
  seed = options.seed,
  particles = options.integer(1, 1e8),
  ess = options.probability,
}

---@param message string
---@param ... any
local function refuse(message, ...) errors.raise("onset.detector: " .. message, ...) end

---@param chosen onset.DetectorOptions
---@return boolean
function settings.has_unknowns(chosen)
  return chosen.before.has_priors or chosen.after.has_priors or false
end

---@param before onset.Space
---@param after onset.Space
---@param score any
local function check_spaces(before, after, score)
  if before.dim ~= after.dim then
    refuse("'before' (%s) and 'after' (%s) differ in dim", before, after)
  end
  if (before.kind == "real") ~= (after.kind == "real") and type(score) ~= "function" then
    refuse("'before' is %s and 'after' is %s, so their densities cannot be compared", before, after)
  end
end

--- Whether a normaliser is given, or is quick to find for each particle.
---@param side onset.Model
---@param may_integrate boolean
---@return boolean
local function is_normalised(side, may_integrate)
  local is_small = side.space.size <= (side.space.two_valued and 12 or 2)
  return side.definition.log_density ~= nil
    and (side.definition.log_normalizer ~= nil or (may_integrate and is_small))
end

--- Chooses the score, and checks it against the models.
---@param chosen onset.DetectorOptions
---@param before onset.Model with any unknowns bound to values
---@param after onset.Model likewise
function settings.settle_score(chosen, before, after)
  check_spaces(before.space, after.space, chosen.score)
  -- Only the log score can learn `before` at full speed and with a proven promise.
  local learns = chosen.before.has_priors or false
  local has_counts = before.space.kind == "count" or after.space.kind == "count"
  local suits_log = has_counts or (is_normalised(before, learns) and is_normalised(after, learns))
  chosen.score = chosen.score or (suits_log and not chosen.scale and "log" or "hyvarinen")
  if chosen.scale and chosen.score ~= "hyvarinen" then
    refuse "'scale' belongs to the Hyvärinen score"
  end
  if type(chosen.score) == "function" then return end

  local needs = chosen.score == "log" and "log_density" or "hyvarinen"
  before:known("onset.detector: 'before'", needs)
  after:known("onset.detector: 'after'", needs)
  if chosen.score == "hyvarinen" and not before.space:equals(after.space) then
    refuse(
      'the Hyvärinen score needs one support, not %s and %s; use score = "log"',
      before.space,
      after.space
    )
  end
end

---@param chosen onset.DetectorOptions
local function settle_rule(chosen)
  if chosen.alpha and not chosen.change then
    refuse "'alpha' needs 'change', the prior on the change time; for an open-ended stream use 'arl'"
  end
  if chosen.arl and chosen.change then refuse "give 'arl' or 'change', not both" end
  if chosen.rule == "shiryaev" and not chosen.change then
    refuse "the Shiryaev rule needs 'change'"
  end
  if chosen.threshold and chosen.calibrate then
    refuse "give 'threshold' or 'calibrate', not both"
  end
  chosen.rule = chosen.rule
    or (
      chosen.change and "shiryaev"
      or settings.has_unknowns(chosen) and "shiryaev-roberts"
      or "cusum"
    )
  if chosen.change then
    chosen.alpha = chosen.alpha or 0.05
  else
    chosen.arl = chosen.arl or 10000
  end
  if not chosen.threshold and not settings.has_bound(chosen) then
    if chosen.calibrate == false then
      refuse "this score or rule needs a 'threshold', or calibration"
    end
    chosen.calibrate = true
  end
end

---@param chosen onset.DetectorOptions
---@return number # its alpha, or its arl
function settings.target(chosen) return (assert(chosen.alpha or chosen.arl)) end

--- Whether theory gives a threshold that keeps the promise.
---@param chosen onset.DetectorOptions
---@return boolean
function settings.has_bound(chosen)
  local is_built_in = type(chosen.score) ~= "function" and type(chosen.rule) == "string"
  return is_built_in and (chosen.rule == "shiryaev") == (chosen.change ~= nil)
end

--- That threshold.
---@param chosen onset.DetectorOptions
---@param target number a value of alpha or arl
---@return number
function settings.nominal_threshold(chosen, target)
  return math.log(chosen.change and (1 - target) / target or target)
end

--- The threshold, or one near it if that is yet to be calibrated.
---@param chosen onset.DetectorOptions
---@return number
function settings.working_threshold(chosen)
  return chosen.threshold or settings.nominal_threshold(chosen, settings.target(chosen))
end

--- The score is settled separately, since that needs values for any unknowns.
---@param given onset.DetectorOptions
---@return onset.DetectorOptions
function settings.read(given)
  local chosen = options.read("onset.detector", given, CHECKS, { "before", "after" })
  chosen.seed, chosen.particles, chosen.ess =
    chosen.seed or 1, chosen.particles or 1000, chosen.ess or 0.5
  for _, side in ipairs { "before", "after" } do
    if not (chosen[side].has_priors or chosen[side].is_chain) then
      chosen[side] = chosen[side]:known "onset.detector"
    end
  end
  settle_rule(chosen)
  return chosen
end

return settings
