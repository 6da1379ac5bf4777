-- Pictures of a mixture. Those of the draws within one model are its fit's: see onset.plot.fit.
local array = require "onset.array"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local native = require "onset.native"
local options = require "onset.options"

---@class onset.MixturePlotOptions
---@field kind? "overview"|"density"|"components"|"trace"|"autocorrelation"|"membership"
---@field k? integer the model to show; by default all of them, or else the likeliest
---@field title? string
---@field xlabel? string the name of the data

local CHECKS = {
  kind = options.choice(
    "overview",
    "density",
    "components",
    "trace",
    "autocorrelation",
    "membership"
  ),
  k = options.integer(1, require("onset.mixture.prior").MOST_COMPONENTS),
  title = options.string,
  xlabel = options.string,
}

local GRID, MOST_BINS, TRACE_POINTS, LEAST_SHOWN, FEW_SIZES = 400, 120, 500, 0.001, 7
local GREY = "#c4c4c4"

--- Evenly spaced points over the data and a margin.
---@param result onset.Mixture
---@return onset.Array
local function grid_for(result)
  local range = result.data.range
  local margin = range > 0 and range / 10 + result.resolution / 2 or 4 * result:estimates()[1].sd
  return array.sequence(GRID + 1, result.series:min() - margin, (range + 2 * margin) / GRID)
end

--- A histogram with area 1. Each bin holds equally many steps of rounded data, or it would be ragged.
---@param result onset.Mixture
---@param grid onset.Array
---@return onset.plot.Layer
local function data_bars(result, grid)
  local values, step = result.series:present(), result.resolution
  local width = (grid[#grid] - grid[1]) / math.min(math.ceil(4 * (#values) ^ 0.5) + 8, MOST_BINS)
  if step > 0 then width = step * math.ceil(width / step) end
  local start = values:min() - (step > 0 and step or width) / 2
  local bins = (values - start) // width + 1
  local counts = native.filled(math.floor(bins:max()), 0)
  for _, bin in ipairs(bins) do
    counts[bin] = counts[bin] + 1
  end
  local x, y = array.sequence(#counts, start + width / 2, width), counts / (#values * width)
  return { kind = "bars", x = x, y = y, width = 0.92 * width, colour = GREY, label = "data" }
end

---@type table<string, fun(result: onset.Mixture, chosen: onset.MixturePlotOptions): onset.plot.Panel>
local PANELS = {}

function PANELS.density(result, chosen)
  local x, k = grid_for(result), chosen.k
  local label = k and ("predictive density, given k = %d"):format(k) or "predictive density"
  local layers = {
    data_bars(result, x),
    { kind = "line", x = x, y = result:density(x, k), colour = 1, label = label },
  }
  if k and k > 1 then
    local shares = result:membership(k, x)
    for j = 1, k do
      local part = layers[2].y * shares:column(j)
      layers[2 + j] = { kind = "band", x = x, y = 0 * x, top = part, colour = j + 1 }
    end
  end
  return {
    layers = layers,
    xlabel = chosen.xlabel or "observation",
    ylabel = "density",
    x_range = { x[1], x[#x] },
    y_range = { 0 },
  }
end

function PANELS.membership(result, chosen)
  local x, layers = grid_for(result), {}
  local shares = result:membership(chosen.k, x)
  for j = 1, shares:width() do
    layers[j] = { kind = "line", x = x, y = shares:column(j), colour = j + 1, label = tostring(j) }
  end
  return {
    layers = layers,
    xlabel = chosen.xlabel or "observation",
    ylabel = "probability of each component",
    x_range = { x[1], x[#x] },
    y_range = { 0, 1.02 },
  }
end

--- Strokes with gaps between them.
---@param result onset.Mixture
---@param last integer
---@return onset.plot.Layer
local function error_bars(result, last)
  local x, y = {}, {}
  for k = 1, last do
    local probability, reach = result.components[k], 2 * result.mcse[k]
    table.move({ k, k, k }, 1, 3, #x + 1, x)
    table.move(
      { math.max(probability - reach, 0), math.min(probability + reach, 1), 0 / 0 },
      1,
      3,
      #y + 1,
      y
    )
  end
  return { kind = "line", x = x, y = y, colour = "#000000", label = "2 Monte Carlo errors" }
end

function PANELS.components(result)
  local last = result.mode
  for k, probability in ipairs(result.components) do
    if probability >= LEAST_SHOWN then last = k end
  end
  last = math.min(last + 1, #result.components)
  local x, y = array.sequence(last), array.from(result.components):slice(1, last)
  local prior = array.from(result.prior.components --[[@as number[] ]]):slice(1, last)
  return {
    layers = {
      { kind = "bars", x = x, y = y, width = 0.8, label = "posterior" },
      error_bars(result, last),
      { kind = "points", x = x, y = prior, colour = 2, label = "prior" },
    },
    xlabel = "components, k",
    ylabel = "probability",
    x_names = last < FEW_SIZES and { "1", "2", "3", "4", "5", "6" } or nil, -- no ticks at fractions
    x_range = { 0.4, last + 0.6 },
    y_range = { 0 },
  }
end

function PANELS.trace(result)
  local layers, chains, top = {}, result:trace(), 1
  local stride = math.ceil(#chains[1] / TRACE_POINTS)
  for c, sizes in ipairs(chains) do
    -- A small offset keeps one chain from hiding another.
    local x, y, offset = {}, {}, 0.3 * ((c - 0.5) / #chains - 0.5)
    for i = 1, #sizes, stride do
      x[#x + 1], y[#y + 1] = (i - 1) * result.run.thin + 1, sizes[i] + offset
      top = math.max(top, sizes[i])
    end
    layers[c] = { kind = "trace", x = x, y = y }
  end
  return {
    layers = layers,
    xlabel = "draw, in a colour for each chain",
    ylabel = "components, k",
    y_range = { 0, top + 1 },
  }
end

---@param result onset.Mixture
---@param path? string
---@param given? onset.MixturePlotOptions
return function(result, path, given)
  local chosen = options.read("plot", given, CHECKS)
  local kind = chosen.kind or "overview"
  if kind == "autocorrelation" or (kind == "trace" and chosen.k) then
    return result:given(chosen.k):plot(path, {
      kind = kind --[[@as any]],
      title = chosen.title,
    })
  end
  if kind == "components" and chosen.k then
    errors.raise "plot: the posterior of k covers every model, so it takes no 'k'"
  end
  local panels = {}
  for i, name in ipairs(kind == "overview" and { "density", "components", "trace" } or { kind }) do
    panels[i] = PANELS[name](result, chosen)
  end
  panels[1].title = chosen.title
  figure.draw(panels, path)
end
