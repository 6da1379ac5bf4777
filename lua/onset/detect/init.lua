-- onset.detector: a stopping rule between two models.
local Inner = require "onset.detect.inner"
local errors = require "onset.errors"
local explain = require "onset.model.explain"
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"
local settings = require "onset.detect.settings"

--- The fields are for reading only.
---@class onset.Detector
---@field update fun(self: onset.Detector, x: onset.Point|onset.Array|onset.Symbol): boolean true while in alarm
---@field time integer observations so far
---@field statistic number the log odds of a change, or the log CUSUM or Shiryaev-Roberts statistic
---@field change? integer the likeliest first observation of the new regime
---@field threshold number
---@field scale? number|{ before: number, after: number }
---@field seed integer
---@field posterior? onset.ChangePosterior for unknown parameters; worked out at each reading
---@field low_ess_rate number the share of steps at which a low ESS brought a move
---@field acceptance_rate number of the moves' proposals, or NaN if there have been none
---@field inner onset.DetectorInner
local Detector = {}

---@type table<string, fun(inner: onset.DetectorInner): any>
local FIELDS = {
  time = function(inner) return (inner.core:state()) end,
  statistic = function(inner) return inner.core:statistic() end,
  change = function(inner)
    if inner.particles then return (inner:posterior() or {}).change end
    local _, change = inner.core:state()
    return change > 0 and change or nil
  end,
  threshold = function(inner) return inner.threshold end,
  scale = function(inner) return inner.scale end,
  seed = function(inner) return inner.options.seed end,
  posterior = function(inner) return inner:posterior() end,
  low_ess_rate = function(inner) return (inner.core:rates()) end,
  acceptance_rate = function(inner) return (select(2, inner.core:rates())) end,
}

---@param key any
---@return any
function Detector:__index(key)
  local field = FIELDS[key]
  if field then return field(self.inner) end
  return Detector[key]
end

---@param key any
---@param value any
function Detector:__newindex(key, value)
  if FIELDS[key] then
    errors.raise("a detector's '%s' cannot be set; build another with that option", key)
  end
  rawset(self, key, value)
end

---@param self any
---@return onset.DetectorInner
local function inner_of(self)
  if getmetatable(self) ~= Detector then
    errors.raise "call a detector's methods with a colon, as in detector:run(series)"
  end
  return self.inner
end

--- Returns to the state before the first observation.
function Detector:reset() inner_of(self):reset() end

--- From a fresh state, the statistic after every observation, without stopping.
---@param series onset.Series
---@return onset.Array
function Detector:statistics(series) return (inner_of(self):scan(series, false)) end

--- From a fresh state, takes observations until the alarm or their end.
---@param source onset.Series|fun(t: integer): onset.Point?
---@param given? { max_steps?: integer }
---@return onset.Run
function Detector:run(source, given)
  inner_of(self)
  local max_steps = options.read("run", given, { max_steps = options.integer(0, 1e18) }).max_steps
  return require "onset.detect.run"(self, source, max_steps or math.maxinteger)
end

--- Draws a series with the statistic under it, and leaves the detector as it is.
---@param series onset.Series
---@param path? string
---@param given? onset.RunPlotOptions
function Detector:plot(series, path, given)
  local inner = inner_of(self)
  require("onset.plot.run").series(inner, inner:rows(series), path, given)
end

--- Writes the state to a file, which is replaced only once the new one is complete.
---@param path string
function Detector:save(path)
  require("onset.detect.saved").write(
    inner_of(self),
    options.argument("save", "path", path, options.path)
  )
end

--- Continues from a file that a detector with the same options saved.
---@param path string
---@return true? # nil if there is no such file
---@return string? message
function Detector:restore(path)
  return require("onset.detect.saved").read(
    inner_of(self),
    options.argument("restore", "path", path, options.path)
  )
end

--- Whether the score and the rule are compiled, and if not, why.
---@return onset.Explanation
function Detector:explain()
  local inner = inner_of(self)
  return explain.kernels(inner:kernels())
end

---@param chosen onset.DetectorOptions
---@return string
local function promise_of(chosen)
  if chosen.threshold then return "none: the threshold was set by hand" end
  local promise = chosen.change
      and ("the probability of a false alarm is at most %g"):format(chosen.alpha)
    or ("the mean time to a false alarm is at least %s"):format(format.value(chosen.arl))
  if chosen.before.has_priors then
    promise = promise .. ", on average over the prior of 'before'"
  end
  if chosen.calibrate then return promise .. ", by simulation" end
  return chosen.scale
      and "none: the scale was set by hand, so the false-alarm bound no longer holds"
    or promise
end

---@param side any
---@return string
local function describe(side) return side.is_chain and side:headline() or tostring(side) end

---@return string
function Detector:__tostring()
  local chosen, scale, explanation = self.inner.options, self.scale, self:explain()
  local scales = type(scale) == "table"
    and ("%g before, %g after"):format(scale.before, scale.after)
  local particles = self.inner.particles
  if particles and particles.has_own_scales then
    scales = ("each particle's own, with a median of %s"):format(format.value(scale))
  end
  local is_alarmed = select(3, self.inner.core:state())
  return format.record("detector", {
    { "before", describe(chosen.before) },
    { "after", describe(chosen.after) },
    { "score", type(chosen.score) == "string" and chosen.score or "the user's own" },
    { "scale", scales or scale },
    { "rule", type(chosen.rule) == "string" and chosen.rule or "the user's own" },
    {
      "particles",
      particles and ("%d, moved below an ESS of %g"):format(chosen.particles, chosen.ess),
    },
    { "change", chosen.change },
    { "threshold", self.threshold },
    { "promise", promise_of(chosen) },
    {
      "caution",
      settings.is_chain(chosen.before)
        and rawget(chosen.before, "smoothing") == 0
        and "any transition that 'before' never saw raises an alarm; fit it with 'smoothing'",
    },
    {
      "kernel",
      explanation.compiled and ("compiled (%s)"):format(native.instruction_set()) or explanation,
    },
    { "time", self.time },
    { "statistic", format.value(self.statistic) .. (is_alarmed and " (alarm)" or "") },
  })
end

local detect = {}

--- A detector of a change from one model to another.
---@param given onset.DetectorOptions
---@return onset.Detector
function detect.new(given)
  local inner = Inner.new(settings.read(given))
  local update = inner.chains and inner.chains:updater(inner.core)
    or inner.core:updater(errors.fail)
  return setmetatable({ inner = inner, update = update }, Detector)
end

---@param value any
---@return boolean
function detect.is_detector(value) return getmetatable(value) == Detector end

return detect
