-- The parameters of a model that have priors, as one point: the coordinates of each, after those of
-- its prior's own unknowns. The values are the parameters themselves, end to end.
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local native = require "onset.native"
local parameters = require "onset.model.parameters"
local rng = require "onset.rng"
local source = require "onset.model.source"
local transform_of = require "onset.model.transform"

---@class onset.Slot
---@field name string
---@field prior any a model or a pool
---@field inner? onset.Unknowns those of the prior
---@field transform onset.Transform

---@class onset.Unknowns
---@field model onset.Model
---@field slots onset.Slot[]
---@field is_whole number[] 0 or 1 for each coordinate
---@field names string[] of the values
local Unknowns = {}
Unknowns.__index = Unknowns

---@param list any[]
---@param more any a list
local function append(list, more) table.move(more, 1, #more, #list + 1, list) end

---@param model onset.Model
---@return onset.Unknowns
function Unknowns.new(model)
  local self = setmetatable({ model = model, slots = {}, is_whole = {}, names = {} }, Unknowns)
  for k, slot in ipairs(parameters.priors(model.parameters)) do
    local prior = slot.prior
    if prior.has_priors then
      if not (prior.definition.log_normalizer and prior.definition.sample) then
        errors.raise(
          "the prior of '%s' has priors of its own, so it needs log_normalizer and sample",
          slot.name
        )
      end
      slot.inner = Unknowns.new(prior)
      append(self.is_whole, slot.inner.is_whole)
      prior = slot.inner:bind_or_raise(
        slot.inner:decode(slot.inner:sample(rng.at(1, rng.salt.check, 0, 0)))
      )
    elseif not rawget(prior, "rows") then
      prior = source.with_density(prior:known "a prior")
      slot.prior = prior
    end
    slot.transform, self.slots[k] = transform_of(prior), slot
    for _ = 1, slot.transform.size do
      table.insert(self.is_whole, slot.transform.is_whole and 1 or 0)
    end
    for i = 1, slot.transform.dim or 1 do
      table.insert(self.names, slot.transform.dim and ("%s[%d]"):format(slot.name, i) or slot.name)
    end
  end
  return self
end

--- The model with these values for its unknowns.
---@param values number[]
---@return onset.Model
function Unknowns:bind(values)
  if #self.slots == 0 then return self.model end
  local taken, used = 0, 0
  return self.model(parameters.copy(self.model.parameters, function()
    taken = taken + 1
    local dim = self.slots[taken].transform.dim
    used = used + (dim or 1)
    return dim and table.move(values, used - dim + 1, used, 1, {}) or values[used]
  end))
end

---@param values number[]
---@return string
function Unknowns:describe(values)
  local parts = {}
  for i = 1, math.min(#self.names, 12) do
    parts[i] = ("%s = %.6g"):format(self.names[i], values[i])
  end
  return table.concat(parts, ", ") .. (#parts < #self.names and ", ..." or "")
end

--- Runs an action on the model with these values, and names them in any error.
---@generic T
---@param values number[]
---@param action fun(model: onset.Model): T
---@param context? string
---@return T
function Unknowns:attempt(values, action, context)
  local ok, result = errors.try(function() return action(self:bind(values)) end)
  if ok then return result end
  if type(result) ~= "string" then error(result, 0) end
  return errors.raise(
    "%s gave %s: %s",
    context or "a prior",
    self:describe(values),
    errors.unplaced(result)
  )
end

---@param values number[]
---@return onset.Model
function Unknowns:bind_or_raise(values)
  return self:attempt(values, function(model) return model end)
end

---@param point number[]
---@return number[] values, number log_prior of the point, up to a constant
function Unknowns:decode(point)
  local values, log_prior, used = {}, 0, 0
  local function take(count)
    used = used + count
    return table.move(point, used - count + 1, used, 1, {})
  end
  for _, slot in ipairs(self.slots) do
    local prior, inner = slot.prior, slot.inner
    if inner then
      local settings, log_density = inner:decode(take(#inner.is_whole))
      prior = inner:bind(settings)
      log_prior = log_prior + log_density - prior:log_normalizer()
    end
    local value, log_jacobian = slot.transform.constrain(prior, take(slot.transform.size))
    append(values, slot.transform.dim and value or { value })
    local is_inside = prior.rows or prior.space:contains(value)
    log_prior = log_prior
      + (
        not is_inside and -math.huge
        or (prior.rows and 0 or density.raw(prior, value)) + log_jacobian
      )
  end
  return values, log_prior
end

---@param slot onset.Slot
---@param generator onset.Rng
---@return number[]
local function sample_slot(slot, generator)
  local prior, point = slot.prior, {}
  if prior.rows then return { generator:integer(1, #prior.rows) } end
  if slot.inner then
    point = slot.inner:sample(generator)
    prior = slot.inner:bind((slot.inner:decode(point)))
  end
  append(point, slot.transform.encode(prior, prior:sample(generator)))
  return point
end

---@param generator onset.Rng
---@return number[] point
function Unknowns:sample(generator)
  local point = {}
  for _, slot in ipairs(self.slots) do
    append(point, sample_slot(slot, generator))
  end
  return point
end

---@param slot onset.Slot
---@return onset.native.Function
local function sampler_of(slot)
  local prior, transform = slot.prior, slot.transform
  if prior.rows or slot.inner then
    local size = transform.size + (slot.inner and #slot.inner.is_whole or 0)
    return source.kernel(function(generator) return sample_slot(slot, generator) end, size).native
  end
  local encode = compile(
    function(value) return transform.encode(prior, value) end,
    { input = transform.dim or 0, output = transform.size }
  )
  return native.pipeline(source.of_model(prior).sampler, encode.native)
end

--- Points drawn from the priors, as rows.
---@param count integer
---@param seed integer
---@param salt integer
---@param surplus? integer how many times as many to draw, if that is cheap
---@return onset.Array
function Unknowns:draw(count, seed, salt, surplus)
  local samplers, columns, cost = {}, {}, 0
  for k, slot in ipairs(self.slots) do
    samplers[k] = sampler_of(slot)
    local its_cost, calls_back = samplers[k]:cost()
    cost = cost + (calls_back and 1e5 or its_cost + 100 * slot.transform.size)
  end
  count = count * math.max(math.min(surplus or 1, 2e8 // (count * cost)), 1)
  for k, sampler in ipairs(samplers) do
    local drawn, failure = sampler:draw(count, seed, salt, k)
    columns[k] = drawn
      or errors.fail(failure, ("the prior of '%s'"):format(self.slots[k].name), "draw")
  end
  return native.join(columns)
end

return Unknowns
