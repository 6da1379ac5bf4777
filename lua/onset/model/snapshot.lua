-- Everything that a callback could read, as it is now. The compiler knows just what a compiled
-- function read; for a callback this walks its upvalues, the globals that it names, and their tables.
local bytecode = require "onset.compile.bytecode"
local errors = require "onset.errors"
local native = require "onset.native"
local parameters = require "onset.model.parameters"
local readings = require "onset.compile.readings"

local MOST_READINGS = 200000

---@param prototype onset.compile.Prototype?
---@param names string[] gains each string constant, any of which may name a global
---@return string[]
local function names_in(prototype, names)
  for _, constant in pairs(prototype and prototype.constants or {}) do
    if type(constant) == "string" then names[#names + 1] = constant end
  end
  for _, child in pairs(prototype and prototype.children or {}) do
    names_in(child, names)
  end
  return names
end

---@param root table
---@return onset.compile.Reading[]? # nil if there is too much to watch
return function(root)
  ---@type onset.compile.Reading[], any[], table<any, true>
  local found, waiting, seen = {}, { root }, { [_G] = true }
  for name, module in pairs(package.loaded) do
    if tostring(name):find "^onset" or rawequal(module, rawget(_G, name)) then
      seen[module] = true
    end
  end
  local function note(read, a, b)
    local value = read(a, b)
    found[#found + 1] = { read = read, a = a, b = b, value = value }
    if
      (type(value) == "table" or type(value) == "function" or native.is_array(value))
      and not seen[value]
    then
      seen[value], waiting[#waiting + 1] = true, value
    end
  end

  local function visit_function(f)
    local info = debug.getinfo(f, "Su")
    if info.what == "C" or errors.is_internal(info.source) then return end
    for index = 1, info.nups do
      note(readings.upvalue, f, index)
    end
    for _, name in ipairs(names_in(bytecode.read(f), {})) do
      note(rawget, _G, name)
    end
  end

  local function visit_table(subject)
    note(readings.key_count, subject)
    note(debug.getmetatable, subject)
    -- A model's cache changes as it is used, and its values do not.
    local skipped = parameters.is_model(subject) and "cache"
    for key in next, subject do
      if key ~= skipped and #found <= MOST_READINGS then note(rawget, subject, key) end
    end
  end

  local function visit_array(array)
    for i = 1, math.min(#array, MOST_READINGS) do
      if array:width() then
        waiting[#waiting + 1] = array[i]
      else
        note(readings.element, array, i)
      end
    end
  end

  local visitors = { ["function"] = visit_function, table = visit_table, userdata = visit_array }
  while #waiting > 0 and #found <= MOST_READINGS do
    local value = table.remove(waiting)
    visitors[type(value)](value)
  end
  return #found <= MOST_READINGS and found or nil
end
