-- A model with priors as the truth of a study: each run draws the parameters once.
local Unknowns = require "onset.model.unknowns"
local compile = require "onset.compile"
local errors = require "onset.errors"
local native = require "onset.native"
local rng = require "onset.rng"
local source = require "onset.model.source"

local MOST_ROWS, MOST_SAMPLERS, STREAMS_EACH = 1 << 20, 128, 2

--- A bare density needs Markov chains tuned for each set of values, so runs share a few such sets,
--- spread evenly over the prior.
---@param unknowns onset.Unknowns
---@param points onset.Array
---@return onset.native.Function
local function from_densities(unknowns, points)
  local samplers = {}
  for i, point in ipairs(points:totable()) do
    samplers[i] = unknowns:attempt((unknowns:decode(point)), source.of_model).sampler
  end
  return native.varied(samplers, STREAMS_EACH)
end

---@param model onset.Model
---@param side "before"|"after"
---@param runs integer
---@param seed integer
---@return onset.Source
return function(model, side, runs, seed)
  local unknowns, width, salt =
    Unknowns.new(model), model.space.dim or 0, rng.salt[side .. "_truth"]
  if not model.definition.sample then
    local count = math.min(runs, MOST_SAMPLERS)
    local points = native.stratify(unknowns:draw(count, seed, salt, 32), count)
    return { sampler = from_densities(unknowns, points), width = width }
  end
  local decode = compile(
    function(point) return (unknowns:decode(point)) end,
    { input = #unknowns.is_whole, output = #unknowns.names }
  )
  local points = unknowns:draw(math.min(runs, MOST_ROWS), seed, salt)
  local values = errors.check("onset.simulate", decode.native:map(points, true))
  local sample = compile(
    function(given, generator) return unknowns:bind(given):sample(generator) end,
    { input = #unknowns.names, output = width, random = true }
  )
  return { sampler = native.varied({ sample.native }, STREAMS_EACH, values), width = width }
end
