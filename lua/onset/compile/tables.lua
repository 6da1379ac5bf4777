-- Tables during a trace. Those from outside are only read, and each reading is remembered. Those
-- made by the function can be written, in the lanes that the current path covers.
local native = require "onset.native"
local readings = require "onset.compile.readings"
local values = require "onset.compile.values"

local op, kind_of = native.op, values.kind
local tables = {}

local MOST_SEARCHED_KEYS, LONGEST_CHAIN = 256, 100

---@param trace onset.compile.Trace
---@param contents? table
---@return table
function tables.new(trace, contents)
  local made = contents or {}
  trace.owners[made] = trace.guard
  return made
end

---@param trace onset.compile.Trace
---@param subject table
---@param key any
---@return any
function tables.raw_get(trace, subject, key)
  if trace.owners[subject] then return subject[key] end
  return trace:observe(rawget, subject, key)
end

---@param trace onset.compile.Trace
---@param subject any
---@return table?
function tables.metatable(trace, subject)
  if trace.owners[subject] then return trace.metatables[subject] end
  local kind = kind_of(subject)
  if kind == "opaque" then trace:refuse(subject.reason) end
  if kind ~= "table" and kind ~= "userdata" and kind ~= "string" then return nil end
  return trace:observe(debug.getmetatable, subject)
end

---@param trace onset.compile.Trace
---@param subject any
---@param event string
---@return any
function tables.metamethod(trace, subject, event)
  local metatable = tables.metatable(trace, subject)
  local handler = metatable and tables.raw_get(trace, metatable, event)
  if values.is_symbolic(handler) then
    trace:refuse("has a metamethod, " .. event .. ", that depends on x")
  end
  return handler
end

--- Remembers which keys a table has, before they are listed.
---@param trace onset.compile.Trace
---@param subject table
function tables.observe_keys(trace, subject)
  if not trace.owners[subject] then trace:observe(readings.key_count, subject) end
end

--- An array's shape is fixed and its rows are views, so only its numbers need watching.
---@param trace onset.compile.Trace
---@param array onset.Array
---@param key any
---@return any
local function read_array(trace, array, key)
  if array:width() then return array[key] end
  return trace:observe(readings.element, array, key)
end

--- The numeric keys in order, and the value at each.
---@param trace onset.compile.Trace
---@param subject table|onset.Array
---@return number[], any[]
local function numeric_entries(trace, subject)
  local keys, entries, is_array = {}, {}, native.is_array(subject)
  if not is_array then tables.observe_keys(trace, subject) end
  for key in is_array and ipairs {} or next, subject, is_array and 0 or nil do
    if type(key) == "number" then keys[#keys + 1] = key end
  end
  table.sort(keys)
  for i, key in ipairs(keys) do
    entries[i] = (is_array and read_array or tables.raw_get)(trace, subject, key)
  end
  trace.fuel = trace.fuel - #keys
  return keys, entries
end

--- A table, ready to be indexed by a number that depends on x.
---@class onset.compile.Lookup
---@field keys number[]
---@field entries any[]
---@field placeholder? integer stands for the offset in `gather`, if the table is a plain run of numbers
---@field gather? integer
---@field whole? number

---@param trace onset.compile.Trace
---@param subject table|onset.Array
---@return onset.compile.Lookup
local function prepare_lookup(trace, subject)
  local keys, entries = numeric_entries(trace, subject)
  local lookup = { keys = keys, entries = entries }
  for i, entry in ipairs(entries) do
    if type(entry) ~= "number" or math.type(keys[i]) ~= "integer" or keys[i] ~= keys[1] + i - 1 then
      return lookup
    end
    if values.whole(entry) then lookup.whole = math.max(lookup.whole or 0, values.whole(entry)) end
  end
  if #entries == #keys and #keys > 2 then
    lookup.placeholder = trace:variable()
    lookup.gather = trace:fitting(trace.graph:gather(lookup.placeholder, (native.array(entries))))
  end
  return lookup
end

--- The entry for a key that is known to be among keys[first] to keys[last], by bisection.
---@param trace onset.compile.Trace
---@param lookup onset.compile.Lookup
---@param key integer
---@param first integer
---@param last integer
---@return any
local function search(trace, lookup, key, first, last)
  if first >= last then return lookup.entries[last] end
  local middle = (first + last) // 2
  local is_low = trace:apply(op.LE, key, trace:constant(lookup.keys[middle]))
  return values.merge(
    trace,
    is_low,
    search(trace, lookup, key, first, middle),
    search(trace, lookup, key, middle + 1, last)
  )
end

---@param trace onset.compile.Trace
---@param subject table|onset.Array
---@param key integer
---@return any
local function look_up(trace, subject, key)
  local lookup = trace.lookups[subject] or prepare_lookup(trace, subject)
  if not trace.owners[subject] then trace.lookups[subject] = lookup end
  local keys, present = lookup.keys, values.NEVER
  if lookup.gather then
    local first, last = trace:constant(keys[1]), trace:constant(keys[#keys])
    present = trace:apply(op.AND, trace:apply(op.LE, first, key), trace:apply(op.LE, key, last))
    present = trace:apply(op.AND, present, trace:apply(op.EQ, trace:apply(op.FLOOR, key), key))
    local offset = trace:apply(op.SUB, key, first)
    local found =
      trace:fitting(trace.graph:substitute({ lookup.gather }, { lookup.placeholder }, { offset }))
    return values.merge(trace, present, values.number(found[1], lookup.whole), nil)
  end
  if #keys > MOST_SEARCHED_KEYS then trace:refuse "indexes a large table of mixed values by x" end
  for _, candidate in ipairs(keys) do
    present = trace:apply(op.OR, present, trace:apply(op.EQ, key, trace:constant(candidate)))
  end
  return values.merge(trace, present, search(trace, lookup, key, 1, #keys), nil)
end

--- What the subject itself holds at a key, or where that is nil, what its __index gives.
---@param trace onset.compile.Trace
---@param subject any
---@param key any
---@param own any
---@param depth? integer
---@return any
local function or_inherited(trace, subject, key, own, depth)
  if own ~= nil and getmetatable(own) ~= values.Choice then return own end
  local fallback = tables.metamethod(trace, subject, "__index")
  if fallback == nil then
    if kind_of(subject) ~= "table" then trace:raise() end
    return own
  elseif own ~= nil then
    return trace:distribute(
      own,
      function(one) return or_inherited(trace, subject, key, one, depth) end
    )
  end
  if kind_of(fallback) == "function" then
    return trace:call(fallback, table.pack(subject, key))[1]
  end
  if depth == LONGEST_CHAIN then trace:refuse "follows too long a chain of __index tables" end
  return tables.index(trace, fallback, key, (depth or 0) + 1)
end

---@param trace onset.compile.Trace
---@param subject any
---@param key any
---@param depth? integer of __index tables followed
---@return any
function tables.index(trace, subject, key, depth)
  local kind, key_kind = kind_of(subject), kind_of(key)
  if kind == "choice" then
    return trace:distribute(subject, function(one) return tables.index(trace, one, key) end)
  elseif values.is_symbolic(key) then
    if key_kind == "opaque" then trace:refuse(key.reason) end
    if key_kind == "boolean" then key = { condition = key.node, yes = true, no = false } end
    if key_kind ~= "number" then
      return trace:distribute(key, function(one) return tables.index(trace, subject, one) end)
    end
    if
      native.is_array(subject)
      or (kind == "table" and not tables.metamethod(trace, subject, "__index"))
    then
      return look_up(trace, subject, key.node)
    end
    if trace.gather and trace.intrinsics[tables.metamethod(trace, subject, "__index") or false] then
      return trace.gather(subject, key)
    end
    if tables.metatable(trace, subject) then trace:refuse "indexes a table with __index by x" end
  elseif kind == "table" then
    return or_inherited(trace, subject, key, tables.raw_get(trace, subject, key), depth)
  elseif native.is_array(subject) then
    if key_kind == "table" or key_kind == "userdata" then
      return trace.gather and trace.gather(subject, key)
        or trace:refuse "indexes an array by a series"
    end
    return read_array(trace, subject, key)
  end

  return or_inherited(trace, subject, key, nil, depth)
end

---@param trace onset.compile.Trace
---@param subject table
---@param key any
---@param value any
function tables.raw_set(trace, subject, key, value)
  if values.is_symbolic(key) then trace:refuse "writes to a table at a key that depends on x" end
  if key == nil or key ~= key then trace:raise() end
  value = trace:written(trace.owners[subject], value, rawget(subject, key))
  if values.is_symbolic(value) and not value.node then trace.ragged[subject] = true end
  subject[key] = value
end

---@param trace onset.compile.Trace
---@param subject any
---@param key any
---@param value any
function tables.assign(trace, subject, key, value)
  local kind = kind_of(subject)
  if kind == "choice" then
    return trace:distribute(subject, function(one) return tables.assign(trace, one, key, value) end)
  end
  if tables.metamethod(trace, subject, "__newindex") then
    trace:refuse "writes through __newindex"
  end
  if kind ~= "table" then trace:raise() end
  tables.raw_set(trace, subject, key, value)
end

---@param trace onset.compile.Trace
---@param subject table
---@return integer|onset.compile.Number
function tables.raw_length(trace, subject)
  if not trace.owners[subject] then return trace:observe(rawlen, subject) end
  local length = #subject
  for i = trace.ragged[subject] and length or 0, 1, -1 do
    length = values.merge(trace, values.where_nil(trace, subject[i]), i - 1, length)
  end
  return length
end

---@param trace onset.compile.Trace
---@param subject any
---@return any
function tables.length(trace, subject)
  local kind = kind_of(subject)
  if kind == "choice" then
    return trace:distribute(subject, function(one) return tables.length(trace, one) end)
  end
  if kind == "string" or native.is_array(subject) then return #subject end
  local handler = tables.metamethod(trace, subject, "__len")
  if handler then return trace:call(handler, table.pack(subject, subject))[1] end
  if kind ~= "table" then trace:raise() end
  return tables.raw_length(trace, subject)
end

--- The nodes of a number, if `width` is 0, or else of the first `width` elements of a list.
---@param trace onset.compile.Trace
---@param value any
---@param width integer
---@return integer[]
function tables.nodes(trace, value, width)
  local nodes = {}
  for i = 1, math.max(width, 1) do
    local element = value
    if width > 0 then element = tables.index(trace, value, i) end
    nodes[i] = values.node(trace, trace:as_number(element))
  end
  return nodes
end

return tables
