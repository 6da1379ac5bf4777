-- The result of onset.mixture.
local array = require "onset.array"
local condition = require "onset.mixture.given"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local sampler = require "onset.mixture.sampler"
local text = require "onset.mixture.text"

---@class onset.Mixture
---@field components number[] the posterior probability of each number k, empty components included
---@field mcse number[] the Monte Carlo error of each
---@field occupied number[] the probability that k components hold an observation
---@field mode integer the likeliest k
---@field ess? number effective draws of k; nil if k never varied
---@field rhat? number of k, likewise
---@field acceptance { split?: number, merge?: number, birth?: number, death?: number } of those tried
---@field resolution number the step that the data were taken to be rounded to, or 0
---@field prior onset.MixturePrior in full
---@field seed integer
---@field series onset.Array
---@field run onset.MixtureRun
---@field data onset.MixtureData
---@field kept onset.Array draws as in src/mixture/draws.h, in the units of `data`
---@field package conditionals table<integer, onset.MixtureGiven>
local Mixture = {}
Mixture.__index = Mixture

---@param value number
---@return number?
local function if_defined(value) return value == value and value or nil end

--- Runs the chains.
---@param series onset.Array
---@param data onset.MixtureData
---@param prior onset.MixturePrior
---@param run onset.MixtureRun
---@return onset.Mixture
function Mixture.new(series, data, prior, run)
  local found, mode, acceptance = sampler.run(run, prior, data), 1, {}
  for k, probability in ipairs(found.probabilities) do
    if probability > found.probabilities[mode] then mode = k end
  end
  for move, tried in pairs(found.tried) do
    acceptance[move] = if_defined(found.accepted[move] / tried)
  end
  return setmetatable({
    components = found.probabilities:totable(),
    mcse = found.errors:totable(),
    occupied = found.occupied:totable(),
    mode = mode,
    ess = if_defined(found.ess),
    rhat = if_defined(found.rhat),
    acceptance = acceptance,
    resolution = data.resolution,
    prior = prior,
    seed = run.seed,
    series = series,
    run = run,
    data = data,
    kept = found.kept,
    conditionals = {},
  }, Mixture)
end

---@param self any
---@return onset.Mixture
local function checked(self)
  if getmetatable(self) ~= Mixture then
    errors.raise "call a mixture's methods with a colon, as in result:given(2)"
  end
  return self
end

---@param self onset.Mixture
---@param owner string
---@param k any
---@return integer
local function size_from(self, owner, k)
  return options.argument(owner, "k", k, options.integer(1, #checked(self).components))
end

---@param self onset.Mixture
---@param owner string
---@param k any the mode by default
---@return onset.MixtureGiven, integer k
local function conditional(self, owner, k)
  k = size_from(self, owner, k == nil and checked(self).mode or k)
  self.conditionals[k] = self.conditionals[k] or condition(self, k)
  return self.conditionals[k], k
end

---@param self onset.Mixture
---@param owner string
---@param x any
---@return onset.Array
local function standardised(self, owner, x)
  local values = array.observations(type(x) == "number" and { x } or x, owner)
  return (values - self.data.centre) / self.data.unit
end

--- The posterior for k components, as a fit with mean[j], sd[j], weight[j] and precision[j].
---@param k? integer the mode by default
---@return onset.Fit
function Mixture:given(k) return conditional(self, "given", k).fit end

---@class onset.MixtureComponent
---@field component integer
---@field weight number
---@field mean number
---@field sd number

--- Each component's posterior medians. Means would be swayed by the draws in which it is empty.
---@param k? integer the mode by default
---@return onset.MixtureComponent[]
function Mixture:estimates(k)
  local given, size = conditional(self, "estimates", k)
  local function median(name, j)
    local draws = native.join(given.fit:draws(("%s[%d]"):format(name, j))):flat()
    return draws:sorted()[(#draws + 1) // 2]
  end
  local rows = {}
  for j = 1, size do
    rows[j] = {
      component = j,
      weight = median("weight", j),
      mean = median("mean", j),
      sd = median("sd", j),
    }
  end
  return rows
end

--- The evidence for `k` components over that for `against`.
---@param k integer
---@param against integer
---@return number factor
---@return number error of its logarithm, at most
function Mixture:bayes_factor(k, against)
  local function evidence(size)
    size = size_from(self, "bayes_factor", size)
    local prior, posterior = self.prior.components[size], self.components[size]
    if prior == 0 then errors.raise("bayes_factor: the prior rules out k = %d", size) end
    return posterior / prior, self.mcse[size] / posterior
  end
  local first, first_error = evidence(k)
  local second, second_error = evidence(against)
  if first == 0 and second == 0 then
    errors.raise("bayes_factor: no chain visited k = %d or k = %d", k, against)
  end
  return first / second, k == against and 0 or first_error + second_error
end

--- The predictive density of a new observation, at a number or at each of a series.
---@param x number|onset.Series
---@param k? integer by default, the average over all
---@return any
function Mixture:density(x, k)
  local draws = k == nil and checked(self).kept or conditional(self, "density", k).draws
  local found =
    errors.check("density", native.mixture_density(draws, standardised(self, "density", x)))
  return (type(x) == "number" and found[1] or found) / self.data.unit
end

--- A row for each observation, with the probability that it came from each component of `given(k)`.
--- A missing one gets the components' weights.
---@param k? integer the mode by default
---@param x? onset.Series other values to place, instead of the observations
---@return onset.Array
function Mixture:membership(k, x)
  local given, size = conditional(self, "membership", k)
  local values = standardised(self, "membership", x or self.series)
  return (errors.check("membership", native.mixture_membership(given.draws, values, size)))
end

--- The number of components in each kept draw, as a series for each chain.
---@return onset.Array[]
function Mixture:trace()
  local sizes, chains = native.mixture_sizes(checked(self).kept), {}
  local length = #sizes // self.run.chains
  for c = 1, self.run.chains do
    chains[c] = sizes:slice((c - 1) * length + 1, c * length)
  end
  return chains
end

--- Each reason to distrust the posterior of k, in a sentence.
---@return string[]
function Mixture:warnings() return text.warnings(checked(self)) end

---@param path? string
---@param given? onset.MixturePlotOptions
function Mixture:plot(path, given) require "onset.plot.mixture"(checked(self), path, given) end

Mixture.__tostring = text.describe

return Mixture
