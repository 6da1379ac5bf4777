-- The state of one compilation, and the two ways out of it: a refusal, which ends the trace, and an
-- error that Lua itself would raise, which ends only the current path.
local errors = require "onset.errors"
local guards = require "onset.compile.guard"
local native = require "onset.native"
local readings = require "onset.compile.readings"
local values = require "onset.compile.values"

local op = native.op

---@class onset.compile.Trace
---@field graph onset.native.Graph
---@field guard onset.compile.Guard
---@field fault integer where the function raises an error
---@field frame? onset.compile.Frame
---@field call fun(trace: onset.compile.Trace, callee: any, arguments: table, is_followed?: boolean): table
---@field fuel integer instructions left
---@field variable_count integer
---@field owners table<table, onset.compile.Guard> for each table made during the trace
---@field metatables table<table, table> likewise; they are never really set
---@field ragged table<table, true> those that may hold nil in some lanes only
---@field closures table<function, onset.compile.Closure>
---@field lookups table<any, onset.compile.Lookup> of tables from outside
---@field readings onset.compile.Reading[]
---@field has_read table
---@field intrinsics table<function, onset.compile.Intrinsic> for this trace alone
---@field gather? fun(subject: any, key: any): any indexes an array that only those know
---@field subject? string what a refusal calls x
---@field inexact? boolean plain Lua would only approximate the result
local Trace = {}
Trace.__index = Trace

local MOST_INSTRUCTIONS = 10000000

Trace.Refusal = {}
Trace.Death = {}

---@param call fun(trace: onset.compile.Trace, callee: any, arguments: table, is_followed?: boolean): table
---@return onset.compile.Trace
function Trace.new(call)
  return setmetatable({
    graph = native.graph(),
    guard = guards.root(),
    fault = values.NEVER,
    call = call,
    fuel = MOST_INSTRUCTIONS,
    variable_count = 0,
    owners = {},
    metatables = {},
    ragged = {},
    closures = {},
    lookups = {},
    readings = {},
    has_read = {},
    intrinsics = {},
  }, Trace)
end

function Trace:__close() self.graph:release() end

--- A reason, after the innermost line that belongs to the user.
---@param why string
---@return string
function Trace:locate(why)
  why = why:gsub("%f[%w]x$", self.subject or "x")
  local frame = self.frame
  while frame and errors.is_internal(frame.prototype.source) do
    frame = frame.caller
  end
  if not frame then return why end
  local source = frame.prototype.source
  local name = source:match "^[@=](.*)"
    or ('[string "%s"]'):format(source:match("[^\n]*"):sub(1, 40))
  return ("%s:%d: %s"):format(name, frame.prototype.lines[frame.pc - 1] or 0, why)
end

---@param why string
---@return any # never
function Trace:refuse(why) error(setmetatable({ reason = self:locate(why) }, Trace.Refusal)) end

--- Passes on a result of the graph, which gives nothing once it is full.
---@generic T
---@param result T?
---@return T
function Trace:fitting(result) return result or self:refuse "is too large to compile" end

---@param operation integer
---@param a integer
---@param b? integer
---@param c? integer
---@return integer
function Trace:apply(operation, a, b, c)
  return self.graph:apply(operation, a, b, c) or self:fitting()
end

---@param value number
---@return integer
function Trace:constant(value) return self.graph:constant(value) or self:fitting() end

--- A new placeholder, to be substituted for later.
---@return integer
function Trace:variable()
  self.variable_count = self.variable_count + 1
  return self:fitting(self.graph:leaf("variable", self.variable_count, true))
end

--- Records that the current path raises an error where the condition holds.
---@param condition integer
function Trace:fault_where(condition)
  self.fault = self:apply(op.OR, self.fault, self:apply(op.AND, self.guard.node, condition))
end

--- Ends the current path with an error.
function Trace:raise()
  self:fault_where(values.ALWAYS)
  error(setmetatable({ reason = self:locate "raises an error" }, Trace.Death))
end

---@param trace onset.compile.Trace
---@param ok boolean
---@param ... any
---@return any ...
local function raise_unless(trace, ok, ...)
  if not ok then trace:raise() end
  return ...
end

--- Really calls a pure function, whose error would be the traced function's too.
---@param pure function
---@param ... any
---@return any ...
function Trace:concretely(pure, ...) return raise_unless(self, errors.try(pure, ...)) end

--- Runs an action under a guard. If its path dies, the guard is marked and the death returned.
---@param guard onset.compile.Guard
---@param action function
---@param ... any
---@return boolean survived, any result
function Trace:attempt(guard, action, ...)
  local frame = self.frame
  self.guard = guard
  local survived, result = pcall(action, ...)
  self.frame = frame
  if not survived then
    if getmetatable(result) ~= Trace.Death then error(result, 0) end
    self.guard.dead = true
  end
  return survived, result
end

--- Applies an action to each alternative of a choice, and merges the results.
---@param choice onset.compile.Choice
---@param action fun(alternative: any): any
---@param merge? fun(trace: onset.compile.Trace, condition: integer, yes: any, no: any): any
---@return any
function Trace:distribute(choice, action, merge)
  local outer = self.guard
  local if_yes, if_no = guards.split(self, choice.condition)
  local yes_survived, yes = self:attempt(if_yes, action, choice.yes)
  local no_survived, no = self:attempt(if_no, action, choice.no)
  self.guard = outer
  if yes_survived and no_survived then
    return (merge or values.merge)(self, choice.condition, yes, no)
  end
  if yes_survived then return yes end
  if no_survived then return no end
  error(no, 0)
end

--- The value as a number. On a path where it is something else, Lua would raise an error.
---@param value any
---@return number|onset.compile.Number
function Trace:as_number(value)
  local kind = values.kind(value)
  if kind == "choice" then
    return self:distribute(value, function(one) return self:as_number(one) end)
  end
  if kind == "opaque" then self:refuse(value.reason) end
  if kind == "string" then self:refuse "uses a string as a number" end
  if kind ~= "number" then self:raise() end
  return value
end

local NO_KEY = {}

--- Looks at something outside the function, and remembers what it saw.
---@param read function
---@param a any
---@param b? any
---@return any
function Trace:observe(read, a, b)
  local value = read(a, b)
  local by_subject = self.has_read[read] or {}
  local by_key = by_subject[a] or {}
  local key = (b == nil or b ~= b) and NO_KEY or b
  if not by_key[key] then
    local reading = { read = read, a = a, b = b, value = value }
    self.has_read[read], by_subject[a], by_key[key] = by_subject, by_key, reading
    self.readings[#self.readings + 1] = reading
  end
  return value
end

--- For a result that is used at once, and so cannot go stale.
function Trace:forget_readings()
  function self.observe(_, read, a, b) return read(a, b) end
end

--- The value that a write leaves in something made under `owner`, which is nil for an outsider.
---@param owner onset.compile.Guard?
---@param new any
---@param old any
---@return any
function Trace:written(owner, new, old)
  if not owner or owner.scope ~= self.guard.scope then
    return self:refuse "changes a variable or table from outside the function"
  end
  return values.merge(self, guards.relative(self.guard, owner), new, old)
end

--- An upvalue: one of a real function, or a captured local of the trace.
---@class onset.compile.Cell
---@field holder? function
---@field index? integer
---@field owner? onset.compile.Guard
---@field value? any
---@field lanes? integer where it exists
---@field alias? onset.compile.Cell what it has become one with

---@param cell onset.compile.Cell
---@return onset.compile.Cell
function Trace:resolve(cell) return cell.alias and self:resolve(cell.alias) or cell end

---@param cell onset.compile.Cell
---@return any
function Trace:get(cell)
  if cell.holder then return self:observe(readings.upvalue, cell.holder, cell.index) end
  return self:resolve(cell).value
end

---@param cell onset.compile.Cell
---@param value any
function Trace:set(cell, value)
  cell = self:resolve(cell)
  cell.value = self:written(cell.owner, value, cell.value)
end

return Trace
