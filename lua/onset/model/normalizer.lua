local cache = require "onset.model.cache"
local density = require "onset.model.density"
local errors = require "onset.errors"
local mass = require "onset.model.mass"

local normalizer = {}

local TOLERANCE = 5e-7

--- The model's own density, as mass.kernel gives it.
---@param model onset.Model
---@return onset.Kernel
function normalizer.kernel(model)
  return cache.kernel(model, "mass", function()
    return mass.kernel(model.space, function(x) return density.raw(model, x) end)
  end)
end

--- Raises a failure of that kernel. A NaN is blamed on the user's function.
---@param model onset.Model
---@param failure onset.Failure
---@param task string
---@param remedy string
function normalizer.fail(model, failure, task, remedy)
  if failure.point and not failure.error then
    failure.error = select(2, errors.try(density.number, model, "log_density", 0 / 0))
  end
  if not failure.error then failure.reason = ("%s; %s"):format(failure.reason, remedy) end
  errors.fail(failure, ("cannot %s %s"):format(task, model))
end

--- The log normaliser, integrated or summed.
---@param model onset.Model
---@return number
function normalizer.compute(model)
  local kernel = normalizer.kernel(model)
  return cache.derived(model, "normalizer", kernel, function()
    local total, failure = mass.log_total(model.space, kernel, TOLERANCE)
    if not total then
      normalizer.fail(
        model,
        assert(failure),
        "normalise",
        "give log_normalizer, or use the Hyvärinen score, which needs none"
      )
    end
    return assert(total)
  end)
end

return normalizer
