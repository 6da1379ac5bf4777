-- Checks for option tables and arguments. A check takes a value and returns it, perhaps tidied, or
-- else nil and what it expected. Models may build distributions as they run, so the checks for
-- numbers and lists keep to Lua that compiles.
local errors = require "onset.errors"
local native = require "onset.native"

local options = {}

---@alias onset.Check fun(value: any): any, string?

---@param a string
---@param b string
---@return integer
local function edit_distance(a, b)
  local above = {}
  for j = 0, #b do
    above[j] = j
  end
  for i = 1, #a do
    local row = { [0] = i }
    for j = 1, #b do
      local swap = above[j - 1] + (a:byte(i) == b:byte(j) and 0 or 1)
      row[j] = math.min(swap, above[j] + 1, row[j - 1] + 1)
    end
    above = row
  end
  return above[#b]
end

---@param word any
---@param names string[]
---@return string
function options.nearest(word, names)
  local text, best, shortest = tostring(word):lower():sub(1, 40), names[1], math.huge
  for _, name in ipairs(names) do
    local distance = edit_distance(text, name) / (#text + #name)
    if distance < shortest then
      best, shortest = name, distance
    end
  end
  return best
end

---@param map table<string, any>
---@return string[]
function options.sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

---@param owner string
---@param key any
---@param checks table<string, onset.Check>
function options.reject_key(owner, key, checks)
  local names = options.sorted_keys(checks)
  if type(key) ~= "string" then
    errors.raise("%s: options go by name (%s)", owner, table.concat(names, ", "))
  end
  errors.raise(
    "%s: unknown option '%s' (did you mean '%s'?)",
    owner,
    key,
    options.nearest(key, names)
  )
end

--- Tells the compiler that a value is not the nil of a failed check.
---@param tidied any
---@return any
local function passed(tidied) return tidied ~= false and (assert(tidied)) end

--- Checks one value, which must be present.
---@param owner string the function that was called
---@param name string
---@param value any
---@param check onset.Check
---@return any
function options.argument(owner, name, value, check)
  local tidied, expected = check(value)
  if expected then
    errors.raise("%s: '%s' must be %s, got %s", owner, name, expected, errors.show(value))
  end
  return passed(tidied)
end

--- Checks an option table, and returns a tidied copy.
---@param owner string
---@param given any
---@param checks table<string, onset.Check>
---@param required? string[]
---@return table
function options.read(owner, given, checks, required)
  if given == nil then given = {} end
  if type(given) ~= "table" then
    errors.raise("%s: expected a table of options, got %s", owner, errors.show(given))
  end
  local tidied = {}
  for key in pairs(given) do
    if not checks[key] then options.reject_key(owner, key, checks) end
  end
  for key, value in pairs(given) do
    tidied[key] = options.argument(owner, key, value, checks[key])
  end
  for _, key in ipairs(required or {}) do
    if tidied[key] == nil then errors.raise("%s: '%s' is required", owner, key) end
  end
  return tidied
end

---@param expected string
---@param test fun(value: any): boolean?
---@return onset.Check
function options.such_that(expected, test)
  return function(value)
    if test(value) then return value end
    return nil, expected
  end
end

---@param expected string
---@param test fun(value: number): boolean
---@return onset.Check
function options.number_that(expected, test)
  return options.such_that(
    expected,
    function(value) return type(value) == "number" and test(value) end
  )
end

---@param name type
---@return onset.Check
local function of_type(name)
  return options.such_that("a " .. name, function(value) return type(value) == name end)
end

local huge = math.huge

options.boolean = of_type "boolean"
options.string = of_type "string"
options.table = of_type "table"
options.func = of_type "function"
options.number = options.number_that("a number", function(x) return x == x end)
options.finite = options.number_that(
  "a finite number",
  function(x) return -huge < x and x < huge end
)
options.positive = options.number_that(
  "a positive number",
  function(x) return 0 < x and x < huge end
)
options.not_negative = options.number_that(
  "a number from 0 up",
  function(x) return 0 <= x and x < huge end
)
options.probability = options.number_that("from 0 to 1", function(x) return 0 <= x and x <= 1 end)
options.fraction = options.number_that(
  "above 0 and below 1",
  function(x) return 0 < x and x < 1 end
)
options.series = options.such_that(
  "a series",
  function(value) return type(value) == "table" or native.is_array(value) end
)
options.path = options.such_that(
  "a file name",
  function(value) return type(value) == "string" and value ~= "" and not value:find "\0" end
)

---@param least number
---@param most number
---@return onset.Check
function options.integer(least, most)
  local expected = ("a whole number from %g to %g"):format(least, most)
  return function(value)
    if
      type(value) == "number"
      and least <= value
      and value <= most
      and value == math.floor(value)
    then
      return math.floor(value)
    end
    return nil, expected
  end
end

options.seed = options.integer(math.mininteger, math.maxinteger)

--- One of the names, in any letter case.
---@param ... string
---@return onset.Check
function options.choice(...)
  local names = { ... }
  local listed = '"' .. table.concat(names, '", "') .. '"'
  return function(value)
    if type(value) ~= "string" then return nil, "one of " .. listed end
    for _, name in ipairs(names) do
      if value:lower() == name then return name end
    end
    return nil, ('one of %s (did you mean "%s"?)'):format(listed, options.nearest(value, names))
  end
end

--- A list or array that is not empty. The result is a list.
---@param check onset.Check for each element
---@param length? integer
---@return onset.Check
function options.list(check, length)
  local list_of = length and ("a list of %d values"):format(length) or "a list of values"
  return function(value)
    local is_list = type(value) == "table" or native.is_array(value)
    if not is_list or #value == 0 or (length and #value ~= length) then return nil, list_of end
    for i = 1, #value do
      local _, expected = check(value[i])
      if expected then return nil, list_of .. ", each " .. expected end
    end
    -- Made only now, so that the compiler knows it to be whole.
    local tidied = {}
    for i = 1, #value do
      tidied[i] = passed((check(value[i])))
    end
    return tidied
  end
end

--- The first of the checks that passes.
---@param ... onset.Check
---@return onset.Check
function options.either(...)
  local checks = { ... }
  return function(value)
    local wanted
    for _, check in ipairs(checks) do
      local tidied, expected = check(value)
      if not expected then return tidied end
      wanted = wanted and wanted .. " or " .. expected or expected
    end
    return nil, wanted
  end
end

--- A nested option table, whose own faults are raised by name.
---@param owner string
---@param checks table<string, onset.Check>
---@param required? string[]
---@return onset.Check
function options.nested(owner, checks, required)
  local expected = "a table { " .. table.concat(options.sorted_keys(checks), " =, ") .. " = }"
  return function(value)
    if type(value) ~= "table" then return nil, expected end
    return options.read(owner, value, checks, required)
  end
end

return options
