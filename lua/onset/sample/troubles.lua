-- What a sampler itself can see go wrong, in sentences.
local array = require "onset.array"

local troubles = {}

local FEW_VALUES = 12

---@param fit onset.SampleFit
---@param is_so boolean
---@param text string
---@param ... any
local function warn(fit, is_so, text, ...)
  if is_so then table.insert(fit.troubles, text:format(...)) end
end

---@param fit onset.SampleFit
function troubles.of_nuts(fit)
  local total, deepest, least_mixing = #fit.chains * #fit.chains[1], 0, math.huge
  for _, records in ipairs(fit.statistics.chains) do
    fit.divergences = fit.divergences + math.floor(records:column(6):sum())
    deepest = deepest + (records:column(4) // fit.max_depth):sum()
    local energy = records:column(7)
    local steps = array.steps(energy)
    least_mixing = math.min(least_mixing, (steps ^ 2):mean() / energy:sd() ^ 2)
  end
  warn(
    fit,
    fit.divergences > 0,
    "%d of %d transitions diverged, so the draws may miss part of the posterior. "
      .. "Raise target_acceptance, or reparameterise the model.",
    fit.divergences,
    total
  )
  warn(
    fit,
    deepest > 0.05 * total,
    "%d of %d transitions were cut short at max_depth, which slows the chains.",
    deepest,
    total
  )
  warn(
    fit,
    least_mixing < 0.2,
    "A chain's energy moves slowly (its E-BFMI is %.2f), so it may miss the tails. Reparameterise the model.",
    least_mixing
  )
end

---@param fit onset.SampleFit
---@param parameter onset.Parameter
---@return boolean
local function is_frozen(fit, parameter)
  for j = parameter.first, parameter.first + parameter.size - 1 do
    for _, points in ipairs(fit.points) do
      local values = points:column(j)
      if values:min() < values:max() or values[1] ~= fit.points[1][1][j] then return false end
    end
  end
  return true
end

--- No diagnostic can judge a parameter that never moves. With a long range, dispersed chains that end on
--- one value are evidence enough; with a short one, they may agree by chance.
---@param fit onset.SampleFit
function troubles.of_frozen(fit)
  local names = {}
  for _, parameter in ipairs(fit.layout.parameters) do
    local range = parameter.ranges[1]
    local width = range and range[2] - range[1]
    if (not range or (0 < width and width < FEW_VALUES)) and is_frozen(fit, parameter) then
      names[#names + 1] = parameter.name
    end
  end
  warn(
    fit,
    #names > 0,
    "No draw of %s%s differs from the first. Either the data leave no doubt, or the chains have not converged.",
    names[1],
    #names > 1 and (" or of %d more"):format(#names - 1) or ""
  )
end

return troubles
