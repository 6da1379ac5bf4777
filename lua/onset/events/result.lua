-- What onset.events gives: a ranked list of events, series by position, and the chains.
local Fit = require "onset.sample.fit"
local array = require "onset.array"
local calendar = require "onset.calendar"
local errors = require "onset.errors"
local format = require "onset.format"
local level = require "onset.events.level"
local native = require "onset.native"
local priors = require "onset.events.priors"

---@class onset.Event
---@field kind "burst"|"drop"
---@field first integer
---@field last integer
---@field observed number the total count
---@field expected number that total, had there been no event
---@field size number their difference
---@field lower number with `upper`, a 95% interval of the size
---@field upper number
---@field probability number at its highest in the event
---@field evidence number the log likelihood ratio against no event

--- Series have a value for each position of the counts; `bins` also has those with no row.
---@class onset.Events
---@field events onset.Event[] the largest first
---@field counts onset.Array
---@field rate onset.Array the normal mean
---@field probability onset.Array of an event of either kind
---@field burst onset.Array the probability of that
---@field drop onset.Array
---@field excess onset.Array the count less the rate, times the probability; 0 where missing
---@field imputed onset.Array the counts, with the rate in their gaps
---@field bins table<string, onset.Array> time, counts, rate, probability, burst, drop and imputed
---@field bin_of? onset.Array each position's place in those, from 0, if some bins have no row
---@field profile onset.Array the rate in each cell of the period
---@field profile_sd onset.Array
---@field effects { base: number, [integer]: onset.Array } for each cycle; their product is the profile
---@field transitions number[][] from and to normal, burst and drop
---@field flagged number the share of bins in events
---@field model string
---@field shape? number of an overdispersed background
---@field noise? onset.events.Noise
---@field period integer[]
---@field width? number of a bin, in seconds
---@field first_day? integer of the profile, from 1 for Monday, if it is a week
---@field is_dated boolean
---@field notes string[]
---@field fit onset.Fit
---@field seed integer
---@field timeline onset.Timeline
local Events = {}
Events.__index = Events

local result = {}

local SHOWN, NORMAL_95 = 20, 1.96
local STATES = { "normal", "burst", "drop" }
local FIELDS = { "rank", "kind", "first", "last", "size", "95%", "probability", "evidence" }

-- Events need only their probabilities to a few points, so this is looser than a fit's own limit.
local MOST_RHAT = 1.1

---@param self any
---@return onset.Events
local function checked(self)
  if getmetatable(self) == Events then return self end
  return errors.raise "call a result's methods with a colon, as in result:plot()"
end

---@param path? string
---@param given? onset.EventsPlotOptions
function Events:plot(path, given) require("onset.plot.events").result(checked(self), path, given) end

--- Each reason to distrust the events, in a sentence.
---@return string[]
function Events:warnings()
  local warnings, summary, apart = {}, checked(self).fit:summary(), {}
  for _, name in ipairs(self.fit.variables) do
    if summary[name].rhat > MOST_RHAT then apart[#apart + 1] = name end
  end
  if #apart > 0 then
    warnings[1] = ("The chains disagree about %s (R-hat is above %g). Raise 'warmup' and 'draws'."):format(
      table.concat(apart, ", "),
      MOST_RHAT
    )
  end
  local change = level.warning(self)
  warnings[#warnings + 1] = change
  if self.flagged > 0.25 and (self.model == "classic" or not change) then
    warnings[#warnings + 1] = ("%.0f%% of the bins are in events. %s"):format(
      100 * self.flagged,
      self.model == "classic" and "The counts may be too noisy for the classic model."
        or "Check 'period', and whether the counts have a trend or a lasting change."
    )
  end
  return warnings
end

--- The largest events, as text.
---@param most? integer all by default
---@return string
function Events:table(most)
  local rows, line = {}, checked(self).timeline
  for rank = 1, math.min(#self.events, most or math.huge) do
    local event = self.events[rank]
    rows[rank] = {
      rank = rank,
      kind = event.kind,
      first = line:text(event.first) or event.first,
      last = line:text(event.last) or event.last,
      size = ("%+.0f"):format(event.size),
      ["95%"] = ("%+.0f to %+.0f"):format(event.lower, event.upper),
      probability = ("%.2f"):format(event.probability),
      evidence = ("%.1f"):format(event.evidence),
    }
  end
  local rest = #self.events - #rows
  return format.table(rows, FIELDS) .. (rest > 0 and ("\n... and %d more"):format(rest) or "")
end

--- As it prints, with up to so many events.
---@param most? integer
---@return string
function Events:describe(most)
  local count = #checked(self).events
  local lines = {
    format.record(
      ("%s event%s in %d bins%s"):format(
        count > 0 and count or "no",
        count == 1 and "" or "s",
        #self.bins.counts,
        self.width and " of " .. calendar.show_duration(self.width) or ""
      ),
      {
        { "period", table.concat(self.period, " x ") },
        { "rate", format.value(self.effects.base) .. " a bin, on average" },
        { "noise", self.shape and ("%s, shape %.3g"):format(self.noise, self.shape) or "Poisson" },
        { "flagged", ("%.1f%% of the bins"):format(100 * self.flagged) },
        { "sampling", ("%s, seed %d"):format(self.fit.heading, self.seed) },
      }
    ),
    count > 0 and self:table(most or SHOWN) or nil,
  }
  for _, note in ipairs(self.notes) do
    lines[#lines + 1] = "Note: " .. note
  end
  for _, warning in ipairs(self:warnings()) do
    lines[#lines + 1] = "Warning: " .. warning
  end
  return table.concat(lines, "\n")
end

---@return string
function Events:__tostring() return self:describe() end

--- Of a gamma distribution, by Wilson and Hilferty's cube.
---@param mean number
---@param variance number
---@param z number
---@return number
local function quantile(mean, variance, z)
  local spread = math.min(variance / (9 * mean * mean), 1)
  return mean * math.max(1 - spread + z * math.sqrt(spread), 0) ^ 3
end

---@param events table[] by bin, in order of time
---@param bin_of? onset.Array
---@return integer # bins in them
local function rank_events(events, bin_of)
  local row, flagged = 1, 0
  local function row_of(bin)
    while bin_of and bin_of[row] + 1 < bin do
      row = row + 1
    end
    return bin_of and row or bin
  end
  for _, event in ipairs(events) do
    flagged = flagged + event.last - event.first + 1
    event.first = row_of(event.first)
    event.last = row_of(event.last)
    event.size = event.observed - event.expected
    event.lower =
      math.min(event.observed - quantile(event.expected, event.variance, NORMAL_95), event.size)
    event.upper = event.observed - quantile(event.expected, event.variance, -NORMAL_95)
    event.variance = nil
  end
  table.sort(events, function(a, b)
    if math.abs(a.size) == math.abs(b.size) then return a.first < b.first end
    return math.abs(a.size) > math.abs(b.size)
  end)
  return flagged
end

---@param profile onset.Array
---@param period integer[]
---@return table
local function effects_of(profile, period)
  local effects, means = {}, profile
  for k, length in ipairs(period) do
    local parents = array.sequence(#means, 0) // length
    local above = native.sum_by(means, parents, #means // length) / length
    effects[k], means = means / above[parents + 1], above
  end
  effects.base = means[1]
  return effects
end

--- The columns of src/events/sampler.h that the model has.
---@param draws onset.Array
---@param run table
---@param seed integer
---@return onset.Fit, number[][] transitions
local function fit_of(draws, run, seed)
  local plan, states = run.plan, run.model.states
  local variables, columns, transitions = {}, {}, {}
  local function keep(name, column)
    variables[#variables + 1], columns[#columns + 1] = name, draws:column(column)
    return columns[#columns]:mean()
  end
  keep("base", 1)
  if not run.model.is_classic then keep("shape", 2) end
  for state = 2, states do
    keep(STATES[state] .. "_share", state + 1)
  end
  for from = 1, states do
    transitions[from] = {}
    for to = 1, states do
      transitions[from][to] = keep(("%s_to_%s"):format(STATES[from], STATES[to]), 1 + 3 * from + to)
    end
  end
  local rows, chains = native.join(columns), {}
  for k = 1, plan.chains do
    chains[k] = rows:slice((k - 1) * plan.draws + 1, k * plan.draws)
  end
  local heading = ("%d chain%s of %d draw%s"):format(
    plan.chains,
    plan.chains == 1 and "" or "s",
    plan.draws,
    plan.draws == 1 and "" or "s"
  )
  return Fit.new { variables = variables, chains = chains, heading = heading, seed = seed },
    transitions
end

---@param counts onset.Array
---@param rate onset.Array
---@return onset.Array
local function impute(counts, rate)
  local imputed = counts:slice()
  for i = 1, counts:count_missing() > 0 and #counts or 0 do
    if counts[i] ~= counts[i] then imputed[i] = rate[i] end
  end
  return imputed
end

---@param found table from the sampler
---@param data onset.events.Data
---@param chosen onset.EventsOptions
---@param run { plan: table, model: table, noise?: string }
---@return onset.Events
function result.new(found, data, chosen, run)
  local bins = data.bins
  local function by_row(values) return bins.bin_of and values[bins.bin_of + 1] or values end
  local rate, probability = found.rates[bins.cells + 1], found.bursts + found.drops
  local imputed = impute(bins.counts, rate)
  local self = {
    events = found.events,
    flagged = rank_events(found.events, bins.bin_of) / #bins.counts,
    counts = data.counts,
    rate = by_row(rate),
    probability = by_row(probability),
    burst = by_row(found.bursts),
    drop = by_row(found.drops),
    excess = by_row((imputed - rate) * probability),
    imputed = by_row(imputed),
    bins = {
      time = bins.times,
      counts = bins.counts,
      rate = rate,
      probability = probability,
      burst = found.bursts,
      drop = found.drops,
      imputed = imputed,
    },
    bin_of = bins.bin_of,
    profile = found.rates,
    profile_sd = found.rate_variances ^ 0.5,
    effects = effects_of(found.rates, bins.period),
    model = chosen.model,
    shape = run.noise and found.shape,
    noise = run.noise,
    period = bins.period,
    width = bins.width,
    first_day = priors.first_day(bins, chosen.first_day),
    is_dated = bins.is_dated,
    notes = bins.notes,
    seed = chosen.seed,
    timeline = data.timeline,
  }
  self.fit, self.transitions = fit_of(found.draws, run, chosen.seed)
  if #bins.counts < 3 * bins.cell_count then
    self.notes[#self.notes + 1] =
      "With under three cycles, a burst in one may really be a drop in another."
  end
  local has_floor = run.noise == "clustered" and not (chosen.prior.shape or {}).lower
  if has_floor and found.shape < 1.25 * run.model.least_shape then
    self.notes[#self.notes + 1] = "The shape is held at a floor, to bring out small events. "
      .. "For fewer, set prior.shape.lower to 1."
  end
  return setmetatable(self, Events)
end

return result
