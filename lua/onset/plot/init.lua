-- onset.plot: any data.
local array = require "onset.array"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local native = require "onset.native"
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

--- Turns each layer's values into counts, in bins that they all share.
---@param layers table[]
local function count_in_bins(layers)
  local least, most, longest = math.huge, -math.huge, 0
  for _, layer in ipairs(layers) do
    least, most = math.min(least, layer.y:min()), math.max(most, layer.y:max())
    longest = math.max(longest, #layer.y)
  end
  if math.abs(most - least) == math.huge then
    errors.raise "onset.plot: a histogram needs finite values"
  end
  local bins = math.min(math.ceil(2 * longest ^ (1 / 3)), 100)
  local width = most > least and (most - least) / bins or 1
  for _, layer in ipairs(layers) do
    local counts = native.filled(bins, 0)
    for _, value in ipairs(layer.y) do
      local bin = value == value and math.min((value - least) // width + 1, bins)
      if bin then counts[bin] = counts[bin] + 1 end
    end
    layer.x, layer.y = figure.sequence(bins, least + width / 2, width), counts
  end
end

--- Sets the layers' bars side by side, and gives a range for y that includes 0.
---@param layers table[]
---@return number[]
local function arrange_bars(layers)
  local x = layers[1].x:sorted()
  local gap = #x > 1 and (x:slice(2) - x:slice(1, #x - 1)):min() or 1
  local width, range = 0.8 * (gap > 0 and gap or 1) / #layers, { 0, 0 }
  for k, layer in ipairs(layers) do
    layer.x, layer.width = layer.x + (k - (#layers + 1) / 2) * width, width
    range = { math.min(range[1], 1.05 * layer.y:min()), math.max(range[2], 1.05 * layer.y:max()) }
  end
  return range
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
    layer.kind, layer.x = STYLES[kind] or kind, x or figure.sequence(#layer.y)
  end
  local is_histogram = kind == "histogram"
  if is_histogram then count_in_bins(layers) end
  local y_range = layers[1].kind == "bars" and arrange_bars(layers) or nil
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
