-- The exact forms of calculus.lua. Each traces its function once on placeholders, works on that
-- graph, and then puts the real arguments in.
local calculus = require "onset.compile.calculus"
local guards = require "onset.compile.guard"
local handlers = require("onset.compile.intrinsics").handlers
local op = require("onset.native").op
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

local AT_A_TIME = 64

--- Traces a function of a list of placeholders, as if no branch had been taken yet.
---@param trace onset.compile.Trace
---@param f any
---@param size integer
---@param outputs? integer if it returns a list
---@return integer[] variables, integer[] results, integer fault
local function trace_apart(trace, f, size, outputs)
  local guard, fault = trace.guard, trace.fault
  local root, variables, x = guards.root(), {}, {}
  for i = 1, size do
    variables[i] = trace:variable()
    x[i] = values.number(variables[i])
  end
  trace.fault, trace.inexact = values.NEVER, true
  local survived, results = trace:attempt(
    root,
    function()
      return tables.nodes(trace, trace:call(f, table.pack(tables.new(trace, x)))[1], outputs or 0)
    end
  )
  local own_fault = trace.fault
  trace.guard, trace.fault = guard, fault
  if not survived then
    trace:fault_where(values.ALWAYS)
    error(results, 0)
  end
  return variables, results, own_fault
end

--- The nodes as numbers, at x.
---@param trace onset.compile.Trace
---@param nodes integer[]
---@param fault integer
---@param variables integer[]
---@param x any
---@return onset.compile.Number[]
local function evaluate(trace, nodes, fault, variables, x)
  local roots = table.move(nodes, 1, #nodes, 2, { fault })
  roots =
    trace:fitting(trace.graph:substitute(roots, variables, tables.nodes(trace, x, #variables)))
  trace:fault_where(roots[1])
  local numbers = {}
  for i = 1, #nodes do
    numbers[i] = values.number(roots[i + 1])
  end
  return numbers
end

---@param trace onset.compile.Trace
---@param field integer[]
---@param variables integer[]
---@return integer
local function divergence_of(trace, field, variables)
  local sum = trace:constant(0)
  for i, variable in ipairs(variables) do
    sum = trace:apply(op.ADD, sum, trace:fitting(trace.graph:gradient(field[i], { variable }))[1])
  end
  return sum
end

handlers[calculus.derivatives] = function(trace, f, x)
  local variables, results, fault = trace_apart(trace, f, tables.length(trace, x))
  -- A few variables at a time, so that Ctrl-C is heard.
  local nodes = {}
  for first = 1, #variables, AT_A_TIME do
    local some = table.move(variables, first, math.min(first + AT_A_TIME - 1, #variables), 1, {})
    table.move(trace:fitting(trace.graph:gradient(results[1], some)), 1, #some, first, nodes)
  end
  table.insert(nodes, divergence_of(trace, nodes, variables))
  table.insert(nodes, results[1])
  local gradient = evaluate(trace, nodes, fault, variables, x)
  local value = table.remove(gradient)
  local laplacian = table.remove(gradient)
  return value, tables.new(trace, gradient), laplacian
end

handlers[calculus.divergence] = function(trace, field, x)
  local size = tables.length(trace, x)
  local variables, nodes, fault = trace_apart(trace, field, size, size)
  table.insert(nodes, divergence_of(trace, nodes, variables))
  local value = evaluate(trace, nodes, fault, variables, x)
  local divergence = table.remove(value)
  return tables.new(trace, value), divergence
end

handlers[calculus.flip_gain] = function(trace, f, size, total)
  local variables, results, fault = trace_apart(trace, f, size)
  local flipped = {}
  for i, variable in ipairs(variables) do
    flipped[i] = trace:apply(op.SUB, trace:constant(total), variable)
  end
  local gains = trace:fitting(trace.graph:differences(results[1], variables, flipped))
  local function gain() end
  handlers[gain] = function(caller, x, i)
    local faults =
      caller:fitting(caller.graph:substitute({ fault }, { variables[i] }, { flipped[i] }))
    return evaluate(caller, { gains[i] }, caller:apply(op.OR, fault, faults[1]), variables, x)[1]
  end
  return gain
end
