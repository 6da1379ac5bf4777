-- A distribution whose arguments are series: one model for each position, as onset.sample takes them.
local errors = require "onset.errors"
local native = require "onset.native"

--- One of onset.dist whose arguments are all numbers.
---@class onset.DistFamily
---@field name string
---@field definition onset.ModelDefinition
---@field arguments { [1]: string, [2]: onset.Check, [3]?: any }[]
---@field bind fun(...: any): onset.Model
---@field kernels table<string, onset.Kernel>

---@class onset.Batch
---@field family onset.DistFamily
---@field arguments any[] numbers and series
local Batch = {}
Batch.__index = Batch

--- By constructor.
---@type table<function, onset.DistFamily>
Batch.families = {}

---@param value any
---@return boolean
function Batch.is_series(value)
  return native.is_array(value) or (type(value) == "table" and not getmetatable(value))
end

---@param family onset.DistFamily
---@param ... any
---@return onset.Batch
function Batch.new(family, ...)
  local arguments = { ... }
  for k, argument in ipairs(family.arguments) do
    local value = arguments[k] or argument[3]
    local series = Batch.is_series(value) and native.array(value, 0)
    arguments[k] = series
      or type(value) == "number" and value
      or errors.raise(
        "dist.%s: '%s' must be a number or a series of numbers, got %s",
        family.name,
        argument[1],
        errors.show(value)
      )
  end
  return setmetatable({ family = family, arguments = arguments }, Batch)
end

--- The length of the series, which must all have the one given, if any.
---@param owner string
---@param length? integer
---@return integer
function Batch:length(owner, length)
  for k, argument in ipairs(self.arguments) do
    if type(argument) ~= "number" then
      if #argument ~= (length or #argument) then
        errors.raise(
          "%s has %d values, but the '%s' of its dist.%s has %d",
          owner,
          length,
          self.family.arguments[k][1],
          self.family.name,
          #argument
        )
      end
      length = #argument
    end
  end
  return length --[[@as integer]]
end

---@param position integer
---@return onset.Model
function Batch:at(position)
  local values = {}
  for k, argument in ipairs(self.arguments) do
    values[k] = type(argument) == "number" and argument or argument[position]
  end
  return self.family.bind(table.unpack(values))
end

--- A kernel on rows of a family's arguments and then x, or for draws, of the arguments alone.
---@param family onset.DistFamily
---@param kind "density"|"draw"
---@return onset.native.Function
function Batch.kernel(family, kind)
  local count = #family.arguments
  family.kernels[kind] = family.kernels[kind]
    or require "onset.compile"(function(row, generator)
      local model = family.bind(table.unpack(row, 1, count))
      if kind == "draw" then return model:sample(generator) end
      return model:log_density(row[count + 1]) - model:log_normalizer()
    end, {
      input = kind == "draw" and count or count + 1,
      random = kind == "draw",
      infinite = true,
      lenient = true,
    })
  return family.kernels[kind].native
end

--- The arguments as rows, with a last column if one is given.
---@param length integer
---@param last? onset.Array
---@return onset.Array
function Batch:rows(length, last)
  local columns = {}
  for k, argument in ipairs(self.arguments) do
    columns[k] = type(argument) == "number" and native.filled(length, argument) or argument
  end
  columns[#columns + 1] = last
  return native.join(columns)
end

---@return string
function Batch:__tostring()
  return ("dist.%s over a series, which only onset.sample takes"):format(self.family.name)
end

return Batch
