-- Stopping rules as src/bind/rule.c reads them.
local compile = require "onset.compile"
local errors = require "onset.errors"

local rules = {}

---@class onset.Rule
---@field kind "geometric"|"uniform"|"roberts"|"cusum"|"custom"
---@field lower? integer
---@field upper? integer
---@field p? number
---@field start? number
---@field step? onset.native.Function
---@field kernel? onset.Kernel the step

rules.PROBES = { { 0.0, 0.4 }, { 1.3, -0.7 }, { 0.2, -2.1 }, { 5.0, 3.0 } }

---@param rule onset.UserRule
---@return onset.Rule
local function custom(rule)
  local step = rule.step
  local kernel = compile(function(pair)
    local statistic = step(pair[1], pair[2])
    if type(statistic) ~= "number" or statistic ~= statistic then
      errors.blame(step, "the rule's step returned %s, not a number", errors.show(statistic))
    end
    return statistic
  end, { input = 2, infinite = true, probes = rules.PROBES })
  return { kind = "custom", start = rule.start, step = kernel.native, kernel = kernel }
end

---@param chosen { rule?: string|onset.UserRule, change?: onset.ChangePrior }
---@return onset.Rule
function rules.make(chosen)
  local rule, prior = chosen.rule, chosen.change
  if type(rule) == "table" then return custom(rule) end
  if rule == "shiryaev" and prior then
    return { kind = prior.kind, lower = prior.lower, upper = prior.upper, p = prior.p }
  end
  return { kind = rule == "cusum" and "cusum" or "roberts" }
end

--- An increment that takes a built-in rule to the threshold from any state.
---@param rule onset.Rule
---@param threshold number
---@return number
function rules.decisive_increment(rule, threshold)
  local least_hazard = rule.p or rule.upper and 1 / (rule.upper - rule.lower + 1) or 1
  return threshold - math.log(least_hazard)
end

return rules
