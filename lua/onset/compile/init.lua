-- Turns a Lua function into a kernel that C can run: a compiled program if the compiler can follow
-- the function, and a callback otherwise.
local Trace = require "onset.compile.trace"
local call = require "onset.compile.call"
local errors = require "onset.errors"
local native = require "onset.native"
local readings = require "onset.compile.readings"
local rng = require "onset.rng"
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

--- The function is called with x, a generator and a list of parameters, leaving out those that it
--- does not have. A width of 0 means a number, and any other a list.
---@class onset.compile.Signature
---@field input? integer the width of x
---@field output? integer the width of the result; 0 by default
---@field random? boolean
---@field parameters? integer how many
---@field infinite? boolean whether x may be infinite
---@field probes? any[] values of x at which to check the program against plain Lua
---@field example? number[] the parameters for that check; zeros by default
---@field lenient? boolean a callback's error gives NaN, as a program's does
---@field staged? boolean x stays the same over many calls, so what depends on it alone is split off

---@class onset.Kernel
---@field native onset.native.Function
---@field features? onset.native.Function for a staged program, from x to the inputs of `native`
---@field compiled boolean
---@field reason? string why it is not
---@field private plain function
---@field private parameters number[]
---@field private readings onset.compile.Reading[]
local Kernel = {}
Kernel.__index = Kernel

--- Whether all that the function read from outside is as it was.
---@return boolean
function Kernel:is_current() return readings.all_hold(self.readings) end

---@param parameters number[]
function Kernel:bind(parameters)
  table.move(parameters, 1, #parameters, 1, self.parameters)
  if self.compiled then self.native:bind(parameters) end
end

--- The value at one point. Where the program has none, it is plain Lua's, or the error that it raises.
---@param x number|number[]
---@return any
function Kernel:at(x)
  local result = self.compiled and self.native:at(x)
  if not result or values.has_nan(result) then return self.plain(x) end
  return result
end

---@param f function
---@param signature onset.compile.Signature
---@param parameters number[]
---@return function
local function plain_form(f, signature, parameters)
  if signature.random and signature.input then
    return function(x, ...) return f(x, rng.at(...)) end
  elseif signature.random then
    return function(_, ...) return f(rng.at(...)) end
  end
  return signature.parameters and function(x, shared) return f(x, shared or parameters) end or f
end

---@param plain function
---@param width integer of its result
---@return function
local function leniently(plain, width)
  local undefined = width == 0 and 0 / 0 or native.filled(width, 0 / 0)
  return function(...)
    local ok, result = errors.try(plain, ...)
    return ok and result or undefined
  end
end

---@param trace onset.compile.Trace
---@param kind "input"|"parameter"
---@param width integer
---@param finite boolean
---@return any
local function leaves(trace, kind, width, finite)
  local list = tables.new(trace)
  for i = 1, math.max(width, 1) do
    list[i] = values.number(trace:fitting(trace.graph:leaf(kind, i - 1, finite)))
  end
  return width == 0 and list[1] or list
end

---@param trace onset.compile.Trace
---@param f function
---@param signature onset.compile.Signature
---@param plain function
---@return onset.native.Function, integer[] roots
local function translate(trace, f, signature, plain)
  local arguments = {}
  if signature.input then
    arguments[1] = leaves(trace, "input", signature.input, not signature.infinite)
  end
  if signature.random then
    local address = values.opaque "uses the seed of its generator"
    table.insert(arguments, trace:call(rng.at, table.pack(address, address, address, address))[1])
  end
  if signature.parameters then
    table.insert(arguments, leaves(trace, "parameter", signature.parameters, true))
  end
  arguments.n = #arguments

  local roots = tables.nodes(trace, trace:call(f, arguments)[1], signature.output or 0)
  for i, root in ipairs(roots) do
    roots[i] = trace:apply(native.op.SELECT, trace.fault, trace:constant(0 / 0), root)
  end
  return trace.graph:lower(roots, {
    input = signature.input,
    output = signature.output or 0,
    parameters = signature.parameters or 0,
    random = signature.random,
    plain = plain,
  }),
    roots
end

--- See src/graph/stage.h.
---@param trace onset.compile.Trace
---@param root integer
---@param signature onset.compile.Signature
---@return onset.native.Function? rest, onset.native.Function? features
local function lower_in_stages(trace, root, signature)
  local features, rest = trace.graph:stage(root)
  if not features then return nil end
  return trace.graph:lower(
    { rest },
    { input = #features, output = 0, parameters = signature.parameters }
  ),
    trace.graph:lower(features, { input = signature.input, output = #features, parameters = 0 })
end

---@param compiled any
---@param ok boolean whether plain Lua gave a result
---@param expected any
---@return boolean
local function agree(compiled, ok, expected)
  if type(compiled) == "number" then
    if not ok or type(expected) ~= "number" or expected ~= expected then
      return compiled ~= compiled
    end
    return compiled == expected or math.abs(compiled - expected) <= 1e-6 * (1 + math.abs(expected))
  end
  for i = 1, #compiled do
    if not agree(compiled[i], ok, ok and expected[i]) then return false end
  end
  return true
end

--- A safeguard against the compiler's own faults.
---@param program onset.native.Function
---@param signature onset.compile.Signature
---@param plain function
---@return boolean
local function passes_check(program, signature, plain)
  if signature.example then program:bind(signature.example) end
  for _, x in ipairs(signature.probes or {}) do
    if not agree(program:at(x), errors.try(plain, x)) then return false end
  end
  local draws = not signature.input and program:draw(4, 1, rng.salt.check) or {}
  for i = 1, #draws do
    if not agree(draws[i], errors.try(plain, nil, 1, rng.salt.check, 0, i - 1)) then
      return false
    end
  end
  return true
end

---@param f function
---@param signature onset.compile.Signature
---@param reason? string to use a callback without trying
---@return onset.Kernel
local function compile(f, signature, reason)
  local parameters = {}
  for i = 1, signature.parameters or 0 do
    parameters[i] = signature.example and signature.example[i] or 0.0
  end
  local plain = plain_form(f, signature, parameters)
  local trace <close> = Trace.new(call)
  local program, features
  if not reason then
    local ok, result, roots = errors.try(translate, trace, f, signature, plain)
    if not ok then
      reason = type(result) == "table" and result.reason
        or "the compiler failed: " .. tostring(result)
    elseif not (trace.inexact or passes_check(result, signature, plain)) then
      reason = "its compiled values differ from plain Lua's"
    elseif signature.staged then
      program, features = lower_in_stages(trace, roots[1], signature)
      reason = not program and "is too large to compile" or nil
    else
      program = result
    end
  end
  return setmetatable({
    native = program or native.callback {
      input = signature.input,
      output = signature.output or 0,
      parameters = #parameters,
      random = signature.random,
      plain = signature.lenient and leniently(plain, signature.output or 0) or plain,
    },
    features = features,
    compiled = program ~= nil,
    reason = reason,
    plain = plain,
    parameters = parameters,
    readings = trace.readings,
  }, Kernel)
end

return compile
