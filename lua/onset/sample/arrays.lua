-- Arrays while a model is traced. One that depends on the parameters is a single node, which reads
-- columns: inputs that stand for the elements of some data, or of a list of nodes.
local array = require "onset.array"
local elementwise = require "onset.elementwise"
local native = require "onset.native"
local operators = require "onset.compile.operators"
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

local op = native.op

---@class onset.Column
---@field leaf integer
---@field data? onset.Array
---@field nodes? integer[]

--- A number has no length, and no columns.
---@class onset.Traced
---@field node integer
---@field length? integer
---@field columns onset.Column[]
---@field elements table<integer, onset.compile.Number>

---@class onset.Arrays
---@field trace onset.compile.Trace
---@field columns onset.Column[] by input, from 1
---@field traced table<any, onset.Traced> by the value that the model holds
---@field on_fault fun(fault: onset.Traced) takes the rows at which the model raises an error
local Arrays = {}
Arrays.__index = Arrays

-- The metatable of a traced array. Its functions are only names for intrinsics.
local Symbolic, OPERATORS = {}, { "add", "sub", "mul", "div", "mod", "pow", "idiv", "unm" }
for _, event in ipairs { "index", "newindex", "len", "pairs", table.unpack(OPERATORS) } do
  Symbolic["__" .. event] = function() return event end
end

---@param column table with data or nodes
---@return onset.Traced
function Arrays:add_column(column)
  column.leaf = self.trace:fitting(self.trace.graph:leaf("input", #self.columns, true))
  table.insert(self.columns, column)
  return {
    node = column.leaf,
    length = #(column.data or column.nodes),
    columns = { column },
    elements = {},
  }
end

---@param traced onset.Traced
---@return any # as the model sees it
function Arrays:value_of(traced)
  if not traced.length then return values.number(traced.node) end
  local value = tables.new(self.trace)
  self.trace.metatables[value], self.traced[value] = Symbolic, traced
  return value
end

---@param value any
---@return boolean
function Arrays:is_series(value) return native.is_array(value) or values.kind(value) == "table" end

---@param value any a number or a series of them
---@return onset.Traced
function Arrays:lift(value)
  local trace = self.trace
  if self.traced[value] then return self.traced[value] end
  if not self:is_series(value) then
    return { node = values.node(trace, trace:as_number(value)), columns = {}, elements = {} }
  end
  if native.is_array(value) then
    if (value:width() or 1) > 1 then
      trace:refuse "mixes parameters with an array of rows; use its columns, or dot"
    end
    self.traced[value] = self:add_column { data = value:width() and value:flat() or value }
    return self.traced[value]
  end
  local data = not trace.metatables[value] and native.array(value, 0)
  local length = not data and tables.length(trace, value)
  if not data and type(length) ~= "number" then
    trace:refuse "has a list whose length depends on the parameters"
  end
  return self:add_column(data and { data = data } or {
    nodes = tables.nodes(trace, value, length --[[@as integer]]),
  })
end

--- An expression in some traced values.
---@param node integer
---@param parts onset.Traced[]
---@return onset.Traced
function Arrays:combined(node, parts)
  local result, seen = { node = node, columns = {}, elements = {} }, {}
  for _, part in ipairs(parts) do
    if part.length and (result.length or part.length) ~= part.length then self.trace:raise() end
    result.length = result.length or part.length
    for _, column in ipairs(part.columns) do
      result.columns[#result.columns + 1], seen[column] = not seen[column] and column or nil, true
    end
  end
  return result
end

---@param traced onset.Traced
---@param position integer
---@return onset.compile.Number
function Arrays:element(traced, position)
  if not traced.length then return values.number(traced.node) end
  if not traced.elements[position] then
    local trace, leaves, entries = self.trace, {}, {}
    for k, column in ipairs(traced.columns) do
      leaves[k], entries[k] =
        column.leaf,
        column.nodes and column.nodes[position] or trace:constant(column.data[position])
    end
    traced.elements[position] =
      values.number(trace:fitting(trace.graph:substitute({ traced.node }, leaves, entries))[1])
  end
  return traced.elements[position]
end

---@param traced onset.Traced
---@param positions? integer[]|onset.Array all by default
---@return onset.compile.Number[]
function Arrays:elements(traced, positions)
  local list = tables.new(self.trace)
  for i = 1, positions and #positions or traced.length do
    list[i] = self:element(traced, positions and math.floor(positions[i]) or i)
  end
  return list
end

--- Traces an action once, on numbers that stand for the elements of each argument.
---@param action fun(...: any): ...
---@param ... any
---@return onset.Traced ...
function Arrays:map(action, ...)
  local trace, parts, numbers = self.trace, {}, table.pack(...)
  for k = 1, numbers.n do
    parts[k] = self:lift(numbers[k])
    if parts[k].length then numbers[k] = values.number(parts[k].node) end
  end
  local earlier = trace.fault
  trace.fault = values.NEVER
  local results = { action(table.unpack(numbers, 1, numbers.n)) }
  for k, result in ipairs(results) do
    results[k] = self:combined(values.node(trace, trace:as_number(result)), parts)
  end
  if trace.fault ~= values.NEVER then self.on_fault(self:combined(trace.fault, parts)) end
  trace.fault = earlier
  return table.unpack(results)
end

--- Whether a value is the same for all parameters, and so can be handed to a real function.
---@param value any
---@return boolean
function Arrays:is_concrete(value)
  if type(value) ~= "table" then return true end
  if self.trace.metatables[value] or values.kind(value) ~= "table" then return false end
  for _, element in next, self.trace.owners[value] and value or {} do
    if not self:is_concrete(element) then return false end
  end
  return true
end

--- subject[key], for a key that is a series or depends on the parameters.
---@package
---@param subject any
---@param key any
---@return any
function Arrays:gather(subject, key)
  local trace, traced = self.trace, self.traced[subject]
  local is_symbolic = traced and not native.is_array(subject)
  if self:is_series(key) and self:is_concrete(key) then
    if not is_symbolic then return subject[key] end
    return self:value_of(self:lift(self:elements(traced, array.sequence(traced.length)[key])))
  end
  local list = is_symbolic and self:elements(traced) or subject
  if not self:is_series(key) then return tables.index(trace, list, key) end
  return self:value_of((self:map(function(one) return tables.index(trace, list, one) end, key)))
end

---@package
---@param traced onset.Traced
---@return any
function Arrays:sum(traced)
  local total = self:element(traced, 1).node
  for i = 2, traced.length do
    total = self.trace:apply(op.ADD, total, self:element(traced, i).node)
  end
  return values.number(total)
end

--- Those of an array's methods that work on a traced one.
---@type table<string, fun(self: onset.Arrays, traced: onset.Traced, ...: any): any>
local METHODS = {
  sum = Arrays.sum,
  mean = function(self, traced)
    return operators.apply(self.trace, "div", self:sum(traced), traced.length)
  end,
  totable = function(self, traced) return self:elements(traced) end,
  width = function() return nil end,
  slice = function(self, traced, first, last)
    if values.is_symbolic(first) or values.is_symbolic(last) then
      self.trace:refuse "slices an array by a parameter"
    end
    return self:gather(self:value_of(traced), array.sequence(traced.length):slice(first, last))
  end,
}

---@package
---@param handlers table<function, function>
function Arrays:add_methods(handlers)
  for name, method in pairs(native.array_methods) do
    if debug.getinfo(method, "S").what == "C" then
      handlers[method] = function(trace, subject, ...)
        if native.is_array(subject) and self:is_concrete(tables.new(trace, { ... })) then
          return trace:concretely(method, subject, ...)
        end
        if not METHODS[name] or native.is_array(subject) then
          trace:refuse(("calls an array's %s with parameters"):format(name))
        end
        return METHODS[name](self, self:lift(subject), ...)
      end
    end
  end
  handlers[Symbolic.__index] = function(_, subject, key)
    local traced = self.traced[subject]
    if type(key) == "string" then return native.array_methods[key] end
    if type(key) ~= "number" then return self:gather(subject, key) end
    return key >= 1 and key <= traced.length and key % 1 == 0 and self:element(traced, key // 1 | 0)
      or nil
  end
  handlers[Symbolic.__len] = function(_, subject) return self.traced[subject].length end
  handlers[Symbolic.__pairs] = function(_, subject) return ipairs(subject) end
  handlers[Symbolic.__newindex] = function(trace) trace:refuse "writes to an array; use a list" end
end

---@package
---@param handlers table<function, function>
function Arrays:add_arithmetic(handlers)
  for _, name in ipairs(OPERATORS) do
    local real = native.array_metatable["__" .. name]
    handlers[real] = function(trace, a, b)
      if self:is_concrete(a) and self:is_concrete(b) then return trace:concretely(real, a, b) end
      return self:value_of(
        (self:map(function(x, y) return operators.apply(trace, name, x, y) end, a, b))
      )
    end
    handlers[Symbolic["__" .. name]] = handlers[real]
  end
  handlers[elementwise.apply] = function(trace, f, ...)
    local has_series = false
    for _, argument in ipairs { ... } do
      has_series = has_series or self:is_series(argument)
    end
    local function call(...) return trace:call(f, table.pack(...))[1] end
    if not has_series then return call(...) end
    return self:value_of((self:map(call, ...)))
  end
  handlers[elementwise.check_times] = function() end -- the plain run has done it
  handlers[array.new] = function(trace, series)
    if self:is_concrete(series) then return trace:concretely(array.new, series) end
    return self:value_of(self:lift(series))
  end
  handlers[native.is_array] = function(_, value)
    return native.is_array(value) or self.trace.metatables[value] == Symbolic
  end
end

---@param trace onset.compile.Trace
---@param on_fault fun(fault: onset.Traced)
---@return onset.Arrays
function Arrays.new(trace, on_fault)
  local self =
    setmetatable({ trace = trace, columns = {}, traced = {}, on_fault = on_fault }, Arrays)
  self:add_methods(trace.intrinsics)
  self:add_arithmetic(trace.intrinsics)
  function trace.gather(subject, key) return self:gather(subject, key) end
  return self
end

return Arrays
