-- What a function saw outside itself, kept to tell later whether it would see the same.
local identical = require("onset.compile.values").identical

local readings = {}

--- `read(a, b)` gave `value`.
---@class onset.compile.Reading
---@field read function
---@field a any
---@field b any
---@field value any

---@param reading onset.compile.Reading
---@return boolean
function readings.holds(reading) return identical(reading.read(reading.a, reading.b), reading.value) end

---@param list onset.compile.Reading[]
---@return boolean
function readings.all_hold(list)
  for i = 1, #list do
    if not readings.holds(list[i]) then return false end
  end
  return true
end

---@param holder function
---@param index integer
---@return any
function readings.upvalue(holder, index) return (select(2, debug.getupvalue(holder, index))) end

---@param subject table
---@return integer
function readings.key_count(subject)
  local count = 0
  for _ in next, subject do
    count = count + 1
  end
  return count
end

---@param array onset.Array
---@param key any
---@return any
function readings.element(array, key) return array[key] end

return readings
