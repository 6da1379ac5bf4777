-- Models with published posteriors, for the reference checks and the benchmarks.
local onset = require "onset"

local dist, posteriors = onset.dist, {}

function posteriors.coal(m, data)
  local early = m:param("early", dist.exponential(1))
  local late = m:param("late", dist.exponential(1))
  local start = m:param("start", dist.discrete_uniform(1852, 1963))
  m:observe("disasters", dist.poisson(onset.switch(data.year, start, early, late)), data.disasters)
end

function posteriors.eight_schools(m, data)
  local mu = m:param("mu", dist.normal(0, 5))
  local tau = m:param("tau", dist.half_cauchy(5))
  local theta = m:record("theta", mu + tau * m:param("z", dist.normal(0, 1), #data.y))
  m:observe("y", dist.normal(theta, data.sigma), data.y)
end

function posteriors.kidiq(m, data)
  local beta = m:param("beta", dist.flat(), 2)
  local sigma = m:param("sigma", dist.half_cauchy(2.5))
  m:observe("kid_score", dist.normal(beta[1] + beta[2] * data.mom_iq, sigma), data.kid_score)
end

function posteriors.ar5(m, data)
  local alpha = m:param("alpha", dist.normal(0, 10))
  local beta = m:param("beta", dist.normal(0, 10), 5)
  local sigma = m:param("sigma", dist.half_cauchy(2.5))
  for t = 6, #data.y do
    local mean = alpha
    for lag = 1, 5 do
      mean = mean + beta[lag] * data.y[t - lag]
    end
    m:observe("y", dist.normal(mean, sigma), data.y[t])
  end
end

function posteriors.logistic(m, data)
  local beta = m:param("beta", dist.normal(0, 2.5), data.x:width())
  m:observe("y", dist.bernoulli(onset.math.logistic(data.x:dot(beta))), data.y)
end

function posteriors.logistic_by_loops(m, data)
  local beta = m:param("beta", dist.normal(0, 2.5), data.x:width())
  for i, row in ipairs(data.x) do
    local logit = 0
    for j = 1, #row do
      logit = logit + beta[j] * row[j]
    end
    m:observe("y", dist.bernoulli(1 / (1 + math.exp(-logit))), data.y[i])
  end
end

function posteriors.logistic_data(rows, columns)
  local rng, x, y = onset.rng(1), {}, {}
  for i = 1, rows do
    local logit = 0
    x[i] = {}
    for j = 1, columns do
      x[i][j] = rng:normal()
      logit = logit + x[i][j] * math.sin(j) / 2
    end
    y[i] = rng:bernoulli(onset.math.logistic(logit))
  end
  return { x = onset.array(x), y = onset.array(y) }
end

return posteriors
