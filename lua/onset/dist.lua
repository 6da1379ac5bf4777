-- The standard distributions, as models with normalised densities.
local Batch = require "onset.model.batch"
local errors = require "onset.errors"
local model = require "onset.model"
local native = require "onset.native"
local options = require "onset.options"
local parameters = require "onset.model.parameters"

local huge, log, pi = math.huge, math.log, math.pi
local lgamma, log1p = native.special.LGAMMA, native.special.LOG1P
local LOG_ROOT_TWO_PI = log(2 * pi) / 2

---@class onset.Dist
local dist = {}

--- An argument of a distribution: a value, a prior for it, or in onset.sample a series of values.
---@alias onset.Argument number|onset.Model|onset.Series
---@alias onset.ListArgument (number|onset.Model)[]|onset.Array|onset.Model

local takes_lists = { categorical = true, dirichlet = true, multivariate_normal = true }

local function normalised() return 0 end

--- Defines a distribution, and returns its constructor.
---@param name string
---@param arguments { [1]: string, [2]: onset.Check, [3]?: any }[] each a name, a check and a default
---@param definition onset.ModelDefinition
---@return fun(...: any): onset.Model
local function family(name, arguments, definition)
  local owner, checks, relate = "dist." .. name, {}, definition.parameters
  for _, argument in ipairs(arguments) do
    checks[argument[1]] = parameters.or_prior(argument[2])
  end
  function definition.parameters(given)
    for _, argument in ipairs(arguments) do
      if given[argument[1]] == nil then given[argument[1]] = argument[3] end
      if given[argument[1]] == nil then errors.raise("%s: '%s' is required", owner, argument[1]) end
    end
    local p = options.read(owner, given, checks)
    return relate and not parameters.holds_prior(p) and relate(p) or p
  end
  definition.name, definition.log_normalizer = name, definition.log_normalizer or normalised
  local unbound = model.define(definition)
  local function bind(...)
    if select("#", ...) > #arguments then
      errors.raise("%s takes %d arguments, got %d", owner, #arguments, select("#", ...))
    end
    local given = {}
    for i, argument in ipairs(arguments) do
      given[argument[1]] = (select(i, ...))
    end
    return unbound(given)
  end
  if takes_lists[name] then return bind end

  local described =
    { name = name, definition = definition, arguments = arguments, bind = bind, kernels = {} }
  local function construct(...)
    for i = 1, math.min(select("#", ...), #arguments) do
      if Batch.is_series((select(i, ...))) then return Batch.new(described, ...) end
    end
    return bind(...)
  end
  Batch.families[construct] = described
  return construct
end

local finite, positive, probability = options.finite, options.positive, options.probability
local NOT_NEGATIVE = { lower = 0 }

--- a * log(x), with 0 * log(0) = 0.
---@param a number
---@param x number
---@return number
local function times_log(a, x) return a == 0 and 0 or a * log(x) end

--- a * log(1 - x), likewise.
---@param a number
---@param x number
---@return number
local function times_log_rest(a, x) return a == 0 and 0 or a * log1p(-x) end

---@param x number
---@param mean number
---@param sd number
---@return number
local function log_normal(x, mean, sd)
  return -((x - mean) * (1 / sd)) ^ 2 / 2 - (log(sd) + LOG_ROOT_TWO_PI)
end

---@param x number
---@param scale number
---@return number
local function log_cauchy(x, scale) return -log1p((x / scale) ^ 2) - log(pi * scale) end

---@param generator onset.Rng
---@return number
local function standard_cauchy(generator) return generator:normal() / generator:normal() end

-- Continuous

---@type fun(mean?: onset.Argument, sd?: onset.Argument): onset.Model
dist.normal = family("normal", { { "mean", finite, 0 }, { "sd", positive, 1 } }, {
  log_density = function(x, p) return log_normal(x, p.mean, p.sd) end,
  sample = function(rng, p) return rng:normal(p.mean, p.sd) end,
})

---@type fun(a?: onset.Argument, b?: onset.Argument): onset.Model
dist.uniform = family("uniform", { { "a", finite, 0 }, { "b", finite, 1 } }, {
  parameters = function(p)
    if p.a >= p.b then errors.raise("dist.uniform: a = %g must be below b = %g", p.a, p.b) end
    return p
  end,
  support = function(p) return { lower = p.a, upper = p.b } end,
  log_density = function(_, p) return -log(p.b - p.a) end,
  sample = function(rng, p) return rng:uniform(p.a, p.b) end,
})

---@type fun(rate?: onset.Argument): onset.Model
dist.exponential = family("exponential", { { "rate", positive, 1 } }, {
  support = NOT_NEGATIVE,
  log_density = function(x, p) return log(p.rate) - p.rate * x end,
  sample = function(rng, p) return rng:exponential(p.rate) end,
})

---@type fun(shape: onset.Argument, rate?: onset.Argument): onset.Model
dist.gamma = family("gamma", { { "shape", positive }, { "rate", positive, 1 } }, {
  support = NOT_NEGATIVE,
  log_density = function(x, p)
    return times_log(p.shape - 1, x) - p.rate * x + (p.shape * log(p.rate) - lgamma(p.shape))
  end,
  -- A draw that rounds onto a bound would have an infinite density.
  sample = function(rng, p) return math.max(rng:gamma(p.shape, p.rate), 2 ^ -1022) end,
})

---@type fun(a: onset.Argument, b: onset.Argument): onset.Model
dist.beta = family("beta", { { "a", positive }, { "b", positive } }, {
  support = { lower = 0, upper = 1 },
  log_density = function(x, p)
    return times_log(p.a - 1, x)
      + times_log_rest(p.b - 1, x)
      + (lgamma(p.a + p.b) - lgamma(p.a) - lgamma(p.b))
  end,
  sample = function(rng, p) return math.min(math.max(rng:beta(p.a, p.b), 2 ^ -1022), 1 - 2 ^ -53) end,
})

---@type fun(df: onset.Argument, location?: onset.Argument, scale?: onset.Argument): onset.Model
dist.student_t = family(
  "student_t",
  { { "df", positive }, { "location", finite, 0 }, { "scale", positive, 1 } },
  {
    log_density = function(x, p)
      local constant = lgamma((p.df + 1) / 2) - lgamma(p.df / 2) - log(p.df * pi) / 2 - log(p.scale)
      return constant - (p.df + 1) / 2 * log1p(((x - p.location) / p.scale) ^ 2 / p.df)
    end,
    sample = function(rng, p) return p.location + p.scale * rng:student_t(p.df) end,
  }
)

---@type fun(location?: onset.Argument, scale?: onset.Argument): onset.Model
dist.cauchy = family("cauchy", { { "location", finite, 0 }, { "scale", positive, 1 } }, {
  log_density = function(x, p) return log_cauchy(x - p.location, p.scale) end,
  sample = function(rng, p) return p.location + p.scale * standard_cauchy(rng) end,
})

---@type fun(sd?: onset.Argument): onset.Model
dist.half_normal = family("half_normal", { { "sd", positive, 1 } }, {
  support = NOT_NEGATIVE,
  log_density = function(x, p) return log(2) + log_normal(x, 0, p.sd) end,
  sample = function(rng, p) return math.abs(rng:normal(0, p.sd)) end,
})

---@type fun(scale?: onset.Argument): onset.Model
dist.half_cauchy = family("half_cauchy", { { "scale", positive, 1 } }, {
  support = NOT_NEGATIVE,
  log_density = function(x, p) return log(2) + log_cauchy(x, p.scale) end,
  sample = function(rng, p) return p.scale * math.abs(standard_cauchy(rng)) end,
})

---@type fun(mu?: onset.Argument, sigma?: onset.Argument): onset.Model
dist.lognormal = family("lognormal", { { "mu", finite, 0 }, { "sigma", positive, 1 } }, {
  support = NOT_NEGATIVE,
  log_density = function(x, p)
    return x == 0 and -huge or log_normal(log(x), p.mu, p.sigma) - log(x)
  end,
  sample = function(rng, p) return math.exp(rng:normal(p.mu, p.sigma)) end,
})

--- An improper prior, even over the whole line, for onset.sample.
---@type fun(): onset.Model
dist.flat = family("flat", {}, { log_density = function() return 0 end })

-- Discrete

---@type fun(rate: onset.Argument): onset.Model
dist.poisson = family("poisson", { { "rate", options.not_negative } }, {
  support = "count",
  log_density = function(x, p) return times_log(x, p.rate) - p.rate - lgamma(x + 1) end,
  sample = function(rng, p) return rng:poisson(p.rate) end,
  tabulate = true,
})

---@type fun(p: onset.Argument): onset.Model
dist.bernoulli = family("bernoulli", { { "p", probability } }, {
  support = "binary",
  log_density = function(x, p) return x == 1 and log(p.p) or log1p(-p.p) end,
  sample = function(rng, p) return rng:bernoulli(p.p) end,
  tabulate = true,
})

---@type fun(n: onset.Argument, p: onset.Argument): onset.Model
dist.binomial = family("binomial", { { "n", options.integer(0, 2e9) }, { "p", probability } }, {
  support = function(p) return { lower = 0, upper = p.n, integer = true } end,
  log_density = function(x, p)
    local ways = lgamma(p.n + 1) - lgamma(x + 1) - lgamma(p.n - x + 1)
    return ways + times_log(x, p.p) + times_log_rest(p.n - x, p.p)
  end,
  sample = function(rng, p) return rng:binomial(p.n, p.p) end,
  tabulate = true,
})

--- The variance is mean + mean^2 / size.
---@type fun(mean: onset.Argument, size: onset.Argument): onset.Model
dist.negative_binomial = family(
  "negative_binomial",
  { { "mean", positive }, { "size", positive } },
  {
    support = "count",
    log_density = function(x, p)
      local ways = lgamma(x + p.size) - lgamma(p.size) - lgamma(x + 1)
      return ways - x * log1p(p.size / p.mean) - p.size * log1p(p.mean / p.size)
    end,
    sample = function(rng, p) return rng:poisson(rng:gamma(p.size, p.size / p.mean)) end,
    tabulate = true,
  }
)

local whole = options.integer(-2 ^ 52, 2 ^ 52)

--- From a to b, both included.
---@type fun(a: onset.Argument, b: onset.Argument): onset.Model
dist.discrete_uniform = family("discrete_uniform", { { "a", whole }, { "b", whole } }, {
  parameters = function(p)
    if p.a > p.b then
      errors.raise("dist.discrete_uniform: a = %d must not be above b = %d", p.a, p.b)
    end
    return p
  end,
  support = function(p) return { lower = p.a, upper = p.b, integer = true } end,
  log_density = function(_, p) return -log(p.b - p.a + 1) end,
  sample = function(rng, p) return rng:integer(p.a, p.b) end,
})

---@param list number[]
---@return number
local function sum(list)
  local total = 0
  for i = 1, #list do
    total = total + list[i]
  end
  return total
end

--- The numbers from 1, with these probabilities.
---@type fun(probabilities: onset.ListArgument): onset.Model
dist.categorical = family("categorical", { { "probabilities", options.list(probability) } }, {
  parameters = function(p)
    local total = sum(p.probabilities)
    if math.abs(total - 1) > 1e-6 then
      errors.raise("dist.categorical: the probabilities sum to %g, not 1", total)
    end
    for i, share in ipairs(p.probabilities) do
      p.probabilities[i] = share / total
    end
    return p
  end,
  support = function(p) return { lower = 1, upper = #p.probabilities, integer = true } end,
  log_density = function(x, p) return log(p.probabilities[x]) end,
  sample = function(rng, p) return rng:categorical(p.probabilities) end,
  tabulate = true,
})

-- Vectors

--- On the shares that sum to 1.
---@type fun(alphas: onset.ListArgument): onset.Model
dist.dirichlet = family("dirichlet", { { "alphas", options.list(positive) } }, {
  dim = function(p) return #options.argument("dist.dirichlet", "alphas", p.alphas, options.series) end,
  support = { lower = 0, upper = 1 },
  sums_to_one = true,
  log_density = function(x, p)
    if math.abs(sum(x) - 1) > 1e-6 then return -huge end
    local value = lgamma(sum(p.alphas))
    for i, alpha in ipairs(p.alphas) do
      value = value + times_log(alpha - 1, x[i]) - lgamma(alpha)
    end
    return value
  end,
  sample = function(rng, p) return rng:dirichlet(p.alphas) end,
})

--- The lower triangular factor of a covariance matrix.
---@param covariance number[][]
---@param size integer
---@return number[][]
local function cholesky(covariance, size)
  options.argument(
    "dist.multivariate_normal",
    "covariance",
    covariance,
    options.list(options.list(finite, size), size)
  )
  local factor = {}
  for i = 1, size do
    local row = {}
    factor[i] = row
    for j = 1, i do
      local rest, above = covariance[i][j], factor[j]
      if
        math.abs(rest - covariance[j][i])
        > 1e-9 * math.sqrt(math.abs(covariance[i][i] * covariance[j][j]))
      then
        errors.raise "dist.multivariate_normal: the covariance is not symmetric"
      end
      for k = 1, j - 1 do
        rest = rest - row[k] * above[k]
      end
      if i == j and rest <= 0 then
        errors.raise "dist.multivariate_normal: the covariance is not positive definite"
      end
      row[j] = i == j and math.sqrt(rest) or rest / above[j]
    end
  end
  return factor
end

---@type fun(mean: onset.ListArgument, covariance: onset.ListArgument[]): onset.Model
dist.multivariate_normal = family("multivariate_normal", {
  { "mean", options.list(finite) },
  { "covariance", options.list(options.list(finite)) },
}, {
  parameters = function(p)
    return setmetatable(p, { __index = { factor = cholesky(p.covariance, #p.mean) } })
  end,
  dim = function(p)
    return #options.argument("dist.multivariate_normal", "mean", p.mean, options.series)
  end,
  log_density = function(x, p)
    local white, value = {}, 0
    for i, row in ipairs(p.factor) do
      local rest = x[i] - p.mean[i]
      for j = 1, i - 1 do
        rest = rest - row[j] * white[j]
      end
      white[i] = rest * (1 / row[i])
      value = value - white[i] ^ 2 / 2 - (log(row[i]) + LOG_ROOT_TWO_PI)
    end
    return value
  end,
  sample = function(rng, p)
    local white, x = {}, {}
    for i, row in ipairs(p.factor) do
      white[i], x[i] = rng:normal(), p.mean[i]
      for j = 1, i do
        x[i] = x[i] + row[j] * white[j]
      end
    end
    return x
  end,
})

return dist
