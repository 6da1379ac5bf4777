-- The posterior at an alarm: the time of the change, and the unknown parameters.
local array = require "onset.array"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local histogram = require "onset.plot.histogram"
local options = require "onset.options"

local CHECKS = { title = options.string, time = options.series }
local MOST_HISTOGRAMS, VISIBLE, FEWEST_BARS = 5, 1e-3, 8

---@param posterior onset.ChangePosterior
---@param time? onset.Array
---@return onset.plot.Panel
local function change_panel(posterior, time)
  local first, x, y = posterior.first, {}, {}
  local peak = posterior.probability[posterior.change] or 0
  while first < posterior.time - FEWEST_BARS and posterior.probability[first] < VISIBLE * peak do
    first = first + 1
  end
  for t = first, posterior.time do
    x[#x + 1], y[#y + 1] = time and time[t] or t, posterior.probability[t]
  end
  local layers = { { kind = "bars", x = array.from(x), y = array.from(y) } }
  return {
    layers = layers,
    y_range = histogram.arrange(layers),
    xlabel = (time and "time" or "first observation") .. " of the new regime",
    ylabel = "probability",
  }
end

--- Each parameter's median and 95% interval, where there are too many for histograms.
---@param beliefs onset.Belief[]
---@return onset.plot.Panel
local function interval_panel(beliefs)
  local names, median, lower, upper = {}, {}, {}, {}
  for i, belief in ipairs(beliefs) do
    names[i], median[i], lower[i], upper[i] = belief.name, belief.median, belief.lower, belief.upper
  end
  local x = array.sequence(#beliefs)
  return {
    layers = {
      { kind = "range", x = x, y = lower, top = upper, colour = 1 },
      { kind = "points", x = x, y = median, colour = 1 },
    },
    x_names = names,
    x_range = { 0.5, #beliefs + 0.5 },
    ylabel = "median and 95% interval",
  }
end

---@param posterior onset.ChangePosterior
---@param path? string
---@param given? { title?: string, time?: onset.Series }
return function(posterior, path, given)
  local chosen = options.read("plot", given, CHECKS)
  local time = chosen.time and array.from(chosen.time, 0, "plot: 'time'")
  if time and #time < posterior.time then
    errors.raise("plot: 'time' has %d values, for %d observations", #time, posterior.time)
  end
  local panels, beliefs = { change_panel(posterior, time) }, posterior.beliefs
  panels[1].title = chosen.title
  if #beliefs > MOST_HISTOGRAMS then
    panels[2] = interval_panel(beliefs)
  else
    for i, belief in ipairs(beliefs) do
      panels[i + 1] = histogram.panel(belief.draws, belief.name)
    end
  end
  figure.draw(panels, path, #panels > 3 and 2 or 1)
end
