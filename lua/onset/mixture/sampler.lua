-- How long the chains run, and the call that runs them.
local Progress = require "onset.progress"
local errors = require "onset.errors"
local native = require "onset.native"
local priors = require "onset.mixture.prior"

---@class onset.MixtureRun
---@field chains integer
---@field draws integer
---@field warmup integer
---@field thin integer
---@field seed integer
---@field likelihood boolean

local sampler = {}

local MOST_KEPT, MOST_WORK = 100000, 1e12

--- About a second's worth, until the observations are so many that 250 draws take longer.
---@param count integer
---@return integer
local function usual_draws(count) return 250 * math.max(1, math.min(100, 60000 // count)) end

---@param chosen onset.MixtureOptions
---@param data onset.MixtureData
---@return onset.MixtureRun
function sampler.plan(chosen, data)
  local count, chains = #data.values, chosen.chains or 4
  local draws = chosen.draws or usual_draws(count)
  local warmup = chosen.warmup or math.max(250, math.min(draws // 4, 2500))
  if (count + 100.0) * chains * (draws + warmup) > MOST_WORK then
    errors.raise(
      "onset.mixture: %d sweeps of %d observations would take hours; ask for fewer draws",
      chains * (draws + warmup),
      count
    )
  end
  return {
    chains = chains,
    draws = draws,
    warmup = warmup,
    thin = math.ceil(chains * draws / MOST_KEPT),
    seed = chosen.seed or native.fresh_seed(),
    likelihood = chosen.likelihood ~= false,
  }
end

--- Gives the fields of src/mixture/tally.h, and the kept draws in the units of `data.values`.
---@param run onset.MixtureRun
---@param prior onset.MixturePrior a complete one
---@param data onset.MixtureData
---@return table
function sampler.run(run, prior, data)
  local bar <close> = Progress.new "sampling"
  return (
    errors.check(
      "onset.mixture",
      native.mixture_sample(
        run.likelihood and data.values or native.filled(0, 0),
        priors.standardise(prior, data),
        setmetatable({ resolution = data.resolution / data.unit }, { __index = run }),
        function(done) bar:show(done) end
      )
    )
  )
end

return sampler
