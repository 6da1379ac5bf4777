-- The parameters bound to a model: numbers, nested lists, and priors in place of either.
local errors = require "onset.errors"
local native = require "onset.native"

local parameters = {}

local DEEPEST = 30

---@param value any
---@param flag string
---@return boolean
local function has_flag(value, flag)
  local class = type(value) == "table" and getmetatable(value)
  return type(class) == "table" and rawget(class, flag) == true
end

---@param value any
---@return boolean
function parameters.is_model(value) return has_flag(value, "is_model") end

--- A deep copy, with arrays as lists and each prior replaced by what `on_prior` gives for it.
--- Objects of other kinds are shared.
---@param value any
---@param on_prior fun(prior: any): any
---@param depth? integer
---@return any
function parameters.copy(value, on_prior, depth)
  if has_flag(value, "is_model") or has_flag(value, "is_pool") then return on_prior(value) end
  if not native.is_array(value) and (type(value) ~= "table" or getmetatable(value)) then
    return value
  end
  if depth == DEEPEST then
    errors.raise("parameters nest more than %d deep, or contain themselves", DEEPEST)
  end
  local copy = {}
  for key, element in pairs(value) do
    copy[key] = parameters.copy(element, on_prior, (depth or 0) + 1)
  end
  return copy
end

---@param value any
---@return boolean
function parameters.holds_prior(value)
  local found = false
  parameters.copy(value, function() found = true end)
  return found
end

--- Lets a prior through. The value is checked once it has been drawn.
---@param check onset.Check
---@return onset.Check
function parameters.or_prior(check)
  return function(value)
    if parameters.holds_prior(value) then return value end
    return check(value)
  end
end

---@param given table<string, any>
---@return string
function parameters.describe(given)
  local parts = {}
  for key, value in pairs(given) do
    parts[#parts + 1] = ("%s = %s"):format(key, errors.show(value))
  end
  table.sort(parts)
  return table.concat(parts, ", ")
end

return parameters
