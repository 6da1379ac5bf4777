-- The equation K(s) = 0 of init.lua, and its solution for any way of estimating K.
local errors = require "onset.errors"
local native = require "onset.native"
local rng = require "onset.rng"

local huge, abs = math.huge, math.abs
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

--- The positive root of K, from below. K(s) / s rises, and is a straight line for a normal D.
---@param log_moment fun(scale: number): number infinite where it is unknown
---@param tolerance number in K
---@return number? root nil if K is not negative anywhere
function Problem:find_root(log_moment, tolerance)
  local scale = math.max(-2 * self.mean / self.sd ^ 2, 0.05 / self.sd)
  local low, low_slope, high, high_slope, was_low = 0, nil, huge, huge, nil
  for _ = 1, 200 do
    local moment = log_moment(scale)
    if abs(moment) <= tolerance and (scale * self.sd) ^ 2 > 1e3 * tolerance then return scale end
    local is_low = moment < -tolerance
    if is_low then
      low, low_slope, high_slope = scale, moment / scale, high_slope / (was_low and 2 or 1)
    else
      high, high_slope, low_slope =
        scale, moment / scale, low_slope and low_slope / (was_low == false and 2 or 1)
    end
    was_low = is_low
    if high - low < (high_slope < huge and 1e-6 or 1e-2) * low or high * self.sd < 1e-4 then
      break
    end
    if high == huge or not low_slope then
      scale = is_low and 2 * scale or scale / 2
    else
      scale = low
        + (high - low) * (high_slope < huge and low_slope / (low_slope - high_slope) or 0.5)
    end
  end
  return low_slope and low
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
