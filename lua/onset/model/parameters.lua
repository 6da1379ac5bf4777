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

---@param value any
---@return boolean
local function is_prior(value) return has_flag(value, "is_model") or has_flag(value, "is_pool") end

---@param value any
---@return boolean
local function is_collection(value)
  return native.is_array(value) or (type(value) == "table" and not getmetatable(value))
end

---@param a any
---@param b any
---@return boolean
local function precedes(a, b)
  if type(a) ~= type(b) then return type(a) < type(b) end
  return (type(a) == "number" or type(a) == "string") and a < b
end

--- The keys that may lead to priors, sorted. Priors are drawn in this order, which unlike that of
--- `pairs` is the same in every process. The compiler cannot follow table.sort.
---@param collection table
---@return any[]
local function nested_keys(collection)
  local keys = {}
  for key, element in pairs(collection) do
    if type(element) ~= "number" and (is_prior(element) or is_collection(element)) then
      local place = #keys + 1
      while place > 1 and precedes(key, keys[place - 1]) do
        place = place - 1
      end
      table.insert(keys, place, key)
    end
  end
  return keys
end

--- A deep copy, with arrays as lists and each prior replaced by what `on_prior` gives for it.
--- Objects of other kinds are shared.
---@param value any
---@param on_prior fun(prior: any): any
---@param depth? integer
---@return any
function parameters.copy(value, on_prior, depth)
  if is_prior(value) then return on_prior(value) end
  if not is_collection(value) then return value end
  if depth == DEEPEST then
    errors.raise("parameters nest more than %d deep, or contain themselves", DEEPEST)
  end
  local copy = {}
  for key, element in pairs(value) do
    copy[key] = element
  end
  for _, key in ipairs(nested_keys(copy)) do
    copy[key] = parameters.copy(copy[key], on_prior, (depth or 0) + 1)
  end
  return copy
end

--- The priors, in the order in which `copy` meets them, with names such as "theta[2]".
---@param value any
---@param name? string
---@param found? table[]
---@return table[] # each with a name and a prior
function parameters.priors(value, name, found)
  found = found or {}
  if is_prior(value) then found[#found + 1] = { name = name, prior = value } end
  for _, key in ipairs(is_collection(value) and nested_keys(value) or {}) do
    local inner = not name and tostring(key)
      or (type(key) == "string" and "%s.%s" or "%s[%s]"):format(name, key)
    parameters.priors(value[key], inner, found)
  end
  return found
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
