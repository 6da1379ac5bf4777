-- From a user's counts and options to bins and a sampler.
local array = require "onset.array"
local calendar = require "onset.calendar"
local clock = require "onset.events.clock"
local errors = require "onset.errors"
local grid = require "onset.events.grid"
local native = require "onset.native"
local options = require "onset.options"
local priors = require "onset.events.priors"
local timeline = require "onset.timeline"

local setup = {}

---@class onset.EventsOptions
---@field time? onset.Series|string[] dates, or numbers
---@field period? integer|integer[] the cycle lengths in bins, innermost first; found from dates
---@field bin? string|number such as "30m": count a log of times, or add up counts, in such bins
---@field model? "overdispersed"|"classic"
---@field drops? boolean false looks for bursts alone
---@field share? { days?: onset.events.Sharing, profiles?: onset.events.Sharing }
---@field first_day? string of a series with no dates; "monday" by default
---@field prior? onset.events.Prior
---@field chains? integer 4 by default
---@field warmup? integer
---@field draws? integer for each chain; by default, fewer for a longer series
---@field seed? integer

---@class onset.events.Data
---@field counts onset.Array by position
---@field timeline onset.Timeline likewise
---@field bins onset.events.Grid

setup.MODELS = { "overdispersed", "classic" }

local OWNER = "onset.events"
local MOST_COUNT = { overdispersed = 1e15, classic = 1e6 }
local MOST_DEPTH, MOST_KEPT = 20, 1e6

-- The default number of draws keeps a chain to about so many visits of a bin.
local VISITS, FEWEST_DRAWS, MOST_DRAWS, WARMUP = 6e6, 50, 400, 30

local cycle = options.integer(1, 1e6)
local cycles = options.either(cycle, options.list(cycle))
local sharing = options.choice(table.unpack(priors.SHARINGS))
local day_names = {}
for day, name in ipairs(calendar.DAY_NAMES) do
  day_names[day] = name:lower()
end

setup.CHECKS = {
  time = timeline.check,
  period = function(value)
    local period, expected = cycles(value)
    if type(period) == "table" and #period > MOST_DEPTH then
      return nil, ("at most %d cycles"):format(MOST_DEPTH)
    end
    return type(period) == "number" and { period } or period, expected
  end,
  bin = function(value)
    local width = type(value) == "string" and calendar.duration(value) or value
    if not options.positive(width) then
      return nil, 'a length of time such as "30m", "1h" or "1d"'
    end
    return width
  end,
  model = options.choice(table.unpack(setup.MODELS)),
  drops = options.boolean,
  share = options.nested(OWNER .. ": share", { days = sharing, profiles = sharing }),
  first_day = options.choice(table.unpack(day_names)),
  prior = priors.check,
  chains = options.integer(1, 64),
  warmup = options.integer(0, 1e6),
  draws = options.integer(1, 1e6),
  seed = options.seed,
}

---@param given? onset.EventsOptions
---@param usual_model string
---@return onset.EventsOptions
function setup.read_options(given, usual_model)
  local chosen = options.read(OWNER, given, setup.CHECKS)
  chosen.model, chosen.prior = chosen.model or usual_model, chosen.prior or {}
  chosen.seed = chosen.seed or native.fresh_seed()
  priors.require_model(chosen.prior, chosen.model)
  return chosen
end

---@param counts onset.Array
---@param line onset.Timeline
---@param model string
local function require_counts(counts, line, model)
  local most = MOST_COUNT[model]
  local fractions = counts - counts // 1
  if not (counts:min() < 0 or counts:max() > most or fractions:max() > 0) then return end
  for row = 1, #counts do
    local count = counts[row]
    local fault = count < 0 and "a count cannot be negative"
      or fractions[row] > 0 and "a count must be a whole number"
      or count > most and ("the %s model takes counts up to %g"):format(model, most)
    if fault then
      local place = line.labels and line:describe(row) or "row " .. row
      errors.raise("%s: %s is %s, but %s", OWNER, place, errors.show(count), fault)
    end
  end
end

--- The series is the times of a log if there is a `bin` and no `time`.
---@param series any
---@param chosen onset.EventsOptions
---@return onset.Array? counts, onset.Timeline
local function read_rows(series, chosen)
  if chosen.bin and not (series and chosen.time) then
    local times = options.argument(OWNER, "time", series or chosen.time, timeline.check)
    local line = timeline.of(times, #(type(times) == "table" and times.values or times), OWNER)
    line = clock.read(line, true)
    if series and type(times[1]) == "number" and not grid.has_dates(line) then
      errors.raise(
        "%s: 'bin' needs 'time'; for a log of numeric times, give nil as the counts",
        OWNER
      )
    end
    return nil, line
  end
  local counts = array.observations(series, OWNER)
  return counts, clock.read(timeline.of(chosen.time, #counts, OWNER), chosen.bin ~= nil)
end

---@param series any
---@param chosen onset.EventsOptions
---@return onset.events.Data
function setup.read_data(series, chosen)
  local counts, line = read_rows(series, chosen)
  local model, notes = tostring(chosen.model), {}
  if line.labels and not line.is_dated and type(line.labels[1]) == "string" then
    local _, row = timeline.of_dates(line.labels)
    if chosen.bin or not chosen.period or row > 1 then
      errors.raise(
        "%s: the time of row %d, %s, is not a date",
        OWNER,
        row,
        errors.show(line.labels[row])
      )
    end
  end
  if counts then require_counts(counts, line, model) end
  local width = tonumber(chosen.bin)
  if width and #line.values > 0 then
    counts, line, notes = require("onset.events.tally").into_bins(line, width, counts)
    require_counts(counts, line, model)
  end
  if not counts or #counts - counts:count_missing() < 2 then
    errors.raise("%s: there are fewer than two counts, and two cycles are needed", OWNER)
  end
  ---@cast counts onset.Array
  local bins = grid.of(counts, line, chosen.period --[[@as integer[]?]])
  table.move(notes, 1, #notes, #bins.notes + 1, bins.notes)
  return { counts = counts, timeline = line, bins = bins }
end

---@param bins onset.events.Grid
---@param chosen onset.EventsOptions
---@return { chains: integer, warmup: integer, draws: integer, marginal?: boolean }
function setup.plan(bins, chosen)
  local usual =
    math.min(math.max(10 * math.floor(VISITS / 10 / #bins.counts), FEWEST_DRAWS), MOST_DRAWS)
  local plan =
    { chains = chosen.chains or 4, warmup = chosen.warmup or WARMUP, draws = chosen.draws or usual }
  if plan.chains * plan.draws > MOST_KEPT then
    errors.raise("%s: 'chains' times 'draws' is over the limit of %d", OWNER, MOST_KEPT)
  end
  return plan
end

--- Positive, and the overall mean where a cell has no counts.
---@param rates onset.Array typical counts, which it changes
---@param seen onset.Array
---@param mean number
---@return onset.Array
local function first_rates(rates, seen, mean)
  for cell = 1, #rates do
    rates[cell] = seen[cell] > 0 and math.max(rates[cell], 1 / (seen[cell] + 1 / mean)) or mean
  end
  return rates
end

---@alias onset.events.Run fun(model: table, plan: table, salt: integer, show?: function): table

--- A function that samples, and the model of src/events/model.h to give it.
---@param bins onset.events.Grid
---@param chosen onset.EventsOptions
---@return onset.events.Run, table
function setup.sampler(bins, chosen)
  local parts, prior = priors.tree(bins, chosen), chosen.prior or {}
  parts.counts, parts.cells = bins.counts, bins.cells
  local sampler = native.event_sampler(parts)
  local observed = #bins.counts - bins.counts:count_missing()
  local mean = math.max(bins.counts:sum(), 1) / observed
  local states = chosen.drops == false and 2 or 3
  local typical, seen = sampler:typical()
  local rates = first_rates(typical, seen, mean)
  local base, event = prior.base or {}, prior.event or {}
  local model = {
    is_classic = chosen.model == "classic",
    states = states,
    transitions = priors.transitions(prior, states, bins),
    rates = rates,
    mean = math.min(mean, 2 * rates:mean()), -- one wild count must not set the scale
    base_shape = base.shape or 1,
    base_rate = base.rate or 1,
    event_shape = event.shape or 5,
    event_rate = event.rate or (1 / 3),
  }
  local function run(settings, plan, salt, show)
    local keyed = setmetatable({ seed = chosen.seed, salt = salt }, { __index = plan })
    return (errors.check(OWNER, sampler:run(settings, keyed, show)))
  end
  return run, model
end

return setup
