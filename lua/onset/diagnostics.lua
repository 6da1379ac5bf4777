-- onset.diagnostics: whether Markov chains have converged. The definitions are those of R's posterior
-- and coda packages. Each gives NaN where it is undefined, as it is for chains that never move.
local array = require "onset.array"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local summary = require "onset.sample.summary"

local NAN = 0 / 0

---@class onset.Diagnostics
local diagnostics = {}

---@param owner string
---@param series any
---@return onset.Array
local function read_series(owner, series)
  local draws = array.from(options.argument(owner, "draws", series, options.series), 0, owner)
  if #draws == 0 then errors.raise("%s: there are no draws", owner) end
  if (0 * draws):count_missing() > 0 then
    errors.raise("%s: a draw is missing or infinite", owner)
  end
  return draws
end

--- A lone series is taken for one chain.
---@param owner string
---@param given any
---@return onset.Array[]
local function read_chains(owner, given)
  options.argument(owner, "chains", given, options.series)
  if type(given[1]) == "number" or #given == 0 then return { read_series(owner, given) } end
  local chains = {}
  for k = 1, #given do
    chains[k] = read_series(owner, given[k])
    if #chains[k] ~= #chains[1] then
      errors.raise(
        "%s: chain %d has %d draws, and chain 1 has %d",
        owner,
        k,
        #chains[k],
        #chains[1]
      )
    end
  end
  return chains
end

---@param name string
---@return fun(chains: onset.Series[]): number
local function from_summary(name)
  return function(chains) return summary(read_chains("diagnostics." .. name, chains))[1][name] end
end

--- The larger of the rank-normalised split R-hats of the draws and of their distances from the median.
diagnostics.rhat = from_summary "rhat"
--- The split R-hat of the draws as they are.
diagnostics.rhat_basic = from_summary "rhat_basic"
--- The effective sample size after rank normalising.
diagnostics.ess_bulk = from_summary "ess_bulk"
--- The smaller of those for the 5% and 95% quantiles.
diagnostics.ess_tail = from_summary "ess_tail"
--- The effective sample size for the mean.
diagnostics.ess_basic = from_summary "ess_basic"
--- The Monte Carlo standard error of the mean.
diagnostics.mcse = from_summary "mcse"

---@param a onset.Array
---@param b onset.Array
---@return number
local function covariance(a, b) return ((a - a:mean()) * (b - b:mean())):sum() / (#a - 1) end

---@param probability number
---@param first number degrees of freedom
---@param second number
---@return number
local function f_quantile(probability, first, second)
  local low, high = -20, 20
  for _ = 1, 60 do
    local middle = (low + high) / 2
    if native.f_probability(math.exp(middle), first, math.min(second, 1e12)) < probability then
      low = middle
    else
      high = middle
    end
  end
  return math.exp(low)
end

--- Gelman and Rubin's scale reduction over all the draws, with Brooks and Gelman's correction.
---@param given onset.Series[]
---@return number
---@return number upper its 97.5% limit
function diagnostics.gelman_rubin(given)
  local chains = read_chains("diagnostics.gelman_rubin", given)
  local m, n, means, variances =
    #chains, #chains[1], native.filled(#chains, 0), native.filled(#chains, 0)
  for k, chain in ipairs(chains) do
    means[k], variances[k] = chain:mean(), chain:max() > chain:min() and chain:sd() ^ 2 or 0
  end
  means = means - means:mean()
  local within, between = variances:mean(), n * covariance(means, means)
  if m < 2 or within == 0 then return NAN, NAN end
  local within_error, growth = covariance(variances, variances) / m, 1 + 1 / m
  local error = (
    (n - 1) ^ 2 * within_error
    + growth ^ 2 * 2 * between ^ 2 / (m - 1)
    + 2 * (n - 1) * growth * n / m * covariance(variances, means ^ 2)
  ) / n ^ 2
  local freedom = 2 * (((n - 1) * within + growth * between) / n) ^ 2 / error
  local function reduction(factor)
    return math.sqrt((1 + 2 / (freedom + 1)) * (n - 1 + factor * growth * between / within) / n)
  end
  return reduction(1), reduction(f_quantile(0.975, m - 1, 2 * within ^ 2 / within_error))
end

--- The spectral density at zero, from the Yule-Walker autoregression with the least AIC.
---@param draws onset.Array
---@return number
local function long_run_variance(draws)
  local n = #draws
  if draws:max() == draws:min() then return 0 end
  local lags = native.autocovariances(
    draws - draws:mean(),
    math.min(n - 1, math.floor(10 * math.log(n, 10))) + 1
  )
  local weights, variance, least, found = {}, lags[1], math.huge, NAN
  for order = 0, #lags - 1 do
    local next_weights, sum = {}, 0
    if order > 0 then -- by Levinson's recursion
      local partial = lags[order + 1]
      for j, weight in ipairs(weights) do
        partial = partial - weight * lags[order + 1 - j]
      end
      partial = partial / variance
      for j = 1, order do
        next_weights[j] = j == order and partial or weights[j] - partial * weights[order - j]
        sum = sum + next_weights[j]
      end
      weights, variance = next_weights, variance * (1 - partial ^ 2)
    end
    local aic = n * math.log(variance) + 2 * order
    if aic < least then
      least, found = aic, variance * n / (n - order - 1) / (1 - sum) ^ 2
    end
  end
  return found
end

local GEWEKE =
  { first = options.fraction, last = options.fraction, intervals = options.integer(1, 1e4) }

--- The z-score of the gap between the means of the first tenth and the last half. With `intervals`, a list
--- of scores, for which ever more of the first half is left out; `starts` then holds where each begins.
---@param series onset.Series
---@param given? { first?: number, last?: number, intervals?: integer }
---@return any z, integer[]? starts
function diagnostics.geweke(series, given)
  local draws, chosen =
    read_series("diagnostics.geweke", series), options.read("diagnostics.geweke", given, GEWEKE)
  local first, last = chosen.first or 0.1, chosen.last or 0.5
  if first + last > 1 then
    errors.raise "diagnostics.geweke: 'first' and 'last' must not overlap"
  end
  local function score(start)
    local span = #draws - start
    local early = draws:slice(start, math.ceil(start + first * span))
    local late = draws:slice(math.floor(#draws - last * span))
    local variance = long_run_variance(early) / #early + long_run_variance(late) / #late
    return variance > 0 and (early:mean() - late:mean()) / math.sqrt(variance) or NAN
  end
  if not chosen.intervals then return score(1) end
  local scores, starts = {}, {}
  for k = 1, chosen.intervals do
    starts[k] = 1 + (k - 1) * (#draws // 2) // math.max(chosen.intervals - 1, 1)
    scores[k] = score(starts[k])
  end
  return scores, starts
end

--- The shortest interval that holds a share of the draws, of one series or of several chains.
---@param series onset.Series
---@param mass? number 0.95 by default
---@return number lower, number upper
function diagnostics.hpd(series, mass)
  mass = options.argument("diagnostics.hpd", "mass", mass or 0.95, options.fraction)
  local found = summary(read_chains("diagnostics.hpd", series), mass)[1]
  return found.hpd_lower, found.hpd_upper
end

--- Element k is the autocorrelation at lag k, and so element 0 is 1.
---@param series onset.Series
---@param max_lag? integer 100 by default, or as far as the series allows
---@return number[]
function diagnostics.autocorrelation(series, max_lag)
  local owner = "diagnostics.autocorrelation"
  local draws = read_series(owner, series)
  max_lag = options.argument(
    owner,
    "max_lag",
    max_lag or math.min(100, #draws - 1),
    options.integer(0, #draws - 1)
  )
  local lags = native.autocovariances(
    draws - (draws:max() > draws:min() and draws:mean() or draws[1]),
    max_lag + 1
  )
  return table.move(lags / lags[1], 1, max_lag + 1, 0, {})
end

return diagnostics
