-- Where each parameter lies in a point: the unconstrained coordinates first, and then the whole ones.
local errors = require "onset.errors"
local plain = require "onset.sample.plain"

---@class onset.Layout
---@field script onset.Script
---@field parameters onset.Parameter[] in the order of their declaration
---@field by_name table<string, onset.Parameter>
---@field dim integer
---@field size integer
local Layout = {}
Layout.__index = Layout

---@param script onset.Script
---@param parameters onset.Parameter[]
---@return onset.Layout
function Layout.new(script, parameters)
  local self =
    setmetatable({ script = script, parameters = parameters, by_name = {}, size = 0 }, Layout)
  for _, is_whole in ipairs { false, true } do
    self.dim = self.size
    for _, parameter in ipairs(parameters) do
      if parameter.is_whole == is_whole then
        parameter.first, self.size = self.size + 1, self.size + parameter.size
      end
      self.by_name[parameter.name] = parameter
    end
  end
  if self.size == 0 then
    errors.raise "onset.sample: the model declares no parameter with m:param"
  end
  return self
end

---@param name string
---@return any # never
function Layout.refuse_change(name)
  return errors.raise(
    "onset.sample: '%s' is declared, or has its length, for only some values of the parameters",
    name
  )
end

---@param coordinates table<string, number[]> by parameter
---@return number[]
function Layout:point_of(coordinates)
  local point = {}
  for _, parameter in ipairs(self.parameters) do
    local own = coordinates[parameter.name] or {}
    if #own ~= parameter.size then Layout.refuse_change(parameter.name) end
    table.move(own, 1, #own, parameter.first, point)
  end
  return point
end

--- Runs the model at a point.
---@param point number[]|onset.Array
---@param purpose? table any fields of an onset.Purpose but `value_of`
---@return onset.Context?, any reason
function Layout:run(point, purpose)
  local taken = 0
  purpose = purpose or {}
  function purpose.value_of(name, model, element, transform)
    local parameter, offset = self.by_name[name], (element or 1) - 1
    if not parameter or offset + transform.size > parameter.size then Layout.refuse_change(name) end
    local first = parameter.first + offset
    taken = taken + transform.size
    return transform.constrain(model, table.move(point, first, first + transform.size - 1, 1, {}))
  end
  local context, reason = plain.run(self.script, purpose)
  for _, parameter in ipairs(context and taken < self.size and self.parameters or {}) do
    if not context or not context.kinds[parameter.name] then
      Layout.refuse_change(parameter.name)
    end
  end
  return context, reason
end

--- With the Jacobian.
---@param point number[]|onset.Array
---@return number
function Layout:log_density(point)
  local context = self:run(point)
  return context and context.log_density + context.log_jacobian or -math.huge
end

return Layout
