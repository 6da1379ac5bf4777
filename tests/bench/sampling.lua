-- CPU seconds for an effective draw, and the exact switchpoint.
local helpers = require "helpers"
local onset = require "onset"
local posteriors = require "posteriors"
local samplers = require "bench.samplers"
local timing = require "bench.timing"

local folder <close> = timing.folder()
local generator, threads = onset.rng(1), onset.threads()

-- Stand-ins for kidiq and ar5, of the same sizes and much the same fitted values.
local kidiq, ar5, lags = { mom_iq = {}, kid_score = {} }, { y = {} }, {}
for i = 1, 434 do
  kidiq.mom_iq[i] = generator:normal(100, 15)
  kidiq.kid_score[i] = generator:normal(26 + 0.6 * kidiq.mom_iq[i], 18)
end
for t = 1, 200 do
  ar5.y[t] = generator:normal(0, 0.15)
  for lag, weight in ipairs(t > 5 and { 0.7, 0.44, 0.1, -0.04, -0.3 } or {}) do
    lags[t - 5] = lags[t - 5] or {}
    lags[t - 5][lag], ar5.y[t] = ar5.y[t - lag], ar5.y[t] + weight * ar5.y[t - lag]
  end
end
kidiq.mom_iq = onset.array(kidiq.mom_iq)

local coal, logistic = onset.read_csv "experiments/coal.csv", posteriors.logistic_data(10000, 20)
local schools = { -- Rubin, 1981
  n = 8,
  y = { 28, 8, -3, 7, -1, 1, 18, 12 },
  sigma = { 15, 10, 16, 11, 9, 11, 10, 18 },
}
local REGRESSION = [[
  for (i in 1:n) { y[i] ~ dnorm(alpha + inprod(x[i, ], beta), 1 / sigma^2) }
  for (j in 1:k) { beta[j] ~ dnorm(0, ifelse(prior_sd > 0, 0.01, 1e-8)) }
  alpha ~ dnorm(0, ifelse(prior_sd > 0, 0.01, 1e-8))
  sigma ~ dt(0, 0.16, 1) T(0, )]]

local CASES = {
  {
    name = "coal",
    data = coal,
    flat = { n = 111, disasters = coal.disasters },
    monitored = "early late start",
    jags = [[
      for (i in 1:n) { disasters[i] ~ dpois(ifelse(i <= start, early, late)) }
      for (i in 1:(n + 1)) { weight[i] <- 1 }
      early ~ dexp(1); late ~ dexp(1); start ~ dcat(weight)]],
  },
  {
    name = "eight_schools",
    data = schools,
    flat = schools,
    monitored = "mu tau theta z",
    jags = [[
      for (j in 1:n) { z[j] ~ dnorm(0, 1); theta[j] <- mu + tau * z[j]; y[j] ~ dnorm(theta[j], 1 / sigma[j]^2) }
      mu ~ dnorm(0, 0.04); tau ~ dt(0, 0.04, 1) T(0, )]],
  },
  {
    name = "kidiq",
    data = kidiq,
    stan = "regression",
    flat = {
      n = 434,
      k = 1,
      x = require("onset.native").join { kidiq.mom_iq },
      y = kidiq.kid_score,
      prior_sd = 0,
    },
    monitored = "alpha beta sigma",
    jags = REGRESSION,
  },
  {
    name = "ar5",
    data = ar5,
    stan = "regression",
    flat = { n = 195, k = 5, x = lags, y = { table.unpack(ar5.y, 6) }, prior_sd = 10 },
    monitored = "alpha beta sigma",
    jags = REGRESSION,
  },
  {
    name = "logistic",
    data = logistic,
    flat = { n = 10000, k = 20, x = logistic.x, y = logistic.y },
    seeds = 1,
    jags_draws = 100,
    monitored = "beta",
    jags = [[
      for (i in 1:n) { y[i] ~ dbern(ilogit(inprod(x[i, ], beta))) }
      for (j in 1:k) { beta[j] ~ dnorm(0, 0.16) }]],
  },
}

local function by_onset(case, seed)
  local started = os.clock()
  local fit =
    onset.sample { model = posteriors[case.name], data = case.data, seed = seed, progress = false }
  local time, least = os.clock() - started, math.huge
  for _, estimate in pairs(fit:summary()) do
    least = math.min(least, estimate.ess_bulk)
  end
  return time, least
end

--- The median over seeds.
local function cost(case, run)
  local costs = {}
  for seed = 1, case.seeds or 5 do
    local time, ess = run(seed)
    costs[seed] = time / ess
  end
  return onset.array(costs):sorted()[#costs // 2 + 1]
end

onset.threads(1)
for _, case in ipairs(CASES) do
  local task, own =
    "an effective draw, " .. case.name, cost(case, function(seed) return by_onset(case, seed) end)
  for _, metric in ipairs(samplers.has_stan and { "diag_e", "dense_e" } or {}) do
    timing.row(
      task,
      own,
      "CmdStan, " .. metric,
      cost(
        case,
        function(seed)
          return samplers.stan(folder.path, case.stan or case.name, case.flat, metric, seed)
        end
      )
    )
  end
  timing.row(
    task,
    own,
    "JAGS",
    cost(
      case,
      function()
        return samplers.jags(
          folder.path,
          case.jags,
          case.flat,
          case.monitored,
          case.jags_draws or 1000
        )
      end
    )
  )
end
onset.threads(threads)

local script = helpers.write(
  folder.path .. "/coal.lua",
  [[package.path = "tests/?.lua"
  local onset = require "onset"
  print(onset.sample { model = require("posteriors").coal, data = onset.read_csv "experiments/coal.csv" })]]
)
timing.row(
  "coal, from script to summary",
  timing.best(function() helpers.shell("ONSET " .. script) end),
  "target 50 ms"
)

for _, family in ipairs { "poisson", "normal" } do
  for _, length in ipairs { 1e3, 1e5, 1e7 } do
    local y = onset.dist[family](3):draw(length, { seed = 1 })
    timing.row(
      ("switchpoint, %s, each of %d points"):format(family, length),
      timing.best(function() onset.switchpoint(y) end) / length
    )
  end
end
timing.row(
  "onset switchpoint coal.csv",
  timing.best(function() helpers.shell "ONSET switchpoint experiments/coal.csv" end)
)
