-- Dispersed starting points: draws from the priors, and points near the origin of the coordinates.
local Layout = require "onset.sample.layout"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local plain = require "onset.sample.plain"
local rng = require "onset.rng"

local starts = {}

local FEWEST_TRIES, MOST_TRIES, PATIENCE, CANDIDATES = 12, 200, 2, 2

-- Of the points near the origin. The smallest suit a predictor in large units.
local REACHES = { 1, 1, 1e-3, 1e-6, 1e-12, 10, 0.1, 100, 1, 1e3, 1e4, 1e6, 1e9 }

--- The value that a user gave for a parameter or one of its elements, if any.
---@param given table<string, any>
---@param name string
---@param model onset.Model
---@param element? integer
---@param owner string
---@return onset.Point?
function starts.given_value(given, name, model, element, owner)
  local value, dim = given[name], model.space.dim
  if value == nil and element then value = given[("%s[%d]"):format(name, element)] end
  if value == nil and dim and given[name .. "[1]"] then
    value = {}
    for i = 1, dim do
      value[i] = given[("%s[%d]"):format(name, i)]
    end
  end
  if value == nil then return nil end
  if element and type(value) ~= "number" then
    value = options.argument(owner, name, value, options.series)[element]
  end
  return options.argument(
    owner,
    name,
    value,
    dim and options.list(options.finite, dim) or options.finite
  )
end

---@param init any
---@param chain integer
---@return table<string, any>
local function init_for(init, chain)
  local given = type(init) == "function" and init(chain) or init and (init[chain] or init) or {}
  return options.argument("onset.sample", "init", given, options.table)
end

--- Runs the model on a random point, which it notes. Even tries use the priors, and later ones even those
--- that are slow to draw from.
---@param given table<string, any>
---@param generator onset.Rng
---@param try integer
---@param purpose table
---@return table<string, number[]> coordinates filled in by the run
local function proposing(given, generator, try, purpose)
  local coordinates = {}
  function purpose.value_of(name, model, element, transform)
    local value, u = starts.given_value(given, name, model, element, "onset.sample: 'init'"), {}
    if value and not model.space:contains(value) then
      errors.raise(
        "onset.sample: 'init' gives '%s' a value outside its support (%s)",
        name,
        model.space
      )
    end
    local may_draw = model.definition.sample or (try > FEWEST_TRIES and not model.cache.is_improper)
    if not value and may_draw and (try % 2 == 0 or transform.is_whole) then
      local ok, drawn = errors.try(model.sample, model, generator)
      value = ok and drawn or nil
    end
    for i = 1, transform.size do
      local least = model.space.two_valued and 0 or model.space.lower[i]
      u[i] = transform.is_whole and least + generator:integer(0, 1)
        or generator:uniform(-2, 2) * REACHES[(try - 1) // 2 % #REACHES + 1]
    end
    u = value and transform.encode(model, value) or u
    coordinates[name] = table.move(u, 1, #u, element or 1, coordinates[name] or {})
    return transform.constrain(model, u)
  end
  return coordinates
end

--- The layout, and a first run of finite density at a point.
---@param script onset.Script
---@param chosen onset.SampleOptions
---@return onset.Layout, number[] point, onset.Context
function starts.first(script, chosen)
  local given, deadline = init_for(chosen.init, 1), native.seconds() + PATIENCE
  for try = 1, MOST_TRIES do
    local parameters = {}
    local purpose = {
      is_first = true,
      on_parameter = function(parameter) table.insert(parameters, parameter) end,
    }
    local coordinates = proposing(given, rng.at(chosen.seed, rng.salt.start, 0, try), try, purpose)
    local context, reason = plain.run(script, purpose)
    if context then
      local layout = Layout.new(script, parameters)
      for key in pairs(given) do
        local name = tostring(key):match "^(.*)%[%d+%]$" or key
        if not layout.by_name[name] and not layout.by_name[key] then
          options.reject_key("onset.sample: 'init'", key, layout.by_name --[[@as table]])
        end
      end
      return layout, layout:point_of(coordinates), context
    end
    if try == MOST_TRIES or (try >= FEWEST_TRIES and native.seconds() > deadline) then
      local last = parameters[#parameters]
      local after = type(reason) == "string" and last and ("after '%s', "):format(last.name) or ""
      local cause = errors.unplaced(tostring(reason))
      errors.raise(
        "onset.sample: none of %d starting points has a finite density: %s%s; %s",
        try,
        after,
        cause,
        cause:find "NaN"
            and "if a predictor is missing, declare it with m:param or leave its row out"
          or "check the model, or give 'init'"
      )
    end
  end
  error "unreachable"
end

--- Runs the model only as far as its last parameter.
---@param layout onset.Layout
---@param given table<string, any>
---@param generator onset.Rng
---@param try integer
---@return number[]?
local function propose(layout, given, generator, try)
  local left = #layout.parameters
  local purpose = { skips_densities = true }
  function purpose.on_parameter(parameter)
    if not layout.by_name[parameter.name] then Layout.refuse_change(parameter.name) end
    left = left - 1
    if left == 0 then plain.stop() end
  end
  local coordinates = proposing(given, generator, try, purpose)
  return (plain.run(layout.script, purpose) or left == 0) and layout:point_of(coordinates) or nil
end

--- For each chain, the better of two points at which the target is finite.
---@param layout onset.Layout
---@param target onset.native.Target
---@param chosen onset.SampleOptions
---@param fallback number[]
---@return onset.Array
function starts.for_chains(layout, target, chosen, fallback)
  local points = {}
  for chain = 1, chosen.chains do
    local given, best, found = init_for(chosen.init, chain), -math.huge, 0
    for try = 1, MOST_TRIES do
      local point = propose(layout, given, rng.at(chosen.seed, rng.salt.start, chain, try), try)
      local value, gradient = errors.check("onset.sample", target:evaluate(point or fallback))
      if point and value > -math.huge and (0 * gradient):count_missing() == 0 then
        found = found + 1
        if value > best then
          points[chain], best = point, value
        end
      end
      if found == CANDIDATES then break end
    end
    points[chain] = points[chain] or fallback
  end
  return (native.array(points))
end

return starts
