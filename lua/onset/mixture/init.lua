-- onset.mixture: how many normal components, by reversible jumps.
local Mixture = require "onset.mixture.result"
local array = require "onset.array"
local options = require "onset.options"
local prepare = require "onset.mixture.data"
local priors = require "onset.mixture.prior"
local sampler = require "onset.mixture.sampler"

---@class onset.MixtureOptions
---@field max_components? integer 30 by default, or the length of a list in the prior
---@field prior? onset.MixturePrior
---@field draws? integer sweeps of each chain; 25,000 by default, and fewer for over 600 observations
---@field warmup? integer sweeps before those; a quarter as many by default, from 250 to 2500
---@field chains? integer 4 by default
---@field seed? integer
---@field resolution? number the step that the data were rounded to; found from their ties by default
---@field likelihood? boolean false draws from the prior

local mixture = {}

mixture.CHECKS = {
  max_components = options.integer(1, priors.MOST_COMPONENTS),
  prior = priors.check,
  draws = options.integer(10, 1e9),
  warmup = options.integer(0, 1e9),
  chains = options.integer(1, 256),
  seed = options.seed,
  resolution = options.not_negative,
  likelihood = options.boolean,
}

--- The posterior of the number of normal components in a sample, and of the components themselves.
---@param series onset.Series
---@param given? onset.MixtureOptions
---@return onset.Mixture
function mixture.fit(series, given)
  local y = array.observations(series, "onset.mixture")
  local chosen = options.read("onset.mixture", given, mixture.CHECKS)
  local data = prepare(y, chosen.resolution)
  local prior = priors.complete(chosen.prior or {}, chosen.max_components, data)
  return Mixture.new(y:slice(), data, prior, sampler.plan(chosen, data))
end

return mixture
