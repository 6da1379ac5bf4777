-- Assembles a traced model into a target for the samplers. See src/mcmc/target.h.
local Plate = require "onset.sample.plate"
local Trace = require "onset.compile.trace"
local call = require "onset.compile.call"
local errors = require "onset.errors"
local gibbs = require "onset.sample.gibbs"
local native = require "onset.native"
local trace_model = require "onset.sample.traced"

local op = native.op
local MOST_MARKED = 32

--- The log density in parts, in the loose style.
---@class onset.Assembly
---@field graph onset.native.Graph
---@field leaves integer[] by coordinate
---@field terms integer[] that are in no plate
---@field plates onset.Plate[]
---@field exports integer[]
---@field target onset.native.Target

---@class onset.CompiledModel
---@field target onset.native.Target
---@field steps table[] for the whole coordinates
---@field thresholds onset.Array by coordinate: 1 for a continuous one that moves a threshold across the data
---@field lacks_constant? boolean
---@field is_approximate? boolean
---@field report? onset.native.Function from a point to the variables, and each gap's arguments
---@field gaps onset.Gap[]

--- Rolls loops up into plates, and simplifies everything that was traced literally.
---@param tracing onset.Tracing
---@return integer[] terms, onset.ArrayTerm[]
local function tidy(tracing)
  local trace, columns, array_terms = tracing.trace, tracing.arrays.columns, tracing.array_terms
  local terms, loops = trace.graph:reroll(tracing.terms, #columns)
  for _, loop in ipairs(trace:fitting(loops)) do
    table.insert(array_terms, loop)
    for _, column in ipairs(loop.columns) do
      table.insert(columns, native.is_array(column) and { data = column } or { nodes = column })
    end
  end
  local lists, roots = { terms, {} }, {}
  for k, term in ipairs(array_terms) do
    lists[2][k] = term.root
  end
  for _, column in ipairs(columns) do
    lists[#lists + 1] = column.nodes
  end
  for _, list in ipairs(lists) do
    table.move(list, 1, #list, #roots + 1, roots)
  end
  trace.graph:style "loose"
  roots = trace:fitting(trace.graph:substitute(roots, {}, {}))
  local used = 0
  for _, list in ipairs(lists) do
    table.move(roots, used + 1, used + #list, 1, list)
    used = used + #list
  end
  for k, term in ipairs(array_terms) do
    term.root = lists[2][k]
  end
  return assert(terms), array_terms
end

---@param assembly onset.Assembly
---@param layout onset.Layout
---@param trace onset.compile.Trace
---@return onset.native.Target
local function make_target(assembly, layout, trace)
  local graph, exports, total, seeds = assembly.graph, assembly.exports, 0, { 1 }
  for _, term in ipairs(assembly.terms) do
    total = trace:apply(op.ADD, total, term)
  end
  for k = 1, #exports do
    seeds[k + 1] = trace:fitting(graph:leaf("input", k - 1, false))
  end
  local roots = table.move(exports, 1, #exports, 2, { total })
  local gradient =
    trace:fitting(graph:pull_back(roots, seeds, table.move(assembly.leaves, 1, layout.dim, 1, {})))
  local outputs, terms = { total }, layout.dim < layout.size and assembly.terms or {}
  for _, list in ipairs { gradient, exports, terms } do
    table.move(list, 1, #list, #outputs + 1, outputs)
  end
  return native.target {
    dim = layout.dim,
    size = layout.size,
    program = graph:lower(
      outputs,
      { input = #exports + 1, output = #outputs, parameters = layout.size }
    ),
    export_count = #exports,
    term_count = #terms,
    plates = assembly.plates,
  }
end

---@param tracing onset.Tracing
---@return onset.Assembly
local function assemble(tracing)
  local graph, layout = tracing.trace.graph, tracing.layout
  local terms, array_terms = tidy(tracing)
  local assembly, places, finishers =
    { graph = graph, leaves = tracing.leaves, terms = terms, plates = {}, exports = {} }, {}, {}
  local function export(node)
    if not places[node] then
      places[node], assembly.exports[#assembly.exports + 1] = #assembly.exports, node
    end
    return places[node]
  end
  for k, term in ipairs(array_terms) do
    assembly.plates[k], finishers[k] = Plate.new(graph, term, tracing.arrays.columns, export)
  end
  for k, plate in ipairs(assembly.plates) do
    finishers[k](#assembly.exports)
    plate.value = layout.dim < layout.size and plate:lower { plate.root } or nil
  end
  assembly.target = make_target(assembly, layout, tracing.trace)
  return assembly
end

---@param assembly onset.Assembly
---@param tracing onset.Tracing
---@return onset.Array
local function find_thresholds(assembly, tracing)
  local nodes, marks = tracing.conditions, native.filled(tracing.layout.size, 0)
  for _, plate in ipairs(assembly.plates) do
    for export, uses in pairs(plate.uses) do
      for _, use in pairs(uses) do
        if use then nodes[#nodes + 1] = assembly.exports[export + 1] end
      end
    end
  end
  local dim = tracing.layout.dim
  local readers = assert(assembly.graph:readers(nodes, table.move(assembly.leaves, 1, dim, 1, {})))
  for _, reader in ipairs(readers) do
    if reader > 0 then marks[reader] = 1 end
  end
  -- A threshold that reads several coordinates marks them all.
  for i = 1, readers:min() < 0 and math.min(dim, MOST_MARKED) or 0 do
    if assert(assembly.graph:readers(nodes, { assembly.leaves[i] })):max() > 0 then marks[i] = 1 end
  end
  return marks
end

--- In the exact style, so that the values are plain Lua's.
---@param tracing onset.Tracing
---@return onset.native.Function
local function make_report(tracing)
  local trace, roots, inputs =
    tracing.trace, table.move(tracing.outputs, 1, #tracing.outputs, 1, {}), {}
  for _, gap in ipairs(tracing.gaps) do
    table.move(gap.arguments, 1, #gap.arguments, #roots + 1, roots)
  end
  for i = 1, #tracing.leaves do
    inputs[i] = trace:fitting(trace.graph:leaf("input", i - 1, true))
  end
  trace.graph:style "exact"
  roots = trace:fitting(trace.graph:substitute(roots, tracing.leaves, inputs))
  return trace.graph:lower(roots, { input = #inputs, output = #roots, parameters = 0 })
end

---@param trace onset.compile.Trace
---@param layout onset.Layout
---@return onset.CompiledModel
local function compile(trace, layout)
  local tracing = trace_model(trace, layout)
  local assembly = assemble(tracing)
  return {
    target = assembly.target,
    steps = gibbs.for_assembly(assembly, layout, tracing.moving_bounds),
    thresholds = find_thresholds(assembly, tracing),
    lacks_constant = tracing.lacks_constant,
    is_approximate = tracing.laws.is_approximate,
    report = not tracing.needs_plain_report and make_report(tracing) or nil,
    gaps = tracing.gaps,
  }
end

---@param layout onset.Layout
---@return onset.CompiledModel?, string? reason
return function(layout)
  local trace <close> = Trace.new(call)
  local ok, result = errors.try(compile, trace, layout)
  if ok then return result end
  return nil,
    type(result) == "table" and result.reason or "the compiler failed: " .. tostring(result)
end
