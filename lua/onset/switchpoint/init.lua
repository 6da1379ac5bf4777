-- onset.switchpoint: the exact posterior of one change.
local array = require "onset.array"
local errors = require "onset.errors"
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"
local priors = require "onset.switchpoint.priors"
local timeline = require "onset.timeline"

---@class onset.SwitchpointOptions
---@field family? "poisson"|"bernoulli"|"normal"|"mean"|"meanvar" chosen from the data by default
---@field prior? table
---@field time? onset.Series|string[] a label for each position

---@class onset.Regime
---@field mean number of the rate, the probability or the mean
---@field sd number
---@field noise number the sd of an observation about that

--- All but the last three fields are given that there is a change.
---@class onset.Switchpoint
---@field family string
---@field prior table
---@field change integer the likeliest first observation of the new regime
---@field time? number|string its label
---@field lower integer with `upper`, encloses the central 95%
---@field upper integer
---@field probability onset.Array of each position being that
---@field before onset.Regime
---@field after onset.Regime
---@field level onset.Array the mean at each position
---@field spread onset.Array the predictive sd there
---@field imputed onset.Array the series, with the level in its gaps
---@field no_change number the probability of that, from even odds
---@field log_evidence number
---@field log_evidence_of_none number
---@field series onset.Array
---@field timeline onset.Timeline
local Switchpoint = {}
Switchpoint.__index = Switchpoint

local switchpoint = {}

switchpoint.FAMILIES = { "poisson", "bernoulli", "normal", "mean", "meanvar" }

local CHECKS = {
  family = options.choice(table.unpack(switchpoint.FAMILIES)),
  prior = options.table,
  time = timeline.check,
}
local QUANTITIES =
  { poisson = "rate", bernoulli = "probability", normal = "mean", meanvar = "mean" }

--- Draws the data with their mean, and the probability of each change time.
---@param path? string
---@param given? { title?: string, ylabel?: string }
function Switchpoint:plot(path, given)
  require "onset.plot.switchpoint"(self, path, given --[[@as table]])
end

---@return string
function Switchpoint:__tostring()
  local line, quantity = self.timeline, QUANTITIES[self.family]
  local function regime(side)
    local noise = quantity == "mean" and ", with noise of sd " .. format.value(side.noise) or ""
    return ("%s %s (sd %s)%s"):format(
      quantity,
      format.within(side.mean, side.sd),
      format.value(side.sd),
      noise
    )
  end
  local verdict = self.no_change > 0.5
      and "probably no change; if there is one, it is likeliest at "
    or "a change at "
  return format.record(verdict .. line:describe(self.change), {
    { "there", "probability " .. format.value(self.probability[self.change]) },
    { "95%", ("from %s to %s"):format(line:describe(self.lower), line:describe(self.upper)) },
    { "no change", "probability " .. format.value(self.no_change) },
    { "before", regime(self.before) },
    { "after", regime(self.after) },
    { "family", self.family },
  })
end

--- The normal families are solved in units of the prior, so that no sum loses digits.
---@param y onset.Array
---@param family string
---@param prior table
---@return table
local function solve(y, family, prior)
  local centre, unit = prior.mean or 0, prior.mean and math.sqrt(prior.rate) or 1
  local values = prior.mean and (y - centre) / unit or y
  local found = errors.check(
    "onset.switchpoint",
    native.switchpoint(values, family, {
      shape = prior.a or prior.shape,
      rate = prior.b or prior.mean and 1 or prior.rate,
      weight = prior.weight or 0,
      rounding = family == "meanvar" and priors.rounding(values) or 0,
    })
  )
  found.no_change = 1 / (1 + math.exp(found.log_evidence - found.log_evidence_of_none))
  if not prior.mean then return found end
  for _, side in ipairs { found.before, found.after } do
    side.mean, side.sd, side.noise = centre + unit * side.mean, unit * side.sd, unit * side.noise
  end
  local shift = (#y - y:count_missing()) * math.log(unit)
  found.log_evidence, found.log_evidence_of_none =
    found.log_evidence - shift, found.log_evidence_of_none - shift
  found.level, found.spread = centre + unit * found.level, unit * found.spread
  return found
end

---@param series onset.Series
---@param given? onset.SwitchpointOptions
---@return onset.Switchpoint
function switchpoint.find(series, given)
  local y = array.observations(series, "onset.switchpoint")
  local chosen = options.read("onset.switchpoint", given, CHECKS)
  if #y - y:count_missing() < 2 then
    errors.raise "onset.switchpoint: a change needs at least two observations"
  end
  local line = timeline.of(chosen.time, #y, "onset.switchpoint")
  line:require_order()
  local family = chosen.family == "mean" and "normal"
    or chosen.family
    or priors.choose_family(y, chosen.prior or {})
  local prior = priors.complete(y, family, chosen.prior or {})
  local found = solve(y, family, prior)
  found.family, found.prior, found.series, found.timeline = family, prior, y, line
  found.time, found.imputed = line:label(found.change), y:slice()
  for i = 1, y:count_missing() > 0 and #y or 0 do
    if y[i] ~= y[i] then found.imputed[i] = found.level[i] end
  end
  return setmetatable(found, Switchpoint)
end

return switchpoint
