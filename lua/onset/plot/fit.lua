-- Pictures of a fit's draws.
local array = require "onset.array"
local diagnostics = require "onset.diagnostics"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local histogram = require "onset.plot.histogram"
local native = require "onset.native"
local options = require "onset.options"

---@class onset.FitPlotOptions
---@field kind? "trace"|"forest"|"autocorrelation"|"histogram"|"windows"|"geweke"|"predictive"
---@field variables? string|string[] the first few by default; for "predictive", the observations' name
---@field title? string

local CHECKS = {
  kind = options.choice(
    "trace",
    "forest",
    "autocorrelation",
    "histogram",
    "windows",
    "geweke",
    "predictive"
  ),
  variables = options.either(options.string, options.list(options.string)),
  title = options.string,
}

local USUAL_COUNT, MOST_PANELS, USUAL_INTERVALS, WINDOWS, LAGS, GEWEKE_STARTS =
  6, 24, 30, 10, 40, 15

---@param chains onset.Array[]
---@return onset.Array
local function pooled(chains) return native.join(chains):flat() end

---@param chains onset.Array[]
---@param layer_of fun(draws: onset.Array): onset.plot.Layer
---@return onset.plot.Layer[]
local function by_chain(chains, layer_of)
  local layers = {}
  for k, draws in ipairs(chains) do
    layers[k] = layer_of(draws)
  end
  return layers
end

--- Each gives the panels for one variable.
---@type table<string, fun(chains: onset.Array[], name: string): ...: onset.plot.Panel>
local PANELS = {}

function PANELS.histogram(chains, name) return histogram.panel(pooled(chains), name) end

function PANELS.trace(chains, name)
  local layers = by_chain(
    chains,
    function(draws) return { kind = "trace", x = array.sequence(#draws), y = draws } end
  )
  return { layers = layers, xlabel = "draw, in a colour for each chain", ylabel = name },
    histogram.panel(pooled(chains), name)
end

function PANELS.autocorrelation(chains, name)
  local layers = by_chain(chains, function(draws)
    local lags = math.min(LAGS, #draws - 1)
    local values = table.move(diagnostics.autocorrelation(draws, lags), 0, lags, 1, {})
    return { kind = "linespoints", x = array.sequence(lags + 1, 0), y = values }
  end)
  return {
    layers = layers,
    title = name,
    xlabel = "lag",
    ylabel = "autocorrelation",
    x_range = { 0, LAGS },
    y_range = { -1, 1 },
  }
end

function PANELS.geweke(chains, name)
  local reach = 3
  local layers = by_chain(chains, function(draws)
    local scores, starts = diagnostics.geweke(draws, { intervals = GEWEKE_STARTS })
    reach = math.max(reach, 1.1 * math.sqrt((array.from(scores) ^ 2):max()))
    return { kind = "points", x = starts, y = scores }
  end)
  return {
    layers = layers,
    marks = { { y = 1.96 }, { y = -1.96 } },
    title = name,
    xlabel = "first draw used",
    ylabel = "Geweke z",
    x_range = { 0, #chains[1] // 2 + 2 },
    y_range = { -reach, reach },
  }
end

--- Histograms of successive stretches, on common bins.
function PANELS.windows(chains, name)
  local length, layers, panels, top = #chains[1], {}, {}, 0
  local count = math.min(WINDOWS, length)
  for k = 1, count do
    local parts, first, last = {}, (k - 1) * length // count + 1, k * length // count
    for c, draws in ipairs(chains) do
      parts[c] = draws:slice(first, last)
    end
    layers[k] = { kind = "bars", y = pooled(parts) }
    panels[k] = {
      layers = { layers[k] },
      title = ("draws %d to %d"):format(first, last),
      xlabel = name,
      ylabel = "count",
    }
  end
  histogram.count(layers)
  for _, panel in ipairs(panels) do
    top = math.max(top, histogram.arrange(panel.layers)[2])
  end
  for _, panel in ipairs(panels) do
    panel.y_range = { 0, top }
  end
  return table.unpack(panels)
end

--- Each chain's median and 95% interval.
---@param fit onset.Fit
---@param names string[]
---@return onset.plot.Panel
local function forest(fit, names)
  local layers, summarise = {}, require "onset.sample.summary"
  for k = 1, #fit.chains do
    local x = array.sequence(#names, 1 + 0.5 * (k - 0.5) / #fit.chains - 0.25)
    layers[2 * k - 1] = { kind = "range", x = x, y = {}, top = {}, colour = k }
    layers[2 * k] = { kind = "points", x = x, y = {}, colour = k, label = "chain " .. k }
  end
  for j, name in ipairs(names) do
    for k, estimate in ipairs(summarise { native.join(fit:draws(name)) }) do
      layers[2 * k - 1].y[j], layers[2 * k - 1].top[j] = estimate.hpd_lower, estimate.hpd_upper
      layers[2 * k].y[j] = estimate.quantiles[3]
    end
  end
  return {
    layers = layers,
    x_names = names,
    x_range = { 0.5, #names + 0.5 },
    ylabel = "median and 95% HPD interval",
  }
end

---@param fit onset.Fit
---@param chosen onset.FitPlotOptions
---@param usual integer
---@return string[]
local function names_for(fit, chosen, usual)
  local given, names = chosen.variables, {}
  if not given then return table.move(fit.variables, 1, math.min(#fit.variables, usual), 1, {}) end
  for _, name in ipairs(type(given) == "table" and given or { given }) do
    local found = fit:expand(name, "plot")
    table.move(found, 1, #found, #names + 1, names)
  end
  return names
end

---@param fit onset.Fit
---@param path? string
---@param given? onset.FitPlotOptions
return function(fit, path, given)
  local chosen, panels = options.read("plot", given, CHECKS), {}
  local kind = chosen.kind or "trace"
  if kind == "predictive" then
    panels = require "onset.plot.predictive"(fit, chosen.variables)
  elseif kind == "forest" then
    panels[1] = forest(fit, names_for(fit, chosen, USUAL_INTERVALS))
  else
    for _, name in ipairs(names_for(fit, chosen, kind == "windows" and 1 or USUAL_COUNT)) do
      local more = { PANELS[kind](fit:draws(name), name) }
      table.move(more, 1, #more, #panels + 1, panels)
      if #panels > MOST_PANELS then
        errors.raise("plot: these variables need over %d panels; choose fewer", MOST_PANELS)
      end
    end
  end
  figure.draw(
    { title = chosen.title, table.unpack(panels) },
    path,
    (kind == "trace" or #panels > 3) and 2 or 1
  )
end
