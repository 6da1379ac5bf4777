-- Delay, time, or a particle rule's rates against false alarms, for one study or several.
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local options = require "onset.options"

---@class onset.StudyPlotOptions
---@field kind? "delay"|"time"|"low_ess"|"acceptance" "delay" by default
---@field title? string

local CHECKS =
  { kind = options.choice("delay", "time", "low_ess", "acceptance"), title = options.string }
local NORMAL_97_5 = 1.959964
local KINDS = {
  delay = { field = "add", label = "average delay" },
  time = { field = "seconds", unit = 1e-6, label = "time for one run (microseconds)" },
  low_ess = { field = "low_ess_rate", label = "share of steps with a low ESS" },
  acceptance = { field = "acceptance_rate", label = "acceptance rate of the moves", top = 1 },
}

---@param study onset.Study
---@param axis "pfa"|"arl"
---@param kind { field: string, unit?: number }
---@return onset.plot.Layer line, onset.plot.Layer band
local function layers_of(study, axis, kind)
  local rows = table.move(study, 1, #study, 1, {})
  table.sort(rows, function(a, b)
    if a[axis] ~= b[axis] then return a[axis] < b[axis] end
    return a.add > b.add
  end)
  local x, y, low, high = {}, {}, {}, {}
  for i, row in ipairs(rows) do
    x[i], y[i] = row[axis], row[kind.field] / (kind.unit or 1)
    low[i], high[i] = row.add - NORMAL_97_5 * row.add_se, row.add + NORMAL_97_5 * row.add_se
  end
  return { kind = "linespoints", x = x, y = y }, {
    kind = #rows > 1 and "band" or "range",
    x = x,
    y = low,
    top = high,
  }
end

---@param named { name?: string, study: onset.Study }[]
---@param path? string
---@param given? onset.StudyPlotOptions
return function(named, path, given)
  local chosen = options.read("plot", given, CHECKS)
  local axis, kind = named[1].study[1].arl and "arl" or "pfa", KINDS[chosen.kind or "delay"]
  local has_band = path and kind == KINDS.delay
  local layers = {}
  for k, entry in ipairs(named) do
    if not entry.study[1][axis] then
      errors.raise "plot: some of these studies measure 'pfa', and others 'arl'"
    end
    local line, band = layers_of(entry.study, axis, kind)
    line.colour, band.colour, line.label = k, k, entry.name
    layers[#layers + 1] = line
    if has_band then table.insert(layers, 1, band) end
  end
  figure.draw({
    {
      layers = layers,
      title = chosen.title,
      xlabel = axis == "pfa" and "probability of a false alarm" or "mean time to a false alarm",
      ylabel = kind.label .. (has_band and ", with 95% band" or ""),
      log_x = axis == "arl",
      x_range = axis == "pfa" and { 0 } or nil,
      y_range = { 0, kind.top },
    },
  }, path)
end
