local figure = require "onset.plot.figure"
local options = require "onset.options"

local CHECKS = { title = options.string, ylabel = options.string }
local MOST_MARKERS = 400

---@param result onset.Switchpoint
---@param path? string
---@param given? { title?: string, ylabel?: string }
return function(result, path, given)
  local chosen, line = options.read("plot", given, CHECKS), result.timeline
  local x, is_short = line.values, #result.series <= MOST_MARKERS
  figure.draw({
    line:axis {
      layers = {
        { kind = is_short and "points" or "line", x = x, y = result.series, label = "data" },
        { kind = "line", x = x, y = result.level, label = "posterior mean" },
      },
      title = chosen.title,
      ylabel = chosen.ylabel or "observation",
    },
    line:axis {
      layers = { { kind = is_short and "bars" or "line", x = x, y = result.probability } },
      ylabel = "probability of the change",
      y_range = { 0 },
    },
  }, path)
end
