-- What a register can hold while a function is traced: any ordinary Lua value, or one of these.
local op = require("onset.native").op

local values = {}

--- A number that depends on the inputs. `whole` is set if Lua might hold it as an integer, and then
--- bounds its size, since integers overflow differently.
---@class onset.compile.Number
---@field node integer
---@field whole? number
local Number = {}

--- A boolean that depends on the inputs.
---@class onset.compile.Truth
---@field node integer
local Truth = {}

--- One of two values that are not of one kind, such as a number or nil.
---@class onset.compile.Choice
---@field condition integer
---@field yes any
---@field no any
---@field size integer
---@field depth integer
local Choice = {}

--- A value that can be passed around, as into an error message, but not used.
---@class onset.compile.Opaque
---@field reason string
local Opaque = {}

--- A Lua function, with a cell for each upvalue.
---@class onset.compile.Closure
---@field prototype onset.compile.Prototype
---@field cells onset.compile.Cell[]
local Closure = {}

values.Number, values.Truth, values.Choice = Number, Truth, Choice
values.Opaque, values.Closure = Opaque, Closure

--- The first two nodes of every graph are 0 and 1, which double as false and true.
values.NEVER, values.ALWAYS = 0, 1

local LARGEST_CHOICE, DEEPEST_CHOICE = 512, 40
local KINDS = {
  [Number] = "number",
  [Truth] = "boolean",
  [Closure] = "function",
  [Choice] = "choice",
  [Opaque] = "opaque",
}

--- Like `type`, but "choice" or "opaque" where there is no single answer.
---@param value any
---@return string
function values.kind(value)
  local plain = type(value)
  return plain == "table" and KINDS[getmetatable(value) or false] or plain
end

---@param value any
---@return boolean # whether it stands for something not known until run time
function values.is_symbolic(value)
  local class = type(value) == "table" and getmetatable(value)
  return class ~= Closure and KINDS[class or false] ~= nil
end

---@param node integer
---@param whole? number
---@return onset.compile.Number
function values.number(node, whole) return setmetatable({ node = node, whole = whole }, Number) end

---@param node integer
---@return onset.compile.Truth|boolean
function values.truth(node)
  if node <= values.ALWAYS then return node == values.ALWAYS end
  return setmetatable({ node = node }, Truth)
end

---@param reason string
---@return onset.compile.Opaque
function values.opaque(reason) return setmetatable({ reason = reason }, Opaque) end

values.TEXT = values.opaque "uses a string that depends on x"

---@param value number|onset.compile.Number
---@return number? # a bound on its size, if it may be an integer
function values.whole(value)
  if type(value) == "table" then return value.whole end
  return math.type(value) == "integer" and math.abs(value + 0.0) or nil
end

---@param trace onset.compile.Trace
---@param value number|boolean|onset.compile.Number|onset.compile.Truth
---@return integer
function values.node(trace, value)
  if type(value) == "table" then return value.node or values.node(trace, trace:as_number(value)) end
  if type(value) == "boolean" then return value and values.ALWAYS or values.NEVER end
  return trace:constant(value --[[@as number]])
end

---@param point number|number[]
---@return boolean
function values.has_nan(point)
  for _, value in ipairs(type(point) == "table" and point or { point }) do
    if value ~= value then return true end
  end
  return false
end

---@param a any
---@param b any
---@return boolean
function values.identical(a, b)
  if type(a) ~= "number" or type(b) ~= "number" then return rawequal(a, b) end
  return math.type(a) == math.type(b) and (a == b or (a ~= a and b ~= b))
end

---@param value any
---@return integer size, integer depth
local function measure(value)
  if getmetatable(value) ~= Choice then return 1, 0 end
  return value.size, value.depth
end

--- The value that is `yes` where the condition holds, and `no` elsewhere.
---@param trace onset.compile.Trace
---@param condition integer
---@param yes any
---@param no any
---@return any
function values.merge(trace, condition, yes, no)
  if condition == values.ALWAYS or values.identical(yes, no) then return yes end
  if condition == values.NEVER then return no end
  if getmetatable(no) == Choice and no.condition == trace:apply(op.NOT, condition) then
    no = no.yes
  end
  local kind = values.kind(yes)
  if kind == values.kind(no) and (kind == "number" or kind == "boolean") then
    local node = trace:apply(op.SELECT, condition, values.node(trace, yes), values.node(trace, no))
    if kind == "boolean" then return values.truth(node) end
    local a, b = values.whole(yes), values.whole(no)
    return values.number(node, (a or b) and math.max(a or 0, b or 0))
  end
  local yes_size, yes_depth = measure(yes)
  local no_size, no_depth = measure(no)
  local size, depth = yes_size + no_size, math.max(yes_depth, no_depth) + 1
  if size > LARGEST_CHOICE or depth > DEEPEST_CHOICE then
    return values.opaque "uses one of too many values, chosen by x"
  end
  return setmetatable(
    { condition = condition, yes = yes, no = no, size = size, depth = depth },
    Choice
  )
end

--- Where a test holds of a value.
---@param trace onset.compile.Trace
---@param value any
---@param test fun(value: any): integer applied to each alternative of a choice
---@return integer
local function where(trace, value, test)
  local class = getmetatable(value)
  if class == Opaque and not rawequal(value, values.TEXT) then trace:refuse(value.reason) end
  if class ~= Choice then return test(value) end
  local yes, no = where(trace, value.yes, test), where(trace, value.no, test)
  return trace:apply(op.SELECT, value.condition, yes, no)
end

---@param value any
---@return integer
local function truth_node(value)
  if getmetatable(value) == Truth then return value.node end
  return value and values.ALWAYS or values.NEVER
end

---@param value any
---@return integer
local function nil_node(value) return value == nil and values.ALWAYS or values.NEVER end

---@param trace onset.compile.Trace
---@param value any
---@return integer
function values.where_true(trace, value) return where(trace, value, truth_node) end

---@param trace onset.compile.Trace
---@param value any
---@return integer
function values.where_nil(trace, value) return where(trace, value, nil_node) end

--- What a value can be, given that it counts as true, or as false.
---@param trace onset.compile.Trace
---@param value any
---@param truth boolean
---@return any
function values.given(trace, value, truth)
  local class = getmetatable(value)
  if class == Truth then return truth end
  if class ~= Choice then return value end
  local excluded = truth and values.NEVER or values.ALWAYS
  local yes, no = values.given(trace, value.yes, truth), values.given(trace, value.no, truth)
  if values.where_true(trace, value.yes) == excluded then return no end
  if values.where_true(trace, value.no) == excluded then return yes end
  return values.merge(trace, value.condition, yes, no)
end

return values
