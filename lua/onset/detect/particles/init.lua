-- The particle rule of a detector whose models have unknown parameters. See
-- src/detect/particles/filter.h.
local Family = require "onset.detect.particles.family"
local Side = require "onset.detect.particles.side"
local increment = require "onset.detect.increment"
local rules = require "onset.detect.rules"
local settings = require "onset.detect.settings"

local LEAST_CAP = 30

--- The fields up to `seed` are for C.
---@class onset.ParticleRule
---@field before onset.native.Family
---@field after onset.native.Family
---@field timing onset.Rule
---@field ess number
---@field typical_scale number
---@field seed integer
---@field families table<string, onset.Family>
---@field has_own_scales boolean
---@field cost number rough operations for each step

---@param side onset.Side
---@param score any "log", or a function
---@return onset.Family, onset.native.Family
local function unscaled_family(side, score)
  if score == "log" then return require "onset.detect.particles.normalisers"(side) end
  local function fit(model, x)
    return -increment.users_score(score --[[@as function]], model, x)
  end
  local family = Family.new(side, { fit = fit, role = "none" })
  return family, (family:open())
end

---@param chosen onset.DetectorOptions
---@return onset.ParticleRule, (number|table)? scale
return function(chosen)
  local sides = { before = Side.new("before", chosen), after = Side.new("after", chosen) }
  settings.settle_score(chosen, sides.before.model, sides.after.model)
  local timing =
    rules.make { rule = chosen.change and "shiryaev" or "shiryaev-roberts", change = chosen.change }

  local families, opened, scale = {}, {}, nil
  if chosen.score == "hyvarinen" then
    local decisive = rules.decisive_increment(timing, settings.working_threshold(chosen))
      + math.log(chosen.particles)
    local cap = math.max(LEAST_CAP, decisive < math.huge and decisive or 0)
    families, opened, scale = require("onset.detect.particles.scales").families(sides, chosen, cap)
  else
    for _, name in ipairs { "before", "after" } do
      families[name], opened[name] = unscaled_family(sides[name], chosen.score)
    end
  end

  local cost, has_own_scales = 0, families.after.scoring.role == "scale"
  for _, family in pairs(families) do
    cost = cost + #family.side.points * (family.parts.fit:cost() + 8)
  end
  return {
    before = opened.before,
    after = opened.after,
    timing = timing,
    ess = chosen.ess,
    typical_scale = has_own_scales and scale or 1,
    seed = chosen.seed,
    families = families,
    has_own_scales = has_own_scales,
    cost = cost,
  },
    scale
end
