-- The posterior for one number of components, with label switching undone.
local Fit = require "onset.sample.fit"
local errors = require "onset.errors"
local native = require "onset.native"
local sampler = require "onset.mixture.sampler"
local text = require "onset.mixture.text"

---@class onset.MixtureGiven
---@field draws onset.Array a row for each, as in src/mixture/draws.h
---@field fit onset.Fit

local OWNER, ENOUGH_DRAWS, RATE = "onset.mixture", 1000, 2

--- The run's own draws of this size, or if they are too few, those of chains that are held to it.
---@param result onset.Mixture
---@param k integer
---@return onset.Array draws, string source
local function draws_of_size(result, k)
  local run = result.run
  local draws = errors.check(OWNER, native.mixture_relabel(result.kept, k))
  if #draws >= math.max(math.min(ENOUGH_DRAWS, run.chains * run.draws // 4), 4 * run.chains) then
    return draws, "of the run"
  end
  local held = setmetatable({ components = native.filled(#result.components, 0) }, {
    __index = result.prior,
  })
  held.components[k] = 1
  local kept = sampler.run(run, held, result.data).kept
  return errors.check(OWNER, native.mixture_relabel(kept, k)), "of a new run with k held fixed"
end

--- In the data's own units.
---@param result onset.Mixture
---@param draws onset.Array
---@param k integer
---@return string[] names, onset.Array rows
local function variables_of(result, draws, k)
  local centre, unit, names, columns = result.data.centre, result.data.unit, {}, {}
  local function add(name, offset, convert)
    for j = 1, k do
      names[#names + 1] = ("%s[%d]"):format(name, j)
      columns[#names] = convert(draws:column(3 * j + offset))
    end
  end
  add("mean", 1, function(means) return centre + unit * means end)
  add("sd", 2, function(precisions) return unit / precisions ^ 0.5 end)
  add("weight", 0, function(weights) return weights end)
  add("precision", 2, function(precisions) return precisions / unit ^ 2 end)
  if not result.prior.precision_rate then
    names[#names + 1] = "precision_rate"
    columns[#names] = draws:column(RATE) * unit ^ 2
  end
  return names, native.join(columns)
end

---@param result onset.Mixture
---@param k integer
---@return onset.MixtureGiven
return function(result, k)
  local draws, source = draws_of_size(result, k)
  local names, rows = variables_of(result, draws, k)
  -- Chains visit a size unequally often, so their draws are laid end to end and cut evenly.
  local chains, length = {}, #rows // result.run.chains
  for c = 1, result.run.chains do
    chains[c] = rows:slice((c - 1) * length + 1, c * length)
  end
  local heading = ("given k = %d: %s %s"):format(k, text.chains(#chains, length), source)
  return {
    draws = draws,
    fit = Fit.new { variables = names, seed = result.seed, chains = chains, heading = heading },
  }
end
