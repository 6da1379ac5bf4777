-- Runs a model as plain Lua. This finds its variables, words its errors, checks the compiled form, and
-- serves for sampling where there is none.
local Batch = require "onset.model.batch"
local array = require "onset.array"
local density = require "onset.model.density"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local parameters = require "onset.model.parameters"
local transform_of = require "onset.model.transform"

local huge = math.huge

---@class onset.Parameter
---@field name string
---@field count? integer of its values, which are one number without it
---@field size integer of its coordinates
---@field is_whole boolean
---@field ranges number[][] of each whole coordinate
---@field first integer its first coordinate, once the layout is known

--- What a run is for.
---@class onset.Purpose
---@field value_of fun(name: string, model: onset.Model, element: integer?, transform: onset.Transform): onset.Point, number?
---@field on_parameter? fun(parameter: onset.Parameter)
---@field skips_densities? boolean
---@field is_first? boolean whether what no parameter could make possible is an error
---@field generator? onset.Rng to impute with
---@field predicts? string the observations to draw afresh

--- The `m` of a model.
---@class onset.Context
---@field purpose onset.Purpose
---@field log_density number of the values
---@field log_jacobian number from the coordinates to the values
---@field kinds table<string, string> of each name so far
---@field counts table<string, integer> of the observations under each name
---@field names string[] of the variables, with those imputed last
---@field values number[]
---@field imputed { [1]: string, [2]: number }[]
---@field observed string[]
---@field predicted number[]
---@field actual number[] the data for those
local Context = {}
Context.__index = Context

local plain = { Context = Context }

--- Raised where the density is 0, with the reason.
local Rejection = { __tostring = function(self) return self.reason end }

---@param text string
---@param ... any
local function reject(text, ...) error(setmetatable({ reason = text:format(...) }, Rejection)) end

--- Whether an error only means that a point is impossible, as an invalid argument of a distribution does.
---@param problem any
---@return boolean
function plain.is_rejection(problem)
  return getmetatable(problem) == Rejection
    or (
      type(problem) == "string"
      and (
          problem:find "dist%.[%w_]+: "
          or problem:find "support: '"
          or problem:find "cannot normalise"
        )
        ~= nil
    )
end

---@param self any
---@param method string
---@param name any
---@param kind string
local function declare(self, method, name, kind)
  if getmetatable(self) ~= Context then
    errors.raise("call %s with a colon, as in m:%s(...)", method, method)
  end
  options.argument("m:" .. method, "name", name, options.string)
  if self.kinds[name] and not (kind == "observed" and self.kinds[name] == kind) then
    errors.raise("onset.sample: '%s' is declared twice", name)
  end
  self.kinds[name] = kind
end

---@param law any
---@param name string
---@return onset.Model|onset.Batch
local function read_law(law, name)
  if getmetatable(law) == Batch then return law end
  if not parameters.is_model(law) then
    errors.raise(
      "onset.sample: '%s' needs a distribution or a model, got %s",
      name,
      errors.show(law)
    )
  end
  if law.has_priors then
    errors.raise(
      "onset.sample: the distribution of '%s' has priors; declare each with m:param, and pass its value",
      name
    )
  end
  return law:known(("onset.sample: '%s'"):format(name), "log_density")
end

--- A prior that has no parameters may be improper, and is then taken as it is.
---@param model onset.Model
---@param is_prior boolean
---@return number
function plain.log_normalizer(model, is_prior)
  if not is_prior or next(model.parameters) or model.definition.log_normalizer then
    return model:log_normalizer()
  end
  if model.cache.is_improper then return 0 end
  local ok, value = errors.try(model.log_normalizer, model)
  model.cache.is_improper = not ok
  return ok and value or 0
end

---@param self onset.Context
---@param model onset.Model
---@param x onset.Point
---@param label string
---@param is_prior boolean
local function add_density(self, model, x, label, is_prior)
  if not model.space:contains(x) then
    local is_hopeless = model.space.kind ~= "real"
      and type(x) == "number"
      and (x % 1 ~= 0 or (x < 0 and model.space.lower[1] == 0));
    (is_hopeless and self.purpose.is_first and errors.raise or reject)(
      "%s is %s, which %s cannot give: its support is %s",
      label,
      errors.show(x),
      model.definition.name or "its model",
      model.space.kind == "count" and tostring(model.space):gsub("^count", "the whole numbers")
        or model.space
    )
  end
  local value = density.raw(model, x)
  if not (math.abs(value) < huge) then -- luacheck: ignore 581
    reject(
      "the log density of %s is %s at %s, under %s",
      label,
      errors.show(value),
      errors.show(x),
      model
    )
  end
  self.log_density = self.log_density + value - plain.log_normalizer(model, is_prior)
end

---@param self onset.Context
---@param name string
---@param value number|onset.Series
local function add_variable(self, name, value)
  for i = 1, type(value) == "number" and 1 or #value do
    table.insert(self.names, type(value) == "number" and name or ("%s[%d]"):format(name, i))
    table.insert(self.values, type(value) == "number" and value or value[i])
  end
end

--- The model for one position, with the variable's name in any error.
---@param law any
---@param position integer
---@param label string
---@return onset.Model
local function model_at(law, position, label)
  if getmetatable(law) ~= Batch then return law end
  local ok, model = errors.try(law.at, law, position)
  return ok and model or reject("%s: %s", label, errors.unplaced(model --[[@as string]]))
end

---@param self onset.Context
---@param parameter onset.Parameter
---@param model onset.Model
---@param element? integer
---@return onset.Point
local function take_value(self, parameter, model, element)
  local transform, space = transform_of(model), model.space
  local value, log_jacobian = self.purpose.value_of(parameter.name, model, element, transform)
  self.log_jacobian = self.log_jacobian + (log_jacobian or 0)
  parameter.size, parameter.is_whole = parameter.size + transform.size, transform.is_whole
  for i = 1, transform.is_whole and transform.size or 0 do
    table.insert(
      parameter.ranges,
      space.two_valued and { 0, 1 } or { space.lower[i], space.upper[i] }
    )
  end
  if not self.purpose.skips_densities then
    add_density(
      self,
      model,
      value,
      element and ("'%s[%d]'"):format(parameter.name, element) or ("'%s'"):format(parameter.name),
      true
    )
  end
  return value
end

--- Declares a parameter, and gives its value: a number, or an array if it has a length or a joint prior.
---@param name string
---@param prior onset.Model|onset.Batch
---@param length? integer
---@return any
function Context:param(name, prior, length)
  declare(self, "param", name, "parameter")
  local law, label = read_law(prior, name), ("'%s'"):format(name)
  length = length
    and options.argument("m:param " .. label, "length", length, options.integer(1, 1e6))
  local dim = law.space and law.space.dim
  if getmetatable(law) == Batch then length = law:length(label, length) end
  if dim and length and length ~= dim then
    errors.raise(
      "onset.sample: %s has a length of %d, but its prior is joint for %d values",
      label,
      length,
      dim
    )
  end
  local parameter, value = { name = name, count = dim or length, size = 0, ranges = {} }, {}
  if dim or not length then
    value = take_value(self, parameter, law --[[@as onset.Model]]) --[[@as any]]
  else
    for i = 1, length do
      value[i] = take_value(self, parameter, model_at(law, i, label), i)
    end
  end
  add_variable(self, name, value)
  if self.purpose.on_parameter then self.purpose.on_parameter(parameter) end
  return parameter.count and native.array(value)
    or parameter.is_whole and math.tointeger(value)
    or value
end

--- The observations as a series, in which one may be a row.
---@param law any
---@param data any
---@param name string
---@return onset.Array
local function read_observations(law, data, name)
  local dim = law.space and law.space.dim
  if type(data) ~= "number" and not Batch.is_series(data) then
    errors.raise(
      "onset.sample: the observations of '%s' must be a number or a series, got %s",
      name,
      errors.show(data)
    )
  end
  local is_single = type(data) == "number"
    or (dim and type(data[1]) == "number" and (dim > 1 or #data == 1))
  local rows, failure = native.array(is_single and { data } or data, dim or 0)
  return rows or errors.fail(failure, ("onset.sample: '%s'"):format(name))
end

--- A whole series at once. Returns false if any one needs a closer look.
---@param self onset.Context
---@param law onset.Batch
---@param rows onset.Array
---@return boolean
local function add_batch(self, law, rows)
  local values = assert(Batch.kernel(law.family, "density"):map(law:rows(#rows, rows)))
  local sum, present = values:sum(), values + 0 * rows
  if math.abs(sum) == huge or sum ~= sum or present:count_missing() > rows:count_missing() then
    return false
  end
  self.log_density = self.log_density + present:sum()
  return true
end

---@param self onset.Context
---@param law any
---@param rows onset.Array
---@param name string
local function predict(self, law, rows, name)
  local generator, drawn = assert(self.purpose.generator), nil
  if getmetatable(law) == Batch then
    drawn = Batch.kernel(law.family, "draw")
      :draw_for(law:rows(#rows), generator:integer(0, 2 ^ 52), 0, 0)
  end
  if not drawn or drawn:count_missing() > 0 then
    drawn = {}
    for i = 1, #rows do
      drawn[i] = model_at(law, i, ("'%s'"):format(name)):sample(generator)
    end
  end
  local flat = array.from(drawn):flat()
  table.move(flat, 1, #flat, #self.predicted + 1, self.predicted)
  table.move(rows:flat(), 1, #flat, #self.actual + 1, self.actual)
end

---@param self onset.Context
---@param model onset.Model
---@param x any
---@param name string
---@param position integer
local function impute(self, model, x, name, position)
  if type(x) ~= "number" and x:count_missing() < #x then
    errors.raise(
      "onset.sample: '%s[%d]' is only partly missing; declare its gaps with m:param",
      name,
      position
    )
  end
  local value = self.purpose.generator and model:sample(self.purpose.generator) or x
  for j = 1, model.space.size do
    local label = model.space.dim and ("%s[%d,%d]"):format(name, position, j)
      or ("%s[%d]"):format(name, position)
    table.insert(self.imputed, { label, model.space.dim and value[j] or value })
  end
end

--- Adds observations: a number, or a series whose missing values are imputed. Further calls under the
--- same name carry on its numbering.
---@param name string
---@param distribution onset.Model|onset.Batch
---@param data number|onset.Series
function Context:observe(name, distribution, data)
  declare(self, "observe", name, "observed")
  local law, purpose, earlier = read_law(distribution, name), self.purpose, self.counts[name]
  local rows, is_batch = read_observations(law, data, name), getmetatable(law) == Batch
  if not earlier then table.insert(self.observed, name) end
  earlier, self.counts[name] = earlier or 0, (earlier or 0) + #rows
  if is_batch then law:length(("onset.sample: '%s'"):format(name), #rows) end
  if purpose.predicts == name then predict(self, law, rows, name) end
  local is_added = purpose.skips_densities
    or (
      is_batch and add_batch(self, law --[[@as onset.Batch]], rows)
    )
  if is_added and rows:count_missing() == 0 then return end
  for i, x in ipairs(rows) do
    local is_missing = x ~= x or (type(x) ~= "number" and x:count_missing() > 0)
    if is_missing or not is_added then
      local label = ("'%s[%d]'"):format(name, earlier + i)
      local model = model_at(law, i, label)
      if is_missing then
        impute(self, model, x, name, earlier + i)
      else
        add_density(self, model, type(x) == "number" and x or x:totable(), label, false)
      end
    end
  end
end

--- Keeps a number or a series with each draw, and returns it.
---@generic T
---@param name string
---@param value T
---@return T
function Context:record(name, value)
  declare(self, "record", name, "recorded")
  add_variable(
    self,
    name,
    type(value) == "number" and value or array.from(value, 0, ("onset.sample: '%s'"):format(name))
  )
  return value
end

--- Adds a number, or the sum of a series, to the log density.
---@param log_weight number|onset.Series
function Context:factor(log_weight)
  if getmetatable(self) ~= Context then
    errors.raise "call factor with a colon, as in m:factor(...)"
  end
  local weights = array.from(
    type(log_weight) == "number" and { log_weight } or log_weight --[[@as onset.Series]],
    0,
    "m:factor"
  )
  local sum = weights:count_missing() > 0 and 0 / 0 or weights:sum()
  if not (math.abs(sum) < huge) and not self.purpose.skips_densities then -- luacheck: ignore 581
    reject("m:factor was given %s", errors.show(sum))
  end
  self.log_density = self.log_density + sum
end

--- A model's function with its data.
---@class onset.Script
---@field model fun(m: onset.Context, data: any)
---@field data any

--- Gives the context after the run, or nil and why the density is 0. Other errors are raised.
---@param script onset.Script
---@param purpose onset.Purpose
---@return onset.Context?, any reason
function plain.run(script, purpose)
  local context = setmetatable({
    purpose = purpose,
    log_density = 0,
    log_jacobian = 0,
    kinds = {},
    counts = {},
    names = {},
    values = {},
    imputed = {},
    observed = {},
    predicted = {},
    actual = {},
  }, Context)
  local ok, problem = errors.try(script.model, context, script.data)
  if not ok then
    if not plain.is_rejection(problem) then error(problem, 0) end
    return nil, problem
  end
  for _, entry in ipairs(context.imputed) do
    add_variable(context, entry[1], entry[2])
  end
  return context
end

--- Ends a run early.
function plain.stop() reject "the run was stopped" end

return plain
