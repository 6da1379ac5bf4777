-- onset.plot: any data.
local array = require "onset.array"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local histogram = require "onset.plot.histogram"
local options = require "onset.options"

---@class onset.PlotOptions
---@field y onset.Series|table<string, onset.Series> one series, rows with a line for each column, or series by name
---@field x? onset.Series the positions by default
---@field kind? "line"|"points"|"scatter"|"steps"|"bars"|"histogram"
---@field path? string ending in .svg, .png or .pdf; without it, draws in the terminal
---@field title? string
---@field xlabel? string
---@field ylabel? string

local CHECKS = {
  x = options.series,
  y = options.series,
  kind = options.choice("line", "points", "scatter", "steps", "bars", "histogram"),
  path = options.path,
  title = options.string,
  xlabel = options.string,
  ylabel = options.string,
}

local STYLES = { scatter = "points", histogram = "bars" }

---@param y any
---@return table[] # layers, as yet without a kind or an x
local function layers_of(y)
  local layers = {}
  if type(y) == "table" and type(next(y)) == "string" and #y == 0 then
    for i, name in ipairs(require("onset.csv.read").columns(y)) do
      layers[i] = { y = array.from(y[name], 0, "onset.plot: " .. name), label = name }
    end
    return layers
  end
  local rows = array.from(y, nil, "onset.plot: 'y'")
  for j = 1, rows:width() or 1 do
    layers[j] = { y = rows:column(j), label = rows:width() and ("y[%d]"):format(j) }
  end
  return layers
end

---@param given onset.PlotOptions
return function(given)
  local chosen = options.read("onset.plot", given, CHECKS)
  local kind = chosen.kind or "line"
  local layers = layers_of(
    chosen.y or (kind == "histogram" and chosen.x) or errors.raise "onset.plot: 'y' is required"
  )
  local x = chosen.y and chosen.x and array.from(chosen.x, 0, "onset.plot: 'x'")
  for _, layer in ipairs(layers) do
    if x and #x ~= #layer.y then
      errors.raise("onset.plot: 'x' has %d values, and 'y' has %d", #x, #layer.y)
    end
    layer.kind, layer.x = STYLES[kind] or kind, x or array.sequence(#layer.y)
  end
  local is_histogram = kind == "histogram"
  if is_histogram then histogram.count(layers) end
  local y_range = layers[1].kind == "bars" and histogram.arrange(layers) or nil
  figure.draw({
    {
      layers = layers,
      title = chosen.title,
      xlabel = chosen.xlabel or (is_histogram and "value" or x and "x" or "position"),
      ylabel = chosen.ylabel or (is_histogram and "count" or "y"),
      y_range = y_range,
    },
  }, chosen.path)
end
