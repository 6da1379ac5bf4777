-- A series, with a detector's statistic under it.
local array = require "onset.array"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local options = require "onset.options"

local plot = {}

---@class onset.RunPlotOptions
---@field kind? "data"|"posterior" the second is for an alarm with unknown parameters
---@field time? onset.Series a number for each observation, such as its year
---@field title? string
---@field xlabel? string
---@field ylabel? string of the data

local CHECKS = {
  kind = options.choice("data", "posterior"),
  time = options.series,
  title = options.string,
  xlabel = options.string,
  ylabel = options.string,
}

local MOST_COORDINATES = 7
local SIDES = { "before", "after" }
local NAMES = {
  shiryaev = "log odds of a change",
  cusum = "CUSUM",
  ["shiryaev-roberts"] = "log Shiryaev-Roberts",
}

---@param inner onset.DetectorInner
---@param history onset.History
---@param found { alarm?: integer, change?: integer, time: integer, posterior?: onset.ChangePosterior }
---@param path? string
---@param given? onset.RunPlotOptions
function plot.history(inner, history, found, path, given)
  local chosen = options.read("plot", given, CHECKS)
  if chosen.kind == "posterior" then
    local posterior = found.posterior
      or errors.raise "plot: there is a posterior only at an alarm with unknown parameters"
    return posterior:plot(path, { title = chosen.title, time = chosen.time })
  end
  local rows, first = array.from(history.rows, inner.width), history.first
  if #rows == 0 then errors.raise "plot: there are no observations to draw" end
  local statistics = history.statistics and array.from(history.statistics)
    or errors.check(nil, inner:new_core():scan(rows:slice(1, found.time), false))
  local last = first + #rows - 1
  local time = chosen.time and array.from(chosen.time, 0, "plot: 'time'")
  if time and #time < last then
    errors.raise("plot: 'time' has %d values, for %d observations", #time, last)
  end
  local x = time and time:slice(first, last) or array.sequence(#rows, first)

  local data = {}
  for j = 1, math.min(math.max(inner.width, 1), MOST_COORDINATES) do
    data[j] = {
      kind = "line",
      x = x,
      y = rows:column(j),
      label = inner.chains and SIDES[j] or inner.width > 0 and ("x[%d]"):format(j) or nil,
    }
  end
  local change = found.change
    and { x = x[found.change - first + 1], label = "estimated change", colour = 3 }
  local alarm = found.alarm and { x = x[found.alarm - first + 1], label = "alarm", colour = 2 }
  local finite = (statistics + 0 * statistics):sorted() -- an infinity becomes NaN, and is left out
  local threshold = inner.threshold < math.huge and inner.threshold or 0
  local low, high =
    math.min(finite[1] or 0, threshold, 0), math.max(finite[#finite] or 0, threshold, 1)
  local x_range = #x > 1 and { x:min(), x:max() } or { x[1] - 1, x[1] + 1 }
  figure.draw({
    {
      layers = data,
      marks = { change or nil },
      title = chosen.title,
      ylabel = chosen.ylabel or inner.chains and "probability of the symbol" or "observation",
      x_range = x_range,
    },
    {
      layers = { { kind = "line", x = x, y = statistics } },
      marks = { { y = inner.threshold, label = "threshold" }, alarm or nil },
      xlabel = chosen.xlabel or (time and "time" or "observation"),
      ylabel = NAMES[inner.options.rule] or "statistic",
      x_range = x_range,
      y_range = { low, high + 0.05 * (high - low) },
    },
  }, path)
end

--- Marks the first alarm, and carries on past it.
---@param inner onset.DetectorInner
---@param rows onset.Array
---@param path? string
---@param given? onset.RunPlotOptions
function plot.series(inner, rows, path, given)
  local core = inner:new_core()
  errors.check(nil, core:scan(rows, true))
  local time, change, is_alarmed = core:state()
  local found = { time = #rows }
  if is_alarmed then
    found.alarm, found.posterior = time, inner:posterior(core)
    found.change = found.posterior and found.posterior.change or change
  end
  plot.history(inner, { rows = rows, first = 1 }, found, path, given)
end

return plot
