local array = require "onset.array"
local calendar = require "onset.calendar"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local options = require "onset.options"

local plot = {}

---@class onset.EventsPlotOptions
---@field kind? "events"|"profile"|"trace"
---@field event? integer show only the surroundings of the event with this rank
---@field title? string
---@field ylabel? string

plot.KINDS = { "events", "profile", "trace" }

local CHECKS = {
  kind = options.choice(table.unpack(plot.KINDS)),
  event = options.integer(1, 1e9),
  title = options.string,
  ylabel = options.string,
}
local GREY, BLUE, ORANGE, GREEN = "#999999", 1, 2, 3
local MOST_DAYS, LEAST_MARGIN = 7, 24

---@param result onset.Events
---@param rank? integer
---@return integer first, integer last
local function window(result, rank)
  if not rank then return 1, #result.bins.counts end
  local event = result.events[rank]
    or errors.raise("plot: there is no event %d, of %d", rank, #result.events)
  local day = #result.period > 1 and #result.profile // result.period[#result.period] or 0
  local function bin_of(row) return result.bin_of and math.floor(result.bin_of[row]) + 1 or row end
  local first, last = bin_of(event.first), bin_of(event.last)
  local margin = math.max(day, last - first, LEAST_MARGIN)
  return math.max(first - margin, 1), math.min(last + margin, #result.bins.counts)
end

---@param result onset.Events
---@param chosen onset.EventsPlotOptions
---@return onset.plot.Panel[]
local function series_panels(result, chosen)
  local line, first, last = result.timeline, window(result, chosen.event)
  local bins = result.bins
  local x = bins.time:slice(first, last)
  local function counts_in(probabilities)
    local counts = bins.counts:slice()
    for bin = first, last do
      if probabilities[bin] <= 0.5 then counts[bin] = 0 / 0 end
    end
    return counts
  end
  local function layer(y, label, colour)
    return { kind = "line", x = x, y = y:slice(first, last), label = label, colour = colour }
  end
  -- A line cannot show an event of one bin.
  local function marks(probabilities, label, colour)
    local marked = layer(counts_in(probabilities), label, colour)
    marked.kind = "points"
    return marked
  end
  local panels = {
    {
      layers = {
        layer(bins.counts, "counts", GREY),
        layer(bins.rate, "normal rate", BLUE),
        marks(bins.burst, "burst", ORANGE),
        marks(bins.drop, "drop", GREEN),
      },
      title = chosen.title,
      ylabel = chosen.ylabel or "count",
      y_range = { 0 },
    },
    {
      layers = { layer(bins.burst, "burst", ORANGE), layer(bins.drop, "drop", GREEN) },
      ylabel = "probability",
      y_range = { 0, 1.05 },
    },
  }
  for _, panel in ipairs(panels) do
    line:axis(panel)
    panel.x_range, panel.is_dated = { x:min(), x:max() }, result.is_dated
  end
  panels[1].xlabel = nil
  return panels
end

--- A week is drawn as a line for each day.
---@param result onset.Events
---@param chosen onset.EventsPlotOptions
---@return onset.plot.Panel[]
local function profile_panels(result, chosen)
  local profile, spread, period = result.profile, 2 * result.profile_sd, result.period
  local days = #period > 1 and period[#period] <= MOST_DAYS and period[#period] or 1
  local length, layers = #profile // days, {}
  local is_daily = length * (result.width or 0) == 86400
  local x = is_daily and array.sequence(length, 0, 24 / length) or array.sequence(length)
  for day = 1, days do
    local first, last = (day - 1) * length + 1, day * length
    local y, margin = profile:slice(first, last), spread:slice(first, last)
    local name = result.first_day and calendar.DAY_NAMES[(result.first_day + day - 2) % 7 + 1]
    local label = days == 1 and "normal rate" or name and name:sub(1, 3) or ("part %d"):format(day)
    table.insert(
      layers,
      1,
      { kind = "band", x = x, y = y - margin, top = y + margin, colour = day }
    )
    layers[#layers + 1] = { kind = "line", x = x, y = y, label = label, colour = day }
  end
  local names = #period == 1 and result.first_day and {} or nil
  for day = 1, names and 7 or 0 do
    names[day] = calendar.DAY_NAMES[(result.first_day + day - 2) % 7 + 1]:sub(1, 3)
  end
  return {
    {
      layers = layers,
      x_names = names,
      title = chosen.title,
      xlabel = is_daily and "hour of the day" or names and "day of the week" or "bin of the cycle",
      ylabel = chosen.ylabel or "normal rate, within two sds",
      x_range = is_daily and { 0, 24 } or nil,
      y_range = { 0 },
    },
  }
end

---@param result onset.Events
---@param path? string
---@param given? onset.EventsPlotOptions
function plot.result(result, path, given)
  local chosen = options.read("plot", given, CHECKS)
  if chosen.kind == "trace" then return result.fit:plot(path, { title = chosen.title }) end
  figure.draw((chosen.kind == "profile" and profile_panels or series_panels)(result, chosen), path)
end

---@param comparison onset.events.Comparison
---@param path? string
---@param given? { title?: string }
function plot.comparison(comparison, path, given)
  local chosen, names, gaps = options.read("plot", given, { title = options.string }), {}, {}
  for i, row in ipairs(comparison) do
    names[i] = row.days .. ", " .. row.profiles
    gaps[i] = row.log_marginal - comparison[1].log_marginal
  end
  figure.draw({
    {
      layers = { { kind = "bars", x = array.sequence(#gaps), y = gaps } },
      title = chosen.title,
      x_names = names,
      x_range = { 0, #names + 1 },
      xlabel = "days, profiles",
      ylabel = "log marginal likelihood, less the best",
    },
  }, path)
end

return plot
