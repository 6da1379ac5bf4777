-- Bars, and values counted into bins.
local array = require "onset.array"
local errors = require "onset.errors"
local native = require "onset.native"

local histogram = {}

local MOST_VALUES = 40

--- Turns each layer's values into counts, in bins that they all share.
---@param layers table[]
function histogram.count(layers)
  local least, most, longest, are_whole = math.huge, -math.huge, 0, true
  for _, layer in ipairs(layers) do
    least, most = math.min(least, layer.y:min()), math.max(most, layer.y:max())
    longest, are_whole = math.max(longest, #layer.y), are_whole and (layer.y % 1):max() == 0
  end
  if math.abs(most - least) == math.huge then
    errors.raise "onset.plot: a histogram needs finite values"
  end
  local bins = math.min(math.ceil(2 * longest ^ (1 / 3)), 100)
  local width = most > least and (most - least) / bins or 1
  if are_whole then -- so that each bin covers as many whole numbers
    width, least = math.ceil(width), least - 0.5
    bins = math.floor((most - least) / width) + 1
  end
  for _, layer in ipairs(layers) do
    local counts = native.filled(bins, 0)
    for _, value in ipairs(layer.y) do
      local bin = value == value and math.min((value - least) // width + 1, bins)
      if bin then counts[bin] = counts[bin] + 1 end
    end
    layer.x, layer.y = array.sequence(bins, least + width / 2, width), counts
  end
end

--- Sets the layers' bars side by side, and gives a range for y that includes 0.
---@param layers table[]
---@return number[]
function histogram.arrange(layers)
  local x = layers[1].x:sorted()
  local gap = #x > 1 and array.steps(x):min() or 1
  local width, range = 0.8 * (gap > 0 and gap or 1) / #layers, { 0, 0 }
  for k, layer in ipairs(layers) do
    layer.x, layer.width = layer.x + (k - (#layers + 1) / 2) * width, width
    range = { math.min(range[1], 1.05 * layer.y:min()), math.max(range[2], 1.05 * layer.y:max()) }
  end
  return range
end

--- The shares of some draws, with a bar for each value if they take only a few.
---@param draws onset.Array
---@param label string
---@return onset.plot.Panel
function histogram.panel(draws, label)
  local layer, values, counts = { kind = "bars", y = draws }, {}, {}
  for _, value in ipairs(draws:sorted()) do
    if value ~= values[#values] then values[#values + 1] = value end
    if #values > MOST_VALUES then break end
    counts[#values] = (counts[#values] or 0) + 1
  end
  if #values > MOST_VALUES then
    histogram.count { layer }
  else
    layer.x, layer.y = native.array(values), native.array(counts)
  end
  layer.y = layer.y / #draws
  return {
    layers = { layer },
    y_range = histogram.arrange { layer },
    xlabel = label,
    ylabel = "probability",
  }
end

return histogram
