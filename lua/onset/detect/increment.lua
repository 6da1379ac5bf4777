-- The increment z: the score of `before` minus the score of `after`, as one kernel.
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local explain = require "onset.model.explain"

local increment = {}

--- A model's Hyvärinen score. A model that compiles keeps its exact derivatives beside one that
--- does not.
---@param model onset.Model
---@param is_compiled boolean
---@return fun(x: onset.Point): number
local function hyvarinen_of(model, is_compiled)
  if is_compiled then
    return function(x) return model:hyvarinen(x) end
  end
  return function(x) return density.hyvarinen(model, x) end
end

--- The two models of a detector, and whether they compile.
---@class onset.Pair
---@field before onset.Model
---@field after onset.Model
---@field reason? string why one of them does not
---@field hyvarinen_before fun(x: onset.Point): number
---@field hyvarinen_after fun(x: onset.Point): number

---@param before onset.Model
---@param after onset.Model
---@return onset.Pair
function increment.pair(before, after)
  local first, second = explain.density(before), explain.density(after)
  return {
    before = before,
    after = after,
    reason = first.reason or second.reason,
    hyvarinen_before = hyvarinen_of(before, first.compiled),
    hyvarinen_after = hyvarinen_of(after, second.compiled),
  }
end

---@param pair onset.Pair
---@return onset.Kernel
function increment.log(pair)
  local before, after = pair.before, pair.after
  local offset = before:log_normalizer() - after:log_normalizer()
  return compile(function(x)
    local old = density.log(before, x)
    local z = density.log(after, x) - old + offset
    if z ~= z then
      error(old < 0 and "it is impossible under both models" or "both densities are infinite", 0)
    end
    return z
  end, { input = before.space.dim or 0 }, pair.reason)
end

---@param pair onset.Pair
---@param scale number|{ before: number, after: number }
---@return onset.Kernel
function increment.hyvarinen(pair, scale)
  local before, after = pair.hyvarinen_before, pair.hyvarinen_after
  local function z(x)
    if type(scale) == "number" then return scale * (before(x) - after(x)) end
    return scale.before * before(x) - scale.after * after(x)
  end
  return compile(z, { input = pair.before.space.dim or 0 }, pair.reason)
end

---@param pair onset.Pair
---@param score fun(model: onset.Model, x: onset.Point): number
---@return onset.Kernel
function increment.custom(pair, score)
  local before, after = pair.before, pair.after
  local function checked(model, x)
    local value = score(model, x)
    if type(value) ~= "number" or value ~= value then
      errors.blame(score, "the score returned %s, not a number", errors.show(value))
    end
    return value
  end
  return compile(function(x)
    local z = checked(before, x) - checked(after, x)
    if z ~= z then errors.blame(score, "the score is infinite under both models") end
    return z
  end, { input = before.space.dim or 0, probes = before.space:probes() })
end

return increment
