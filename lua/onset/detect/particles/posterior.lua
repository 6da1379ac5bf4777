-- What a particle rule believes of the change, given that there has been one.
local errors = require "onset.errors"
local format = require "onset.format"

--- One unknown parameter. `lower` and `upper` enclose the central 95%.
---@class onset.Belief
---@field name string
---@field mean number
---@field sd number
---@field median number
---@field lower number
---@field upper number
---@field draws onset.Array equally weighted, and in the same order for every parameter of a side

---@class onset.ChangePosterior
---@field change integer the likeliest first observation of the new regime
---@field probability table<integer, number> of each observation from `first` to `time` being that
---@field first integer
---@field time integer
---@field earlier number the probability of all observations before `first`
---@field lower? integer with `upper`, encloses the central 95%; nil if that reaches before `first`
---@field upper integer
---@field before table<string, onset.Belief>
---@field after table<string, onset.Belief>
---@field beliefs onset.Belief[] all of them in order, each named with its side
local Posterior = {}
Posterior.__index = Posterior

local TAIL = 0.025

---@param name string
---@param draws onset.Array
---@return onset.Belief
local function belief_of(name, draws)
  local sorted = draws:sorted()
  local function quantile(share) return sorted[math.ceil(share * #sorted)] end
  return {
    name = name,
    mean = draws:mean(),
    sd = #draws > 1 and draws:sd() or 0,
    median = quantile(0.5),
    lower = quantile(TAIL),
    upper = quantile(1 - TAIL),
    draws = draws,
  }
end

--- Draws the probability of each change time, and a histogram of each parameter.
---@param path? string
---@param given? { title?: string, time?: onset.Series }
function Posterior:plot(path, given) require "onset.plot.posterior"(self, path, given) end

---@return string
function Posterior:__tostring()
  local likeliest = self.probability[self.change]
  local text = ("change at %d (%s; 95%% between %s and %d)"):format(
    self.change,
    likeliest and "probability " .. format.value(likeliest) or "roughly",
    self.lower or ("before %d"):format(self.first),
    self.upper
  )
  return text
    .. "\n"
    .. format.estimates(
      self.beliefs,
      { "name", "mean", "sd", "lower", "median", "upper" },
      { "mean", "lower", "median", "upper" }
    )
end

--- Nil while there can have been no change.
---@param core onset.native.Detector
---@param rule onset.ParticleRule
---@return onset.ChangePosterior?
return function(core, rule)
  local found = errors.check(nil, core:posterior())
  if not found then return nil end
  local self = {
    change = found.change,
    probability = {},
    first = found.first,
    time = core:state(),
    earlier = found.earlier,
    upper = found.first - 1,
    beliefs = {},
  }
  local below = found.earlier
  for i, probability in ipairs(found.probabilities) do
    local time = found.first + i - 1
    if below <= TAIL then self.lower = time end
    if below < 1 - TAIL then self.upper = time end
    self.probability[time], below = probability, below + probability
  end
  for _, side in ipairs { "before", "after" } do
    self[side] = {}
    for j, name in ipairs(rule.families[side].side.unknowns.names) do
      self[side][name] = belief_of(side .. "." .. name, found[side]:column(j))
      table.insert(self.beliefs, self[side][name])
    end
  end
  return setmetatable(self, Posterior)
end
