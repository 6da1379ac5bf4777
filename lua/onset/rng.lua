-- Random numbers. A generator is the address of a draw and a count of the variates it has used, so
-- the compiler can follow these methods, and a compiled sampler draws just what plain Lua would.
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

local variate, huge = native.variate, math.huge
local MOST_COUNT = 2e9

---@class onset.Rng
---@field seed integer
---@field private salt integer
---@field private stream integer
---@field private index integer
---@field private slot integer
local Rng = {}
Rng.__index = Rng

---@private
---@param kind function
---@param a? number
---@param b? number
---@return number
function Rng:next(kind, a, b)
  local slot = self.slot
  self.slot = slot + 1
  return kind(self.seed, self.salt, self.stream, self.index, slot, a, b)
end

local argument = options.argument

local whole = options.integer(-2 ^ 52, 2 ^ 52)
local trials = options.integer(0, MOST_COUNT)
local mean_count = options.number_that(
  "from 0 to 2e9",
  function(x) return 0 <= x and x <= MOST_COUNT end
)

--- Between a and b, by default 0 and 1.
---@param a? number
---@param b? number
---@return number
function Rng:uniform(a, b)
  if a == nil and b == nil then return self:next(variate.UNIFORM) end
  a, b =
    argument("rng:uniform", "a", a, options.finite), argument("rng:uniform", "b", b, options.finite)
  if a > b then errors.raise("rng:uniform: a = %g is above b = %g", a, b) end
  return a + (b - a) * self:next(variate.UNIFORM)
end

---@param mean? number 0 by default
---@param sd? number 1 by default
---@return number
function Rng:normal(mean, sd)
  mean = mean and argument("rng:normal", "mean", mean, options.finite) or 0
  sd = sd and argument("rng:normal", "sd", sd, options.not_negative) or 1
  return mean + sd * self:next(variate.NORMAL)
end

--- From a to b, both included.
---@param a integer
---@param b integer
---@return integer
function Rng:integer(a, b)
  a, b = argument("rng:integer", "a", a, whole), argument("rng:integer", "b", b, whole)
  if a > b then errors.raise("rng:integer: a = %d is above b = %d", a, b) end
  return a + math.floor((b - a + 1) * self:next(variate.UNIFORM))
end

---@param p number
---@return integer # 1 with probability p, else 0
function Rng:bernoulli(p)
  p = argument("rng:bernoulli", "p", p, options.probability)
  return self:next(variate.UNIFORM) < p and 1 or 0
end

---@param n integer
---@param p number
---@return integer
function Rng:binomial(n, p)
  n, p =
    argument("rng:binomial", "n", n, trials), argument("rng:binomial", "p", p, options.probability)
  return math.floor(self:next(variate.BINOMIAL, n, p))
end

---@param rate number
---@return integer
function Rng:poisson(rate)
  return math.floor(self:next(variate.POISSON, argument("rng:poisson", "rate", rate, mean_count)))
end

---@param rate? number 1 by default
---@return number
function Rng:exponential(rate)
  rate = rate and argument("rng:exponential", "rate", rate, options.positive) or 1
  return -math.log(self:next(variate.UNIFORM)) / rate
end

---@param shape number
---@param rate? number 1 by default
---@return number
function Rng:gamma(shape, rate)
  shape = argument("rng:gamma", "shape", shape, options.positive)
  rate = rate and argument("rng:gamma", "rate", rate, options.positive) or 1
  return self:next(variate.GAMMA, shape) / rate
end

local positives = options.list(options.positive)

--- Shares that sum to 1.
---@param alphas number[]
---@return number[]
function Rng:dirichlet(alphas)
  -- Logs, because a gamma variate of small shape underflows.
  local shares, largest, total = argument("rng:dirichlet", "alphas", alphas, positives), -huge, 0
  for i, alpha in ipairs(shares) do
    shares[i] = math.log(self:gamma(alpha + 1)) - self:exponential(alpha)
    largest = math.max(largest, shares[i])
  end
  for i = 1, #shares do
    shares[i] = math.exp(shares[i] - largest)
    total = total + shares[i]
  end
  for i = 1, #shares do
    shares[i] = shares[i] / total
  end
  return shares
end

---@param a number
---@param b number
---@return number
function Rng:beta(a, b)
  a, b =
    argument("rng:beta", "a", a, options.positive), argument("rng:beta", "b", b, options.positive)
  return self:dirichlet({ a, b })[1]
end

---@param df number
---@return number
function Rng:student_t(df)
  df = argument("rng:student_t", "df", df, options.positive)
  return self:normal() / math.sqrt(self:gamma(df / 2, df / 2))
end

local weight_list = options.list(options.not_negative)

--- An index, with probability in proportion to its weight.
---@param weights number[]
---@return integer
function Rng:categorical(weights)
  weights = argument("rng:categorical", "weights", weights, weight_list)
  for i = 2, #weights do
    weights[i] = weights[i - 1] + weights[i]
  end
  if weights[#weights] == 0 then errors.raise "rng:categorical: the weights are all 0" end
  local target, index = weights[#weights] * self:next(variate.UNIFORM), 1
  for i = 1, #weights - 1 do
    if weights[i] <= target then index = i + 1 end
  end
  return index
end

---@return string
function Rng:__tostring() return ("rng(seed %d)"):format(self.seed) end

local rng = { Rng = Rng }

--- The generator for one draw of one stream.
---@param seed integer
---@param salt integer
---@param stream integer
---@param index integer
---@return onset.Rng
function rng.at(seed, salt, stream, index)
  return setmetatable({ seed = seed, salt = salt, stream = stream, index = index, slot = 0 }, Rng)
end

--- Salts keep apart the different uses of one seed. Observations in a study have 0, and kernels
--- number their own from 100.
rng.salt = {
  generator = 1,
  series = 2,
  change = 3,
  calibration = 4,
  scale = 5,
  check = 6,
  before_truth = 7,
  after_truth = 8,
  start = 20,
  impute = 21,
  predict = 22,
  before_particles = 10, -- and 11
  after_particles = 12, -- and 13
}

---@param seed? integer a fresh one by default
---@return onset.Rng
function rng.new(seed)
  seed = seed == nil and native.fresh_seed()
    or options.argument("onset.rng", "seed", seed, options.seed)
  return rng.at(seed, rng.salt.generator, 0, 0)
end

rng.check = options.such_that("an onset.rng", function(value) return getmetatable(value) == Rng end)

return rng
