-- The increment z: the score of `before` minus the score of `after`, as one kernel.
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local explain = require "onset.model.explain"
local grid = require "onset.model.grid"
local intrinsics = require "onset.compile.intrinsics"

local increment = {}

local MOST_TABULATED = 2 ^ 10

--- A model's Hyvärinen score. A model that compiles keeps its exact derivatives beside one that
--- does not.
---@param model onset.Model
---@param is_compiled boolean
---@return fun(x: onset.Point): number
local function hyvarinen_of(model, is_compiled)
  if is_compiled then
    return function(x) return model:hyvarinen(x) end
  end
  return function(x) return (density.hyvarinen(model, x)) end
end

--- Refuses an observation so far out that both scores are huge, and their difference is only rounding.
---@param difference number
---@param size number that of either score
---@return number
local function resolved(difference, size)
  if math.abs(difference) - size * 2 ^ -50 < -1 then
    error("it is too far out for the two models to be told apart", 0)
  end
  return difference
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
      error(
        old < 0 and "it is impossible under both models, or too far out for them"
          or "both densities are infinite",
        0
      )
    end
    return resolved(z, -old)
  end, { input = before.space.dim or 0 }, pair.reason)
end

---@param pair onset.Pair
---@param scale number|{ before: number, after: number }
---@return onset.Kernel
function increment.hyvarinen(pair, scale)
  local before, after = pair.hyvarinen_before, pair.hyvarinen_after
  local function z(x)
    local old, new = before(x), after(x)
    if type(scale) == "number" then return resolved(scale * (old - new), scale * old) end
    return resolved(scale.before * old - scale.after * new, scale.before * old)
  end
  return compile(z, { input = pair.before.space.dim or 0 }, pair.reason)
end

---@param score fun(model: onset.Model, x: onset.Point): number
---@param model onset.Model
---@param x onset.Point
---@return number
function increment.users_score(score, model, x)
  local value = score(model, x)
  if type(value) ~= "number" or value ~= value then
    errors.blame(score, "the score returned %s, not a number", errors.show(value))
  end
  return value
end

---@param pair onset.Pair
---@param score fun(model: onset.Model, x: onset.Point): number
---@return onset.Kernel
function increment.custom(pair, score)
  local before, after = pair.before, pair.after
  return compile(function(x)
    local z = increment.users_score(score, before, x) - increment.users_score(score, after, x)
    if z ~= z then errors.blame(score, "the score is infinite under both models") end
    return z
  end, { input = before.space.dim or 0, probes = before.space:probes() })
end

--- Looks the increment up, where there are few enough states to score them all beforehand.
---@param kernel onset.Kernel
---@param space onset.Space
---@return onset.Kernel
function increment.tabulated(kernel, space)
  local is_worthwhile = kernel.compiled and kernel.native:cost() > 12 * space.size
  local box = is_worthwhile and space.two_valued and grid.covering(space, kernel, MOST_TABULATED)
  if not box then return kernel end
  local scores = assert(kernel.native:map(grid.states(box, space))):totable()

  -- Only errors come here, and the full computation says which.
  local function explain_failure(x) return kernel:at(x) end
  intrinsics.handlers[explain_failure] = function(trace) trace:raise() end
  return compile(function(x)
    local index = 1
    for i, value in ipairs(space:to_list(x)) do
      index = index + (value - space.lower[i]) * (2 ^ (i - 1) / box.step)
    end
    local z = space:contains(x) and scores[index]
    if z and z == z then return z end
    return explain_failure(x)
  end, { input = space.dim or 0 })
end

return increment
