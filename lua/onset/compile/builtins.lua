-- The part of Lua's standard library, and of onset's C module, that compiled functions may use.
local errors = require "onset.errors"
local handlers = require("onset.compile.intrinsics").handlers
local native = require "onset.native"
local operators = require "onset.compile.operators"
local options = require "onset.options"
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

local op, kind_of, node_of = native.op, values.kind, values.node

---@param ... any
---@return boolean # whether every value is nil, a boolean, a number or a string, known now
local function are_plain(...)
  for i = 1, select("#", ...) do
    local kind = type((select(i, ...)))
    if kind ~= "number" and kind ~= "string" and kind ~= "boolean" and kind ~= "nil" then
      return false
    end
  end
  return true
end

--- Defines a function that is simply called when its arguments are known.
---@param pure function?
---@param otherwise onset.compile.Intrinsic
local function define_pure(pure, otherwise)
  if not pure then return end -- some builds of Lua lack the older functions
  handlers[pure] = function(trace, ...)
    if are_plain(...) then return trace:concretely(pure, ...) end
    return otherwise(trace, ...)
  end
end

for library_name, library in pairs { math = math, string = string, utf8 = utf8 } do
  for name, member in pairs(library) do
    local is_builtin = type(member) == "function" and debug.getinfo(member, "S").what == "C"
    if is_builtin and not name:find "^random" then
      define_pure(
        member,
        function(trace) trace:refuse(("calls %s.%s on x"):format(library_name, name)) end
      )
    end
  end
end

-- Numbers

---@param trace onset.compile.Trace
---@param operation integer
---@param a any
---@param b? any
---@param whole? number
---@return onset.compile.Number
local function apply(trace, operation, a, b, whole)
  local first = node_of(trace, trace:as_number(a))
  return values.number(
    trace:apply(operation, first, b and node_of(trace, trace:as_number(b))),
    whole
  )
end

for name in ("exp sqrt sin cos tan asin acos sinh cosh tanh log10"):gmatch "%w+" do
  define_pure(math[name], function(trace, x) return apply(trace, op[name:upper()], x) end)
end

for name, special in pairs(native.special) do
  define_pure(special, function(trace, x) return apply(trace, op[name], x) end)
end

-- The size assumed of a rounded x when its products are checked for integer overflow.
local ROUNDED = 2 ^ 16

define_pure(math.floor, function(trace, x) return apply(trace, op.FLOOR, x, nil, ROUNDED) end)
define_pure(math.ceil, function(trace, x) return apply(trace, op.CEIL, x, nil, ROUNDED) end)
define_pure(
  math.abs,
  function(trace, x) return apply(trace, op.ABS, x, nil, values.whole(trace:as_number(x))) end
)
define_pure(math.atan, function(trace, y, x) return apply(trace, op.ATAN, y, x or 1) end)
define_pure(math.deg, function(trace, x) return apply(trace, op.MUL, x, 180 / math.pi) end)
define_pure(math.rad, function(trace, x) return apply(trace, op.MUL, x, math.pi / 180) end)
define_pure(
  rawget(math, "pow"),
  function(trace, x, y) return apply(trace, op.POW, x, trace:as_number(y)) end
)

define_pure(math.fmod, function(trace, x, y)
  x, y = trace:as_number(x), trace:as_number(y)
  local whole = values.whole(x) and values.whole(y)
  if whole then trace:fault_where(trace:apply(op.EQ, node_of(trace, y), values.NEVER)) end
  return apply(trace, op.FMOD, x, y, whole)
end)

define_pure(math.log, function(trace, x, base)
  if base == nil then return apply(trace, op.LOG, x) end
  if base == 2 or base == 10 then return apply(trace, base == 2 and op.LOG2 or op.LOG10, x) end
  return apply(trace, op.DIV, apply(trace, op.LOG, x), apply(trace, op.LOG, base))
end)

---@param is_max boolean
---@return onset.compile.Intrinsic
local function extreme(is_max)
  return function(trace, best, ...)
    best = trace:as_number(best)
    for i = 1, select("#", ...) do
      local other = trace:as_number((select(i, ...)))
      local wins = operators.apply(trace, "lt", is_max and best or other, is_max and other or best)
      best = values.merge(trace, node_of(trace, wins), other, best)
    end
    return best
  end
end

define_pure(math.max, extreme(true))
define_pure(math.min, extreme(false))

for name, variate in pairs(native.variate) do
  define_pure(variate, function(trace, _, _, _, _, slot, a, b)
    local nodes = { node_of(trace, slot), node_of(trace, a or 0), node_of(trace, b or 0) }
    return values.number(trace:apply(op[name], table.unpack(nodes)))
  end)
end

-- Errors, and the text that goes into them

local function text() return values.TEXT end
local function raise(trace) trace:raise() end

handlers[error], handlers[errors.raise], handlers[errors.blame] = raise, raise, raise
handlers[options.reject_key] = raise
handlers[errors.show] = text
define_pure(tostring, text)
define_pure(string.format, text)

handlers[assert] = function(trace, value, ...)
  local holds = values.where_true(trace, value)
  if holds == values.NEVER then trace:raise() end
  trace:fault_where(trace:apply(op.NOT, holds))
  return values.given(trace, value, true), ...
end

-- Types and tables

--- The value, which must be known now and of the given kind.
---@param trace onset.compile.Trace
---@param value any
---@param kind string
---@return any
local function known(trace, value, kind)
  if values.is_symbolic(value) then
    trace:refuse("needs a " .. kind .. " that does not depend on x")
  end
  if kind_of(value) ~= kind then trace:raise() end
  return value
end

--- Defines a function of one value, which is applied to each alternative of a choice.
---@param builtin function
---@param handler fun(trace: onset.compile.Trace, value: any): any
local function define_query(builtin, handler)
  handlers[builtin] = function(trace, value)
    local kind = kind_of(value)
    if kind == "opaque" then trace:refuse(value.reason) end
    if kind ~= "choice" then return handler(trace, value) end
    return trace:distribute(value, function(one) return handlers[builtin](trace, one) end)
  end
end

define_query(type, function(_, value) return kind_of(value) end)
define_query(native.is_array, function(_, value) return native.is_array(value) end)
define_query(getmetatable, function(trace, value)
  local metatable = tables.metatable(trace, value)
  local disguise = metatable and tables.raw_get(trace, metatable, "__metatable")
  if disguise ~= nil then return disguise end
  return metatable
end)

define_pure(tonumber, function(trace, value, base)
  if kind_of(value) ~= "number" or base then
    trace:refuse "calls tonumber on something other than a number"
  end
  return value
end)

handlers[setmetatable] = function(trace, subject, metatable)
  known(trace, subject, "table")
  if trace.owners[subject] ~= trace.guard or tables.metamethod(trace, subject, "__metatable") then
    trace:refuse "sets the metatable of a table that it has not just made"
  end
  trace.metatables[subject] = metatable ~= nil and known(trace, metatable, "table") or nil
  return subject
end

handlers[rawequal] = function(trace, a, b) return operators.equal(trace, "raweq", a, b) end
handlers[rawlen] = function(trace, subject)
  return type(subject) == "string" and #subject
    or tables.raw_length(trace, known(trace, subject, "table"))
end

handlers[rawget] = function(trace, subject, key)
  if values.is_symbolic(key) then trace:refuse "calls rawget with a key that depends on x" end
  return tables.raw_get(trace, known(trace, subject, "table"), key)
end

handlers[rawset] = function(trace, subject, key, value)
  tables.raw_set(trace, known(trace, subject, "table"), key, value)
  return subject
end

handlers[select] = function(trace, which, ...)
  return trace:concretely(select, which == "#" and which or known(trace, which, "number"), ...)
end

--- A key and its value for an iterator, which cannot stop in some lanes only.
---@param trace onset.compile.Trace
---@param key any
---@param value any
---@return any, any
local function entry(trace, key, value)
  local absent = values.where_nil(trace, value)
  if absent == values.ALWAYS then return nil end
  if absent ~= values.NEVER then trace:refuse "loops over a table whose keys depend on x" end
  return key, value
end

local next_element = ipairs {}

handlers[ipairs] = function(_, subject) return next_element, subject, 0 end
handlers[next_element] = function(trace, subject, last)
  return entry(trace, known(trace, last, "number") + 1, tables.index(trace, subject, last + 1))
end

handlers[pairs] = function(trace, subject)
  local custom = tables.metamethod(trace, subject, "__pairs")
  if not custom then return next, subject, nil end
  return table.unpack(trace:call(custom, table.pack(subject)), 1, 3)
end

handlers[next] = function(trace, subject, last)
  if values.is_symbolic(last) then trace:refuse "calls next with a key that depends on x" end
  tables.observe_keys(trace, known(trace, subject, "table"))
  local key = trace:concretely(next, subject, last)
  if key == nil then return nil end
  return entry(trace, key, tables.raw_get(trace, subject, key))
end

---@param trace onset.compile.Trace
---@param subject any
---@return integer
local function fixed_length(trace, subject)
  return known(trace, tables.length(trace, subject), "number")
end

handlers[table.pack] = function(trace, ...)
  local packed = tables.new(trace)
  for key, value in pairs(table.pack(...)) do
    tables.raw_set(trace, packed, key, value)
  end
  return packed
end

handlers[table.unpack] = function(trace, subject, first, last)
  first = known(trace, first or 1, "number")
  last = last and known(trace, last, "number") or fixed_length(trace, subject)
  if last - first > 1e5 then trace:refuse "unpacks too many values" end
  local elements = {}
  for i = first, last do
    elements[i] = tables.index(trace, subject, i)
  end
  return trace:concretely(table.unpack, elements, first, last)
end

handlers[table.insert] = function(trace, subject, ...)
  local count, place =
    fixed_length(trace, subject), select("#", ...) == 2 and known(trace, (...), "number")
  if select("#", ...) ~= (place and 2 or 1) or (place and (place < 1 or place > count + 1)) then
    trace:raise()
  end
  for i = count, place or count + 1, -1 do
    tables.assign(trace, subject, i + 1, tables.index(trace, subject, i))
  end
  tables.assign(trace, subject, place or count + 1, (select(-1, ...)))
end

handlers[table.remove] = function(trace, subject, place)
  local count = fixed_length(trace, subject)
  place = known(trace, place or count, "number")
  if place ~= count and (place < 1 or place > count + 1) then trace:raise() end
  local removed = tables.index(trace, subject, place)
  for i = place, math.max(count, place) do
    tables.assign(trace, subject, i, tables.index(trace, subject, math.min(i, count) + 1))
  end
  return removed
end

handlers[table.move] = function(trace, source, first, last, to, target)
  local elements =
    table.pack(handlers[table.unpack](trace, source, first, known(trace, last, "number")))
  for i = 1, elements.n do
    tables.assign(trace, target or source, known(trace, to, "number") + i - 1, elements[i])
  end
  return target or source
end

handlers[table.concat] = function(trace, subject, separator, first, last)
  local elements = table.pack(handlers[table.unpack](trace, subject, first, last))
  if not are_plain(separator, table.unpack(elements, 1, elements.n)) then return values.TEXT end
  return trace:concretely(table.concat, elements, separator, 1, elements.n)
end
