-- The fit of onset.sample, which also knows its model.
local Fit = require "onset.sample.fit"
local errors = require "onset.errors"
local explain = require "onset.model.explain"
local native = require "onset.native"
local options = require "onset.options"
local plain = require "onset.sample.plain"
local rng = require "onset.rng"
local starts = require "onset.sample.starts"

---@class onset.SampleFit: onset.Fit
---@field method "nuts"|"metropolis"|"gibbs"
---@field divergences integer
---@field restarted integer chains that were stuck in a negligible mode
---@field observed string[] the names of the observations
---@field max_depth? integer
---@field layout onset.Layout
---@field points onset.Array[] by chain
---@field reason? string why the model is not compiled
local SampleFit = setmetatable({ __tostring = Fit.__tostring }, Fit)
SampleFit.__index = SampleFit

local USUAL_DRAWS, MOST_NUMBERS = 1000, 5e8

--- Whether the model is compiled, and if not, why.
---@return onset.Explanation
function SampleFit:explain()
  return explain.kernels { { compiled = not self.reason, reason = self.reason } }
end

--- The log of the joint density of the parameters, on their own scale, and of the data that are present.
---@param given table<string, any> each parameter's value, by name; a vector as a list, or by elements
---@return number
function SampleFit:log_density(given)
  Fit.check(self)
  options.argument("log_density", "values", given, options.table)
  local context = plain.run(self.layout.script, {
    value_of = function(name, model, element)
      return starts.given_value(given, name, model, element, "log_density")
        or errors.raise("log_density: '%s' is required", name)
    end,
  })
  return context and context.log_density or -math.huge
end

local PREDICT = { draws = options.integer(1, 1e8), prior = options.boolean, seed = options.seed }

--- Rows of fresh observations, one for each of some draws that are spread over the chains. With `prior`,
--- the parameters are drawn from their priors instead.
---@param name string
---@param given? { draws?: integer, prior?: boolean, seed?: integer }
---@return onset.Array rows, onset.Array observed
function SampleFit:predict(name, given)
  Fit.check(self)
  name = options.argument("predict", "name", name, options.string)
  local chosen, length, rows, actual =
    options.read("predict", given, PREDICT), #self.points[1], {}, nil
  local total = length * #self.points
  local count = chosen.draws or math.min(total, USUAL_DRAWS)
  for i = 1, count do
    local generator, place =
      rng.at(chosen.seed or self.seed, rng.salt.predict, 0, i), (2 * i - 1) * total // (2 * count)
    local purpose = { skips_densities = true, generator = generator, predicts = name }
    local context, reason
    if chosen.prior then
      function purpose.value_of(_, model) return model:sample(generator) end
      context, reason = plain.run(self.layout.script, purpose)
    else
      context, reason =
        self.layout:run(self.points[place // length + 1][place % length + 1], purpose)
    end
    context = context or errors.raise("predict: %s", errors.unplaced(tostring(reason)))
    if not context.counts[name] then
      local nearest = self.observed[1]
          and (" (did you mean '%s'?)"):format(options.nearest(name, self.observed))
        or ""
      errors.raise("predict: the model observes no '%s'%s", name, nearest)
    end
    if count * #context.predicted > MOST_NUMBERS then
      errors.raise("predict: that is over %g numbers; ask for fewer draws", MOST_NUMBERS)
    end
    rows[i], actual = native.array(context.predicted), context.actual
  end
  return errors.check("predict", native.array(rows)), (native.array(actual))
end

return SampleFit
