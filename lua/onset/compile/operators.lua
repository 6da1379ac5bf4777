-- Lua's operators on traced values. Each is named as its metamethod is, without the underscores.
local op = require("onset.native").op
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

local kind_of, node_of = values.kind, values.node
local operators = {}

-- stylua: ignore
local PLAIN = {
  add = function(a, b) return a + b end,   sub = function(a, b) return a - b end,
  mul = function(a, b) return a * b end,   div = function(a, b) return a / b end,
  mod = function(a, b) return a % b end,   idiv = function(a, b) return a // b end,
  pow = function(a, b) return a ^ b end,   unm = function(a) return -a end,
  band = function(a, b) return a & b end,  bor = function(a, b) return a | b end,
  bxor = function(a, b) return a ~ b end,  bnot = function(a) return ~a end,
  shl = function(a, b) return a << b end,  shr = function(a, b) return a >> b end,
  lt = function(a, b) return a < b end,    le = function(a, b) return a <= b end,
  concat = function(a, b) return a .. b end,
}

-- stylua: ignore
local NODE = {
  add = op.ADD, sub = op.SUB, mul = op.MUL, div = op.DIV, mod = op.MOD, idiv = op.DIV,
  pow = op.POW, unm = op.NEG, lt = op.LT, le = op.LE,
}

local INFALLIBLE = { add = true, sub = true, mul = true, div = true, pow = true, unm = true }
local COMPARISON = { lt = true, le = true }

--- A bound on an integer result, from bounds on integer operands.
---@param name string
---@param a number
---@param b number
---@return number?
local function whole_result(name, a, b)
  if name == "add" or name == "sub" then return a + b end
  if name == "mul" then return a * b end
  if name == "unm" or name == "idiv" then return a end
  return name == "mod" and b or nil
end

---@param trace onset.compile.Trace
---@param name string
---@param a number|onset.compile.Number
---@param b number|onset.compile.Number
---@return any
local function on_symbols(trace, name, a, b)
  if name == "concat" then return values.TEXT end
  if not NODE[name] then trace:refuse "applies a bitwise operator to x" end
  local second = node_of(trace, b)
  local node = trace:apply(NODE[name], node_of(trace, a), second)
  if COMPARISON[name] then return values.truth(node) end
  if name == "idiv" then node = trace:apply(op.FLOOR, node) end

  local whole_a, whole_b = values.whole(a), values.whole(b)
  local whole = whole_a and whole_b and whole_result(name, whole_a, whole_b)
  if whole and whole > 2 ^ 53 then trace:refuse "has integer arithmetic on x that may overflow" end
  if whole and (name == "idiv" or name == "mod") then
    trace:fault_where(trace:apply(op.EQ, second, values.NEVER))
  end
  return values.number(node, whole)
end

--- Applies an operator to each alternative of whichever operand is a choice.
---@param trace onset.compile.Trace
---@param operator fun(trace: onset.compile.Trace, name: string, a: any, b: any): any
---@param name string
---@param a any
---@param b any
---@return any
local function on_choices(trace, operator, name, a, b)
  if kind_of(a) == "choice" then
    return trace:distribute(a, function(one) return operator(trace, name, one, b) end)
  end
  return trace:distribute(b, function(one) return operator(trace, name, a, one) end)
end

---@param trace onset.compile.Trace
---@param name string
---@param a any
---@param b any
---@return any
local function metamethod_for(trace, name, a, b)
  return tables.metamethod(trace, a, "__" .. name) or tables.metamethod(trace, b, "__" .. name)
end

---@param value any
---@return boolean
local function is_plain(value) return type(value) == "number" or type(value) == "string" end

---@param value any
---@return boolean
local function is_text(value)
  return rawequal(value, values.TEXT) or type(value) == "string" or kind_of(value) == "number"
end

--- Arithmetic, bitwise operators, order and concatenation. A unary operator gets its operand twice.
---@param trace onset.compile.Trace
---@param name string
---@param a any
---@param b any
---@return any
function operators.apply(trace, name, a, b)
  if type(a) == "number" and type(b) == "number" and INFALLIBLE[name] then
    return PLAIN[name](a, b)
  end
  if is_plain(a) and is_plain(b) then return trace:concretely(PLAIN[name], a, b) end
  local kind_a, kind_b = kind_of(a), kind_of(b)
  if kind_a == "number" and kind_b == "number" then return on_symbols(trace, name, a, b) end
  if kind_a == "choice" or kind_b == "choice" then
    return on_choices(trace, operators.apply, name, a, b)
  end
  if name == "concat" and is_text(a) and is_text(b) then return values.TEXT end

  local handler = metamethod_for(trace, name, a, b)
  if not handler and name == "le" and metamethod_for(trace, "lt", a, b) then
    trace:refuse "uses __lt for <=, which some builds of Lua allow"
  end
  if not handler then trace:raise() end
  local result = trace:call(handler, table.pack(a, b))[1]
  if COMPARISON[name] then return values.truth(values.where_true(trace, result)) end
  return result
end

--- Equality: "eq", or "raweq" to ignore metamethods.
---@param trace onset.compile.Trace
---@param name string
---@param a any
---@param b any
---@return onset.compile.Truth|boolean
function operators.equal(trace, name, a, b)
  if a == nil then return values.truth(values.where_nil(trace, b)) end
  if b == nil then return values.truth(values.where_nil(trace, a)) end
  local kind_a, kind_b = kind_of(a), kind_of(b)
  if kind_a == "choice" or kind_b == "choice" then
    return on_choices(trace, operators.equal, name, a, b)
  end
  if kind_a == "opaque" or kind_b == "opaque" then
    trace:refuse((kind_a == "opaque" and a or b).reason)
  end
  if kind_a ~= kind_b then return false end
  if values.is_symbolic(a) or values.is_symbolic(b) then
    return values.truth(trace:apply(op.EQ, node_of(trace, a), node_of(trace, b)))
  end
  if rawequal(a, b) then return true end
  local is_object = kind_a == "table" or kind_a == "userdata"
  local handler = is_object and name == "eq" and metamethod_for(trace, name, a, b)
  if not handler then return false end
  return values.truth(values.where_true(trace, trace:call(handler, table.pack(a, b))[1]))
end

return operators
