-- A posterior predictive check: the observations against fresh ones from the fit.
local array = require "onset.array"
local errors = require "onset.errors"
local histogram = require "onset.plot.histogram"
local summarise = require "onset.sample.summary"

local DRAWS = 400

--- The spread of a statistic over the fresh rows, with its observed value marked.
---@param rows onset.Array
---@param observed onset.Array
---@param statistic "mean"|"sd"
---@return onset.plot.Panel
local function statistic_panel(rows, observed, statistic)
  local values, mask, actual = {}, 0 * observed, observed[statistic](observed)
  for i, row in ipairs(rows) do
    values[i] = observed[statistic](row + mask)
  end
  local panel = histogram.panel(array.from(values), statistic .. " of the fresh observations")
  local x = panel.layers[1].x
  local low, high = math.min(x:min(), actual), math.max(x:max(), actual)
  panel.marks = { { x = actual, label = "observed", colour = 2 } }
  panel.x_range = { low - 0.05 * (high - low), high + 0.05 * (high - low) }
  return panel
end

---@param fit any
---@param name? string|string[]
---@return onset.plot.Panel[]
return function(fit, name)
  name = type(name) == "table" and name[1] or name or fit.observed and fit.observed[1]
  if not (name and fit.predict) then
    errors.raise "plot: this fit has no observations to predict"
  end
  local rows, observed = fit:predict(name, { draws = DRAWS })
  local x, lower, upper, mean = array.sequence(#observed), {}, {}, {}
  for j, estimate in ipairs(summarise { rows }) do
    lower[j], upper[j], mean[j] =
      estimate.quantiles[0.025], estimate.quantiles[0.975], estimate.mean
  end
  local panels = {
    {
      layers = {
        {
          kind = #x > 20 and "band" or "range",
          x = x,
          y = lower,
          top = upper,
          colour = 1,
          label = "95% of fresh observations",
        },
        {
          kind = #x > 20 and "line" or "points",
          x = x,
          y = mean,
          colour = 1,
          label = "their mean",
        },
        { kind = "points", x = x, y = observed, colour = 2, label = "observed" },
      },
      x_range = { 0.5, #x + 0.5 },
      xlabel = "position",
      ylabel = name,
    },
  }
  if #observed - observed:count_missing() < 2 then return panels end
  return {
    panels[1],
    statistic_panel(rows, observed, "mean"),
    statistic_panel(rows, observed, "sd"),
  }
end
