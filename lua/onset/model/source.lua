-- A source of draws as kernels see it, from a model, a pool or a function.
local cache = require "onset.model.cache"
local chain = require "onset.model.chain"
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local grid = require "onset.model.grid"
local lattice = require "onset.model.lattice"
local mass = require "onset.model.mass"
local native = require "onset.native"
local normalizer = require "onset.model.normalizer"
local potential = require "onset.model.potential"

local source = {}

---@class onset.Source
---@field sampler onset.native.Function
---@field width integer of a draw, or 0 for a number
---@field rows? onset.Array all that it can draw, if it picks from a table
---@field weights? onset.Array of those rows

local LARGEST_TABLE, LARGEST_SHORTCUT = 2 ^ 20, 2 ^ 16

---@param rows onset.Array
---@param weights? onset.Array
---@return onset.Source
function source.of_rows(rows, weights)
  return {
    sampler = native.table(rows, weights),
    width = rows:width() or 0,
    rows = rows,
    weights = weights,
  }
end

---@param sample fun(rng: onset.Rng): onset.Point
---@param width integer
---@return onset.Kernel
function source.kernel(sample, width) return compile(sample, { output = width, random = true }) end

--- Exact draws from a discrete density, by a table of its states.
---@param space onset.Space
---@param kernel onset.Kernel
---@param box onset.Grid
---@return onset.Source?, any
local function enumerate(space, kernel, box)
  local rows = grid.states(box, space)
  local heights, failure = kernel.native:map(rows, true)
  if not heights then return nil, failure end
  if math.abs(heights:max()) == math.huge then
    return nil, { reason = "its density is infinite, or 0 everywhere" }
  end
  return source.of_rows(rows, mass.exponentials(heights - heights:max()))
end

---@param model onset.Model
---@param warmup? integer
---@return onset.Source?, any
local function from_density(model, warmup)
  local space, kernel = model.space, normalizer.kernel(model)
  -- The automatic scale may have listed the same states already.
  local listed = space.two_valued and source.tabulate(model)
  if listed then return listed end
  if space.kind ~= "real" then
    local box, failure =
      grid.covering(space, kernel, space.size > 1 and LARGEST_TABLE or 4 * LARGEST_TABLE)
    if box then return enumerate(space, kernel, box) end
    if space.size == 1 then return nil, failure end
  end
  local sampler, failure = chain.sampler(model, kernel, warmup)
  return sampler and { sampler = sampler, width = space.dim or 0 }, failure
end

--- The model's own sampler, as a kernel.
---@param model onset.Model
---@return onset.Kernel
function source.sample_kernel(model)
  return cache.kernel(model, "sample", function()
    return source.kernel(
      function(generator) return model:sample(generator) end,
      model.space.dim or 0
    )
  end)
end

--- A discrete model's states as a table, if there are not too many.
---@param model onset.Model
---@return onset.Source?
function source.tabulate(model)
  local kernel, space = normalizer.kernel(model), model.space
  return cache.derived(model, "table", kernel, function()
    local box = grid.covering(space, kernel, space.two_valued and LARGEST_TABLE or LARGEST_SHORTCUT)
    return box and enumerate(space, kernel, box)
  end)
end

--- A model with only a gradient, completed once for as long as that gradient stays the same.
---@param model onset.Model
---@return onset.Model
function source.with_density(model)
  if model.definition.log_density then return model end
  local kernel = cache.kernel(model, "slope", function()
    return compile(
      function(x) return density.given_gradient(model, x) end,
      { input = model.space.dim or 0, output = model.space.size }
    )
  end)
  return cache.derived(model, "completed", kernel, function() return potential.complete(model) end)
end

---@param model onset.Model
---@param warmup? integer
---@return onset.Source
function source.of_model(model, warmup)
  if model.definition.sample or model.has_priors then
    local tabulated = model.definition.tabulate and not model.has_priors and source.tabulate(model)
    return tabulated
      or { sampler = source.sample_kernel(model).native, width = model.space.dim or 0 }
  end
  model = source.with_density(model)
  return cache.derived(model, "source " .. tostring(warmup), normalizer.kernel(model), function()
    local made, failure = from_density(model, warmup)
    if not made then normalizer.fail(model, failure, "draw from", "give it a sample function") end
    return assert(made)
  end)
end

--- The source for a simulation, which makes millions of draws and only averages over them.
---@param model onset.Model
---@return onset.Source
function source.for_simulation(model)
  if model.definition.sample or not lattice.suits(model.space) then
    return source.of_model(model)
  end
  model = source.with_density(model)
  local kernel = normalizer.kernel(model)
  local tabulated = cache.derived(model, "lattice", kernel, function()
    local rows, weights = lattice.of(model.space, kernel)
    return rows and source.of_rows(rows, weights)
  end)
  return tabulated or source.of_model(model)
end

---@param from onset.Source
---@param count integer
---@param seed integer
---@param salt integer
---@return onset.Array
function source.draw(from, count, seed, salt)
  local draws, failure = from.sampler:draw(count, seed, salt)
  return draws or errors.fail(failure, nil, "draw")
end

return source
