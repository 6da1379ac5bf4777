-- Distributions while a model is traced. One from onset.dist is only its arguments, and its density is
-- traced once for the family, since a loop may make thousands.
local Batch = require "onset.model.batch"
local Model = require "onset.model.methods"
local Space = require "onset.model.space"
local density = require "onset.model.density"
local dist = require "onset.dist"
local guards = require "onset.compile.guard"
local native = require "onset.native"
local plain = require "onset.sample.plain"
local quadrature = require "onset.sample.quadrature"
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

local huge, op = math.huge, native.op

---@class onset.Law
---@field family onset.DistFamily
---@field arguments any[]
---@field model? any the real thing, if the model has looked inside

---@class onset.Laws
---@field trace onset.compile.Trace
---@field arrays onset.Arrays
---@field known table<table, onset.Law> by the value that the model holds
---@field templates table<onset.DistFamily, { variables: integer[], roots: integer[] }>
---@field is_approximate? boolean a normaliser was left to a fixed grid
local Laws = {}
Laws.__index = Laws

local Handle = { __index = function() end, __call = function() end, is_model = true }
local function log_density_of_handle() end

---@param family onset.DistFamily
---@param x number
---@param ... number
---@return number, boolean
local function value_and_support(family, x, ...)
  local model = family.bind(...)
  return density.raw(model, x) - model:log_normalizer(), model.space:contains(x)
end

--- The log density, and two penalties of 0 or minus infinity: for the arguments, and for x. As separate
--- terms they leave the first free to be taken apart.
---@package
---@param family onset.DistFamily
---@return { variables: integer[], roots: integer[] }
function Laws:template(family)
  if self.templates[family] then return self.templates[family] end
  local trace, variables, numbers = self.trace, {}, {}
  local guard, fault = trace.guard, trace.fault
  for k = 1, #family.arguments + 1 do
    variables[k] = trace:variable()
    numbers[k] = values.number(variables[k])
  end
  trace.graph:style "exact"
  trace.guard, trace.fault = guards.root(), values.NEVER
  local results = trace:call(value_and_support, table.pack(family, table.unpack(numbers)))
  local never = trace:constant(-huge)
  local valid = trace:apply(
    op.ADD,
    values.node(trace, results[1]),
    trace:apply(op.SELECT, trace.fault, never, 0)
  )
  local inside = trace:apply(
    op.ADD,
    valid,
    trace:apply(op.SELECT, values.where_true(trace, results[2]), 0, never)
  )
  trace.graph:style "literal"
  trace.guard, trace.fault = guard, fault
  self.templates[family] = { variables = variables, roots = { valid, inside } }
  return self.templates[family]
end

--- A family's log density at numbers.
---@param family onset.DistFamily
---@param is_inside boolean whether x is surely in the support
---@param ... any x, and the arguments
---@return onset.compile.Number
function Laws:family_density(family, is_inside, ...)
  local trace, template, nodes = self.trace, self:template(family), {}
  for k, number in ipairs { ... } do
    nodes[k] = values.node(trace, trace:as_number(number))
  end
  local root = template.roots[is_inside and 1 or 2]
  return values.number(
    trace:fitting(trace.graph:substitute({ root }, template.variables, nodes))[1]
  )
end

---@param family onset.DistFamily
---@param ... number
---@return { space: onset.Space, definition: onset.ModelDefinition }
function Laws.support_of(family, ...)
  local support, named = family.definition.support, {}
  for k, argument in ipairs(family.arguments) do
    named[argument[1]] = (select(k, ...))
  end
  return {
    space = Space.new(nil, type(support) == "function" and support(named) or support --[[@as any]]),
    definition = family.definition,
  }
end

---@param model onset.Model
---@param x onset.Point
---@return number
function Laws.unnormalised(model, x)
  return model.space:contains(x) and density.raw(model, x) or -huge
end

--- That of any other model.
---@param model any
---@param data? any the observations, or nil for a prior
---@return any
function Laws:log_normalizer(model, data)
  local trace = self.trace
  if not trace.owners[model] then
    return trace:concretely(plain.log_normalizer, model, data == nil)
  end
  if model.definition.log_normalizer then
    return trace:call(Model.log_normalizer, table.pack(model))[1]
  end
  local nodes = data
    and self.arrays:is_concrete(data)
    and self.arrays:is_concrete(model.space.lower)
    and self.arrays:is_concrete(model.space.upper)
    and quadrature.nodes(model.space, data)
  if not nodes then
    trace:refuse "has a model whose normaliser depends on the parameters; give it log_normalizer"
  end
  self.is_approximate = true
  return trace:call(quadrature.log_sum, table.pack(model, nodes))[1]
end

---@package
---@param law onset.Law
---@return any
function Laws:realise(law)
  law.model = law.model
    or self.trace:call(law.family.bind, table.pack(table.unpack(law.arguments)))[1]
  return law.model
end

---@package
---@param family onset.DistFamily
---@param ... any
---@return any
function Laws:construct(family, ...)
  local trace, arguments = self.trace, table.pack(...)
  for k, argument in ipairs(family.arguments) do
    if arguments[k] == nil then arguments[k] = argument[3] end
    if arguments[k] == nil or self.known[arguments[k]] then
      trace:refuse "gives a distribution a prior for an argument"
    end
  end
  local handle = tables.new(trace)
  trace.metatables[handle], self.known[handle] =
    Handle, { family = family, arguments = table.move(arguments, 1, #family.arguments, 1, {}) }
  return handle
end

---@param trace onset.compile.Trace
---@param arrays onset.Arrays
---@return onset.Laws
function Laws.new(trace, arrays)
  local self = setmetatable({ trace = trace, arrays = arrays, known = {}, templates = {} }, Laws)
  local handlers = trace.intrinsics
  for constructor, family in pairs(Batch.families) do
    handlers[constructor] = function(_, ...) return self:construct(family, ...) end
  end
  handlers[Handle.__index] = function(_, handle, key)
    return key == "log_density" and log_density_of_handle
      or tables.index(trace, self:realise(self.known[handle]), key)
  end
  handlers[Handle.__call] = function(_, handle, ...)
    return trace:call(self:realise(self.known[handle]), table.pack(...))[1]
  end
  handlers[log_density_of_handle] = function(_, handle, x)
    local law = self.known[handle]
    return self:family_density(law.family, false, x, table.unpack(law.arguments))
  end
  -- A row that a parameter chose, as in categorical(transitions[state]), becomes a list of choices.
  for _, constructor in ipairs { dist.categorical, dist.dirichlet } do
    handlers[constructor] = function(_, list)
      local length = values.kind(list) == "choice" and tables.length(trace, list)
      if type(length) == "number" then
        local row = list
        list = tables.new(trace)
        for i = 1, length do
          list[i] = tables.index(trace, row, i)
        end
      end
      return trace:call(constructor, table.pack(list), true)[1]
    end
  end
  -- A model that is bound to constants is made for real, so that its normaliser can be integrated.
  local bind = Model.__call
  handlers[bind] = function(_, model, given)
    if not trace.owners[model] and arrays:is_concrete(given) then
      return trace:concretely(bind, model, given)
    end
    return trace:call(bind, table.pack(model, given), true)[1]
  end
  return self
end

return Laws
