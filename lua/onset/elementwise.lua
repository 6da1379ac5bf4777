-- Functions over arrays, element by element. In onset.sample they compile to one node for a whole array.
local array = require "onset.array"
local errors = require "onset.errors"
local native = require "onset.native"

local elementwise = {}

--- Calls a function of numbers. If any argument is a series, it does so for each position, and gives an
--- array.
---@param f fun(...: number): number
---@param ... any numbers or series
---@return any
function elementwise.apply(f, ...)
  local arguments, length = table.pack(...), nil
  for k = 1, arguments.n do
    local argument = arguments[k]
    if type(argument) == "table" or native.is_array(argument) then
      if length and #argument ~= length then
        errors.raise("arrays differ in length: %d and %d", length, #argument)
      end
      length = #argument
    elseif type(argument) ~= "number" then
      errors.raise("expected a number or a series, got %s", errors.show(argument))
    end
  end
  if not length then return f(...) end
  local results, row = {}, {}
  for i = 1, length do
    for k = 1, arguments.n do
      row[k] = type(arguments[k]) == "number" and arguments[k] or arguments[k][i]
      if type(row[k]) ~= "number" then
        errors.raise("expected a series of numbers, but element %d is %s", i, errors.show(row[k]))
      end
    end
    results[i] = f(table.unpack(row))
    if type(results[i]) ~= "number" then
      errors.blame(f, "the function returned %s, not a number", errors.show(results[i]))
    end
  end
  return (native.array(results))
end

local function choose(time, start, early, late) return time < start and early or late end

--- A missing time would fall in the late regime unnoticed.
---@param time any
function elementwise.check_times(time)
  if
    time ~= time
    or (type(time) ~= "number" and array.from(time, 0, "onset.switch: 'time'"):count_missing() > 0)
  then
    errors.raise "onset.switch: a time is missing"
  end
end

--- `early` while time < start, and `late` from then on. Each may be a number or a series.
---@param time number|onset.Series
---@param start number|onset.Series
---@param early number|onset.Series
---@param late number|onset.Series
---@return any
function elementwise.switch(time, start, early, late)
  elementwise.check_times(time)
  return elementwise.apply(choose, time, start, early, late)
end

--- The same function, for a series too.
---@param f fun(x: number): number
---@return fun(x: any): any
function elementwise.lift(f)
  return function(x)
    if type(x) == "number" then return f(x) end
    return elementwise.apply(f, x)
  end
end

---@param self onset.Array
---@param f fun(x: number): number
---@return onset.Array
function native.array_methods.map(self, f) return elementwise.apply(f, self) end

--- The sum of products with a series of weights, or for rows, an array of that for each.
---@param self onset.Array
---@param weights onset.Series
---@return any
function native.array_methods.dot(self, weights)
  local width = self:width()
  if #weights ~= (width or #self) then
    errors.raise("dot: %d weights do not fit %d values", #weights, width or #self)
  end
  if not width then return (self * weights):sum() end
  local sum = self:column(1) * weights[1]
  for j = 2, width do
    sum = sum + self:column(j) * weights[j]
  end
  return sum
end

return elementwise
