-- Mixtures against the exact posteriors in $ONSET_REFERENCE.
local helpers = require "helpers"
local json = require "dkjson"
local onset = require "onset"

local close = helpers.close

local function read(name)
  local stem = ("%s/mixture/%s"):format(os.getenv "ONSET_REFERENCE", name)
  return onset.read_csv(stem .. ".csv").y, json.decode(helpers.read(stem .. ".expected.json"))
end

local function fixed(weights, components)
  return {
    mean = 0,
    mean_variance = 5,
    precision_shape = 2.5,
    precision_rate = 2.5,
    weights = weights,
    components = components,
  }
end

local function agrees(result, wanted, errors)
  for k, probability in ipairs(wanted) do
    local mcse = math.sqrt(result.mcse[k] ^ 2 + (errors and errors[k] or 0) ^ 2)
    close(probability, result.components[k], math.min(4 * mcse, 0.01), "k = " .. k)
  end
end

for name in ("overlap100 weak100 single100"):gmatch "%S+" do
  for _, weights in ipairs { 1, { 2, 1 } } do
    it(
      ("chooses between one and two components for %s, with %s weights"):format(
        name,
        weights == 1 and "even" or "uneven"
      ),
      function()
        local y, wanted = read(name)
        local result =
          onset.mixture(y, { max_components = 2, prior = fixed(weights), draws = 6e4, seed = 1 })
        agrees(result, { 1 - wanted.p_k2, wanted.p_k2 })
        local factor, log_error = result:bayes_factor(2, 1)
        close(wanted.log_bayes_factor_21, math.log(factor), 4 * log_error, "log Bayes factor")

        local one = result:given(1):summary()
        for _, variable in ipairs { "mean", "precision" } do
          local found, sd = one[variable .. "[1]"], wanted.given_k1[variable .. "_sd"]
          close(wanted.given_k1[variable .. "_mean"], found.mean, 4 * found.mcse, variable)
          close(sd, found.sd, 4 * sd / math.sqrt(2 * found.ess_tail), variable .. "'s sd")
        end
        for key, given in pairs { averaged = {}, given_k1 = { 1 }, given_k2 = { 2 } } do
          for i, density in ipairs(result:density(wanted.predictive.x, given[1])) do
            close(wanted.predictive[key][i], density, 0.003 * math.sqrt(density), key)
          end
        end
      end
    )
  end
end

for name in ("tiny8 tiny9 tiny10"):gmatch "%S+" do
  for key, prior in pairs {
    one_or_two = fixed(1),
    fixed_uniform = fixed(1),
    fixed_poisson = fixed(3, onset.dist.poisson(2)),
    hierarchical = {},
  } do
    it(("has the posterior of %s under the prior %s"):format(name, key), function()
      local y, all = read(name)
      local wanted = all[key]
      local result =
        onset.mixture(y, { max_components = wanted.k_max, prior = prior, draws = 5e4, seed = 1 })
      agrees(result, wanted.posterior_k)
      for k, probability in ipairs(wanted.posterior_occupied) do
        close(probability, result.occupied[k], 0.01, k .. " occupied")
      end
    end)
  end
end

it("has the posterior of the galaxy velocities", function()
  local y, wanted = read "galaxy"
  agrees(onset.mixture(y, { draws = 2e5, seed = 1 }), wanted.posterior_k, wanted.posterior_k_se)
end)
