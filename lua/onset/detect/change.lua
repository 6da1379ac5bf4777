-- Priors on nu, the number of observations before the change.
local errors = require "onset.errors"
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"

local change = {}

---@class onset.ChangePrior
---@field kind "geometric"|"uniform"
---@field lower integer
---@field p? number of a geometric prior
---@field upper? integer of a uniform prior
local Prior = {}
Prior.__index = Prior

--- One value of nu.
---@param rng onset.Rng
---@return integer
function Prior:sample(rng)
  if self.kind == "uniform" then return rng:integer(self.lower, self.upper) end
  return self.lower + math.floor(rng:exponential() * (-1 / native.special.LOG1P(-self.p)))
end

---@return string
function Prior:__tostring()
  if self.kind == "uniform" then return ("uniform from %d to %d"):format(self.lower, self.upper) end
  return ("geometric from %d, p = %s"):format(self.lower, format.value(self.p))
end

local count = options.integer(0, 1e15)
local GEOMETRIC = {
  lower = count,
  p = options.number_that("above 0 and at most 1", function(p) return 0 < p and p <= 1 end),
  mean = options.not_negative,
  upper = options.not_negative,
}

--- `lower` plus a geometric count from 0. Give one of `p` (0.1 by default), the `mean` of nu, or a
--- soft `upper` limit, which means p = 1 / (1 + (lower + upper) / 2).
---@param given? { lower?: integer, p?: number, mean?: number, upper?: number }
---@return onset.ChangePrior
function change.geometric(given)
  local chosen = options.read("change.geometric", given, GEOMETRIC)
  local lower, p = chosen.lower or 0, chosen.p
  for _, key in ipairs { "mean", "upper" } do
    local value = chosen[key]
    if value and p then
      errors.raise "change.geometric: give only one of 'p', 'mean' and 'upper'"
    end
    if value and value < lower then
      errors.raise("change.geometric: '%s' must not be below 'lower'", key)
    end
    if value then p = 1 / (1 + (key == "mean" and value - lower or (lower + value) / 2)) end
  end
  return setmetatable({ kind = "geometric", lower = lower, p = p or 0.1 }, Prior)
end

--- From a to b, both included. If there has been no alarm by then, observation b + 1 raises one.
---@param a integer
---@param b integer
---@return onset.ChangePrior
function change.uniform(a, b)
  a, b =
    options.argument("change.uniform", "a", a, count),
    options.argument("change.uniform", "b", b, count)
  if a > b then errors.raise("change.uniform: a = %d must not be above b = %d", a, b) end
  return setmetatable({ kind = "uniform", lower = a, upper = b }, Prior)
end

change.check = options.such_that(
  "a prior from onset.change",
  function(value) return getmetatable(value) == Prior end
)

return change
