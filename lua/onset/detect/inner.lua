-- What a detector computes with, built from its options.
local array = require "onset.array"
local errors = require "onset.errors"
local increment = require "onset.detect.increment"
local native = require "onset.native"
local rules = require "onset.detect.rules"
local settings = require "onset.detect.settings"

--- It has an increment for known models, and else a particle rule.
---@class onset.DetectorInner
---@field options onset.DetectorOptions
---@field rule onset.Rule
---@field increment? onset.Kernel
---@field particles? onset.ParticleRule
---@field chains? onset.ChainPair which turns symbols into what the increment takes
---@field core onset.native.Detector
---@field width integer of an observation, or 0 for a number
---@field threshold number
---@field scale? number|{ before: number, after: number }
local Inner = {}
Inner.__index = Inner

--- The thresholds that a detector with these options would have, for each value of alpha or arl.
---@param targets number[]
---@return number[]
function Inner:thresholds(targets)
  local chosen = self.options
  if chosen.calibrate or not settings.has_bound(chosen) then
    return require("onset.detect.calibrate").thresholds(self, targets)
  end
  local thresholds = {}
  for i, target in ipairs(targets) do
    thresholds[i] = settings.nominal_threshold(chosen, target)
  end
  return thresholds
end

--- A core in its first state.
---@return onset.native.Detector
function Inner:new_core()
  return native.detector(
    self.rule,
    self.particles or self.increment.native,
    self.threshold,
    self.width
  )
end

--- What a core takes for a series, and for chains a way to make part of the series their past.
---@param series any
---@return onset.Array rows, fun(count: integer)? follow
function Inner:rows(series)
  if self.chains then return self.chains:rows(series) end
  return array.from(series, self.width)
end

--- From a fresh state, takes a series up to `max_steps`.
---@param series any
---@param stop_at_alarm boolean
---@param max_steps? integer
---@return any statistics, onset.Array rows
function Inner:scan(series, stop_at_alarm, max_steps)
  local rows, follow = self:rows(series)
  if max_steps and max_steps < #rows then rows = rows:slice(1, max_steps) end
  local statistics = errors.check(nil, self.core:scan(rows, stop_at_alarm))
  if follow then follow((self.core:state())) end
  return statistics, rows
end

function Inner:reset()
  self.core:reset()
  if self.chains then self.chains:set_past {} end
end

---@return onset.Kernel[]
function Inner:kernels()
  local kernels = { self.increment }
  for _, name in ipairs(self.particles and { "before", "after" } or {}) do
    local own = self.particles.families[name].side.kernels
    table.move(own, 1, #own, #kernels + 1, kernels)
  end
  kernels[#kernels + 1] = self.rule.kernel
  return kernels
end

---@param core? onset.native.Detector its own by default
---@return onset.ChangePosterior?
function Inner:posterior(core)
  return self.particles
    and require "onset.detect.particles.posterior"(core or self.core, self.particles)
end

---@param chosen onset.DetectorOptions
---@param rule onset.Rule
---@return onset.Kernel, (number|table)? scale
local function make_increment(chosen, rule)
  local before = chosen.before --[[@as onset.Model]]
  local after = chosen.after --[[@as onset.Model]]
  settings.settle_score(chosen, before, after)
  local pair, score, scale = increment.pair(before, after), chosen.score, chosen.scale
  if type(score) == "function" then return increment.custom(pair, score) end
  if score == "hyvarinen" and not scale then
    local decisive = rules.decisive_increment(rule, settings.working_threshold(chosen))
    scale = require "onset.detect.scale"(pair, decisive, chosen.seed)
  end
  local kernel, space =
    scale and increment.hyvarinen(pair, scale) or increment.log(pair), chosen.before.space
  return space:equals(chosen.after.space) and increment.tabulated(kernel, space) or kernel, scale
end

---@param chosen onset.DetectorOptions
---@return onset.DetectorInner
function Inner.new(chosen)
  local self = setmetatable({ options = chosen, rule = rules.make(chosen) }, Inner)
  local Pair = (chosen.before.is_chain or chosen.after.is_chain) and require "onset.detect.chains"
  self.width = Pair and Pair.WIDTH or chosen.before.space.dim or 0
  if Pair then
    self.chains, self.increment = Pair.new(chosen), Pair.increment()
  elseif settings.has_unknowns(chosen) then
    self.particles, self.scale = require "onset.detect.particles"(chosen)
  else
    self.increment, self.scale = make_increment(chosen, self.rule)
  end
  self.threshold = chosen.threshold or self:thresholds({ settings.target(chosen) })[1]
  self.core = self:new_core()
  return self
end

return Inner
