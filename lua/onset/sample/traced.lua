-- Traces a model into terms of its log density. A plain run has already checked how it uses `m`.
local Arrays = require "onset.sample.arrays"
local Laws = require "onset.sample.laws"
local Space = require "onset.model.space"
local guards = require "onset.compile.guard"
local native = require "onset.native"
local tables = require "onset.compile.tables"
local transform_of = require "onset.model.transform"
local values = require "onset.compile.values"

local huge, op = math.huge, native.op
local FEWEST_ROWS, LONG_SUM, WHOLE, MOST_INSTRUCTIONS = 6, 8, 2 ^ 17, 1e8

--- A term for each position of an array.
---@class onset.ArrayTerm
---@field root integer
---@field rows integer
---@field data? onset.Array whose missing positions have no term

---@class onset.Gap
---@field family onset.DistFamily
---@field arguments integer[]

---@class onset.Tracing
---@field trace onset.compile.Trace
---@field layout onset.Layout
---@field arrays onset.Arrays
---@field laws onset.Laws
---@field leaves integer[] by coordinate
---@field terms integer[]
---@field array_terms onset.ArrayTerm[]
---@field outputs integer[] the parameters and what is recorded
---@field gaps onset.Gap[]
---@field conditions integer[] under which something is observed
---@field lacks_constant? boolean a prior was left unnormalised
---@field moving_bounds table<string, true> the parameters whose support depends on others
---@field needs_plain_report? boolean the outputs and gaps are not the whole story
local Tracing = {}
Tracing.__index = Tracing

---@package
---@return integer
function Tracing:condition() return guards.widen(self.trace.guard).node end

---@package
---@param term onset.Traced
---@param data? onset.Array
function Tracing:add(term, data)
  local condition = self:condition()
  if not term.length then
    return table.insert(self.terms, self.trace:apply(op.SELECT, condition, term.node, 0))
  end
  if term.length >= FEWEST_ROWS then
    local root = self.trace:apply(op.SELECT, condition, term.node, 0)
    return table.insert(self.array_terms, { root = root, rows = term.length, data = data })
  end
  for i = 1, term.length do
    if not data or data[i] == data[i] then
      self:add(self.arrays:lift(self.arrays:element(term, i)))
    end
  end
end

--- Where the model raises an error its log density is plus infinity, which the sampler reports.
---@package
---@param fault onset.Traced
function Tracing:add_fault(fault)
  fault.node = self.trace:apply(op.SELECT, fault.node, self.trace:constant(huge), 0)
  self:add(fault)
end

---@package
---@param value any
function Tracing:output(value)
  local traced = self.arrays:lift(value)
  for i = 1, traced.length or 1 do
    table.insert(self.outputs, self.arrays:element(traced, i).node)
  end
  self.needs_plain_report = self.needs_plain_report or self:condition() ~= values.ALWAYS
end

---@package
---@param f function
---@param ... any
---@return any ...
function Tracing:call(f, ...)
  local results = self.trace:call(f, table.pack(...))
  return table.unpack(results, 1, results.n)
end

---@package
---@param a any
---@param operation integer
---@param b any
---@return onset.compile.Number
function Tracing:combine(a, operation, b)
  return values.number(
    self.trace:apply(operation, values.node(self.trace, a), values.node(self.trace, b))
  )
end

---@param model onset.Model
---@param u number[]
---@return onset.Point, number, onset.Space
local function constrain(model, u)
  local value, log_jacobian = transform_of(model).constrain(model, u)
  return value, log_jacobian, model.space
end

--- The log density of a prior that is not one of the scalar families. One that the model itself defines
--- cannot be integrated here, and need not be if it reads no other parameter.
---@param parameter onset.Parameter
---@param prior any
---@param value any
---@return any
function Tracing:bare_prior(parameter, prior, value)
  local trace, raw = self.trace, self:call(Laws.unnormalised, prior, value)
  if trace.owners[prior] and not prior.definition.log_normalizer then
    local others = table.move(self.leaves, 1, parameter.first - 1, 1, {})
    table.move(self.leaves, parameter.first + parameter.size, #self.leaves, #others + 1, others)
    if assert(trace.graph:readers({ values.node(trace, raw) }, others))[1] == 0 then
      self.lacks_constant = true
      return raw
    end
  end
  return self:combine(raw, op.SUB, self.laws:log_normalizer(prior))
end

--- A value from its coordinates, and its term.
---@package
---@param parameter onset.Parameter
---@param prior any
---@param u any[]
---@param ... any the arguments of a family
---@return any value, any term
function Tracing:parameter_term(parameter, prior, u, ...)
  local trace, laws, law = self.trace, self.laws, self.laws.known[prior]
  local model = prior
  if law and type(law.family.definition.support) ~= "function" then
    model = {
      space = Space.new(nil, law.family.definition.support --[[@as any]]),
      definition = law.family.definition,
    }
  elseif law then
    model = self:call(Laws.support_of, law.family, ...)
  end
  local value, log_jacobian, space = self:call(constrain, model, tables.new(trace, u))
  if not (self.arrays:is_concrete(space.lower) and self.arrays:is_concrete(space.upper)) then
    self.moving_bounds[parameter.name] = true
  end
  local log_density = law and laws:family_density(law.family, not parameter.is_whole, value, ...)
    or self:bare_prior(parameter, prior, value)
  return value, self:combine(log_density, op.ADD, log_jacobian)
end

---@param model onset.Model
---@return onset.Model
local function known(model) return model:known "onset.sample" end

---@package
---@param name string
---@param prior any
---@return any
function Tracing:param(name, prior)
  local trace, arrays, law, parameter =
    self.trace, self.arrays, self.laws.known[prior], self.layout.by_name[name]
  if self:condition() ~= values.ALWAYS or not parameter then
    trace:refuse "declares a parameter under a condition on another"
  end
  if values.is_symbolic(prior) then trace:refuse "chooses a prior by a parameter" end
  prior = law and prior or self:call(known, prior)
  local leaves =
    table.move(self.leaves, parameter.first, parameter.first + parameter.size - 1, 1, {})
  local arguments = law and law.arguments or {}
  local value, term
  if parameter.count and (law or not prior.space.dim) then
    value, term = arrays:map(
      function(u, ...) return self:parameter_term(parameter, prior, { u }, ...) end,
      arrays:value_of(arrays:add_column { nodes = leaves }),
      table.unpack(arguments)
    )
  else
    for i, leaf in ipairs(leaves) do
      leaves[i] = values.number(leaf)
    end
    value, term = self:parameter_term(parameter, prior, leaves, table.unpack(arguments))
    value, term = arrays:lift(value), arrays:lift(term)
  end
  self:add(term)
  local result = value.length and arrays:value_of(value)
    or values.number(value.node, parameter.is_whole and WHOLE or nil)
  self:output(result)
  return result
end

---@package
---@param law onset.Law?
---@param data any
---@return onset.Array? # the data, if there are gaps in them
function Tracing:note_gaps(law, data)
  local arrays = self.arrays
  local series = arrays:is_concrete(data)
    and native.array(type(data) == "number" and { data } or data)
  if not series or series:count_missing() == 0 then return nil end
  self.needs_plain_report = self.needs_plain_report or not law or self:condition() ~= values.ALWAYS
  local arguments = {}
  for k, argument in ipairs(law and law.arguments or {}) do
    arguments[k] = arrays:lift(argument)
  end
  for i = 1, law and #series or 0 do
    if series[i] ~= series[i] then
      local gap = { family = law and law.family, arguments = {} }
      for k, argument in ipairs(arguments) do
        gap.arguments[k] = arrays:element(argument, i).node
      end
      table.insert(self.gaps, gap)
    end
  end
  return series
end

---@package
---@param model any with a dim
---@param data any
function Tracing:observe_rows(model, data)
  local trace, normalizer = self.trace, self.laws:log_normalizer(model, data)
  local is_single = values.kind(tables.index(trace, data, 1)) == "number"
    and (model.space.dim > 1 or tables.length(trace, data) == 1)
  for i = 1, is_single and 1 or tables.length(trace, data) do
    local row = is_single and data or tables.index(trace, data, i)
    if values.kind(row) == "number" then row = tables.new(trace, { row }) end
    if not self:note_gaps(nil, row) then
      self:add(
        self.arrays:lift(self:combine(self:call(Laws.unnormalised, model, row), op.SUB, normalizer))
      )
    end
  end
end

---@package
---@param distribution any
---@param data any
function Tracing:observe(distribution, data)
  local trace, arrays, laws, law = self.trace, self.arrays, self.laws, self.laws.known[distribution]
  if values.kind(distribution) == "choice" then
    trace:distribute(distribution, function(one) self:observe(one, data) end)
    return
  end
  if self:condition() ~= values.ALWAYS then table.insert(self.conditions, self:condition()) end
  local model = not law and self:call(known, distribution)
  if model and model.space.dim then return self:observe_rows(model, data) end
  local gapped = (data ~= data or type(data) ~= "number") and self:note_gaps(law, data) or nil
  if data ~= data then return end
  local normalizer = model and laws:log_normalizer(model, data)
  local function term(x, ...)
    if law then return laws:family_density(law.family, false, x, ...) end
    return self:combine(self:call(Laws.unnormalised, model, x), op.SUB, normalizer)
  end
  self:add(arrays:map(term, data, table.unpack(law and law.arguments or {})), gapped)
end

--- The parts of a long chain of one operation, as a loop builds it, each with whether it is subtracted.
---@package
---@param node integer
---@param operation integer
---@param opposite? integer
---@return { [1]: integer, [2]: boolean }[]
function Tracing:unchain(node, operation, opposite)
  local parts, waiting = {}, { node }
  while #waiting > 0 do
    node = table.remove(waiting)
    local found, _, _, a, b = self.trace.graph:inspect(node)
    if found == operation or found == opposite then
      waiting[#waiting + 1] = a
      table.insert(opposite and parts or waiting, opposite and { b, found == opposite } or b)
    else
      parts[#parts + 1] = { node, false }
    end
  end
  return parts
end

---@package
---@param log_weight any
function Tracing:factor(log_weight)
  local weight = self.arrays:lift(log_weight)
  local parts = not weight.length and self:unchain(weight.node, op.ADD, op.SUB) or {}
  if #parts < LONG_SUM then return self:add(weight) end
  for _, part in ipairs(parts) do
    self:add(
      self.arrays:lift(values.number(part[2] and self.trace:apply(op.NEG, part[1]) or part[1]))
    )
  end
end

--- Raises the trace's refusal if the model cannot be compiled.
---@param trace onset.compile.Trace
---@param layout onset.Layout
---@return onset.Tracing
return function(trace, layout)
  local self = setmetatable({
    trace = trace,
    layout = layout,
    leaves = {},
    terms = {},
    array_terms = {},
    outputs = {},
    gaps = {},
    conditions = {},
    moving_bounds = {},
  }, Tracing)
  trace:forget_readings()
  trace.fuel, trace.subject = MOST_INSTRUCTIONS, "the parameters"
  self.arrays = Arrays.new(trace, function(fault) self:add_fault(fault) end)
  self.laws = Laws.new(trace, self.arrays)
  for i = 1, layout.size do
    self.leaves[i] = trace:fitting(trace.graph:leaf("parameter", i - 1, true))
  end
  local context = {}
  for name, handler in pairs {
    param = function(_, _, name, prior) return self:param(name, prior) end,
    observe = function(_, _, _, distribution, data) self:observe(distribution, data) end,
    factor = function(_, _, log_weight) self:factor(log_weight) end,
    record = function(_, _, _, value)
      self:output(value)
      return value
    end,
  } do
    context[name] = function() return name end
    trace.intrinsics[context[name]] = handler
  end

  trace.graph:style "literal"
  trace:call(layout.script.model, table.pack(context, layout.script.data))
  for _, part in ipairs(trace.fault ~= values.NEVER and self:unchain(trace.fault, op.OR) or {}) do
    self:add_fault(self.arrays:lift(values.number(part[1])))
  end
  return self
end
