-- onset.array: construction and printing. The type itself is in C.
local errors = require "onset.errors"
local native = require "onset.native"

local array = {}

local SHOWN = 8

--- A series as an array, without a copy if it is one already.
---@param series onset.Series
---@param width? integer of each row, or 0 for numbers; found from the series if left out
---@param context? string for an error message
---@return onset.Array
function array.from(series, width, context)
  return (errors.check(context, native.array(series, width)))
end

--- The difference from each value to the next.
---@param values onset.Array
---@return onset.Array
function array.steps(values) return values:slice(2) - values:slice(1, #values - 1) end

--- A series of numbers to analyse, which may be missing but not infinite.
---@param series any
---@param owner string
---@return onset.Array
function array.observations(series, owner)
  local values = array.from(series, 0, owner)
  for i = 1, math.max(values:max(), -values:min()) == math.huge and #values or 0 do
    if math.abs(values[i]) == math.huge then
      errors.raise("%s: observation %d is infinite", owner, i)
    end
  end
  return values
end

--- A new array with the values of a list, a list of rows, or another array.
---@param series onset.Series
---@return onset.Array
function array.new(series)
  local values, failure = native.array(series)
  if not values then errors.fail(failure, "onset.array", "element") end
  return rawequal(values, series) and values:slice() or values
end

--- The numbers from `first`, `step` apart.
---@param count integer
---@param first? number 1 by default
---@param step? number 1 by default
---@return onset.Array
function array.sequence(count, first, step)
  return native.grid_states(native.array { first or 1 }, native.array { count }, step or 1, 0)
end

---@param self onset.Array
---@return string
function native.array_metatable.__tostring(self)
  local width, parts = self:width(), {}
  for i = 1, math.min(#self, SHOWN) do
    local element = self[i]
    parts[i] = errors.show(type(element) == "number" and element or element:totable())
  end
  if #self > SHOWN then parts[SHOWN + 1] = "..." end
  return ("array(%d%s) {%s}"):format(
    #self,
    width and " x " .. width or "",
    table.concat(parts, ", ")
  )
end

local next_element = ipairs {}

---@param self onset.Array
---@return function, onset.Array, integer
function native.array_metatable.__pairs(self) return next_element, self, 0 end

return array
