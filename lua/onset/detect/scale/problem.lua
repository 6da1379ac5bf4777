-- The equation K(s) = 0 of init.lua, and its solution for any way of estimating K.
local errors = require "onset.errors"
local native = require "onset.native"
local rng = require "onset.rng"

local abs = math.abs
local LARGEST_CAP = 300

---@class onset.ScaleProblem
---@field pair onset.Pair
---@field before onset.Model with a log density
---@field difference onset.Kernel D
---@field mean number of D before the change
---@field sd number likewise
---@field cap number
---@field ratio onset.Kernel of D, with the scale and the cap as parameters
---@field seed integer
---@field both? onset.Kernel D, and the log ratio of the densities
---@field share? onset.Kernel the weight of a draw, from that ratio
local Problem = { PILOT_DRAWS = 4096, LEAST_EFFECTIVE_DRAWS = 30 }
Problem.__index = Problem

--- The positive root of K, from below.
---@param log_moment fun(scale: number): number infinite where it is unknown
---@param tolerance number in K
---@return number? root nil if K is not negative anywhere
function Problem:find_root(log_moment, tolerance)
  local callback = native.callback { input = 0, output = 0, parameters = 0, plain = log_moment }
  local root, failure = native.solve_scale(callback, self.mean, self.sd, tolerance)
  if not root then error(failure.error, 0) end
  return root > 0 and root or nil
end

--- exp(s D), capped, for each D. A large change has large increments, so the cap rises with them, and
--- then never binds.
---@param differences onset.Array
---@param scale number
---@return onset.Array
function Problem:ratios_at(differences, scale)
  self.ratio:bind { scale, math.min(self.cap + 2 * scale * abs(self.mean), LARGEST_CAP) }
  return (errors.check(nil, self.ratio.native:map(differences)))
end

---@param from onset.Source
---@param count integer
---@return onset.Array
function Problem:draw_differences(from, count)
  local sampler = native.pipeline(from.sampler, self.difference.native)
  local differences, failure = sampler:draw(count, self.seed, rng.salt.scale)
  if differences then return differences end
  failure.position = nil
  return errors.fail(failure, "onset.detector: finding the Hyvärinen scale")
end

return Problem
