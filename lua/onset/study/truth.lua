-- What a study draws its observations from.
local Pool = require "onset.pool"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local parameters = require "onset.model.parameters"
local rng = require "onset.rng"
local settings = require "onset.detect.settings"
local source = require "onset.model.source"

local huge = math.huge
local truth = {}

---@alias onset.Truth onset.Model|onset.Pool|onset.Chain|fun(rng: onset.Rng): onset.Point

truth.check = options.such_that(
  "a model, a pool or a function",
  function(value)
    return type(value) == "function"
      or getmetatable(value) == Pool
      or parameters.is_model(value)
      or settings.is_chain(value)
  end
)

---@param generate fun(rng: onset.Rng): onset.Point
---@param side string
---@param width? integer
---@return onset.Source
local function source_of_function(generate, side, width)
  if not width then
    local first = generate(rng.at(0, rng.salt.check, 0, 0))
    width = (type(first) == "table" or native.is_array(first)) and #first or 0
  end
  local kernel = source.kernel(function(generator)
    local x = generate(generator)
    local is_row = width > 0 and (type(x) == "table" or native.is_array(x)) and #x == width
    for i = 1, math.max(width, 1) do
      local value = is_row and x[i] or width == 0 and x
      if type(value) ~= "number" or value ~= value or math.abs(value) == huge then
        local expected = width > 0 and ("a row of %d finite numbers"):format(width)
          or "a finite number"
        errors.blame(generate, "'%s' returned %s, not %s", side, errors.show(x), expected)
      end
    end
    return x
  end, width)
  return { sampler = kernel.native, width = width }
end

---@param given onset.Truth?
---@param side "before"|"after"
---@param chosen { runs: integer, seed: integer }
---@param width? integer that the detector takes
---@return onset.Source
function truth.source(given, side, chosen, width)
  if type(given) == "function" then return source_of_function(given, side, width) end
  if not given then
    return errors.raise("onset.simulate: '%s' is required for a detector that has no models", side)
  end
  local from = getmetatable(given) == Pool and source.of_rows(given.rows)
    or given.has_priors
      and require "onset.model.varied"(
        given --[[@as onset.Model]],
        side,
        chosen.runs,
        chosen.seed
      )
    or source.for_simulation(given:known "onset.simulate")
  if width and math.max(from.width, 1) ~= math.max(width, 1) then
    errors.raise(
      "onset.simulate: '%s' gives %d numbers at a time, and the detector takes %d",
      side,
      math.max(from.width, 1),
      math.max(width, 1)
    )
  end
  return from
end

return truth
