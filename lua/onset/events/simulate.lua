-- onset.events.simulate: periodic counts with events, and the truth behind them.
local array = require "onset.array"
local errors = require "onset.errors"
local grid = require "onset.events.grid"
local native = require "onset.native"
local options = require "onset.options"
local priors = require "onset.events.priors"
local rng = require "onset.rng"
local setup = require "onset.events.setup"

---@class onset.events.SimulateOptions
---@field period? integer|integer[] { 48, 7 } by default
---@field cycles? number 12 by default
---@field rate? number|onset.Series the mean of a working week's profile (10), or each cell's rate
---@field shape? number of the background, which is Poisson by default
---@field event? { shape?: number, rate?: number } gamma, of the mean that an event adds or takes
---@field transitions? number[][] of the hidden chain, 2 by 2 or 3 by 3
---@field events? { first: integer, last: integer, factor: number }[] in place of the chain; {} for none
---@field seed? integer

---@class onset.events.Simulation
---@field counts onset.Array
---@field rate onset.Array by bin, outside events
---@field state onset.Array by bin: 0, 1 in a burst, or -1 in a drop
---@field events { first: integer, last: integer, size: number }[]
---@field period integer[]
---@field seed integer

local OWNER, SALT = "onset.events.simulate", 220
local SIGNS, MOST_POISSON = { 0, 1, -1 }, 2e9

-- The default event adds this many sds of a bin with the mean rate.
local EVENT_SCALE, EVENT_SHAPE = 5, 5

local position = options.integer(1, grid.MOST_BINS)
local rate = options.number_that("from 0 to 1e15", function(x) return 0 <= x and x <= 1e15 end)
local planted = options.list(
  options.nested(
    OWNER .. ": events",
    { first = position, last = position, factor = rate },
    { "first", "last", "factor" }
  )
)
local CHECKS = {
  period = setup.CHECKS.period,
  cycles = options.positive,
  rate = options.either(rate, options.list(rate)),
  shape = options.positive,
  event = options.nested(OWNER .. ": event", { shape = options.positive, rate = options.positive }),
  transitions = options.list(options.list(options.probability)),
  events = function(value)
    if type(value) == "table" and next(value) == nil then return value end
    return planted(value)
  end,
  seed = options.seed,
}

--- Busy by day and quiet by night, and in a week of seven days, quieter on the last two.
---@param period integer[]
---@param cells integer
---@param mean number
---@return onset.Array
local function usual_profile(period, cells, mean)
  local days = #period > 1 and period[#period] or 1
  local rates, length = native.filled(cells, 0), cells // days
  for cell = 0, cells - 1 do
    local is_weekend = days == 7 and cell // length >= 5
    rates[cell + 1] = (1 - 0.7 * math.cos(2 * math.pi * cell / length)) * (is_weekend and 0.6 or 1)
  end
  return rates * (mean / rates:mean())
end

---@param random onset.Rng
---@param mean number
---@return number
local function poisson(random, mean)
  if mean <= MOST_POISSON then return random:poisson(mean) end
  return (mean + 0.5 + math.sqrt(mean) * random:normal()) // 1
end

---@param rows number[][]
---@param random onset.Rng
---@param state onset.Array to fill
local function draw_states(rows, random, state)
  for _, row in ipairs(rows) do
    if #row ~= #rows or #rows < 2 or #rows > 3 or math.abs(native.array(row):sum() - 1) > 1e-6 then
      errors.raise("%s: 'transitions' must be 2 by 2 or 3 by 3, with rows that sum to 1", OWNER)
    end
  end
  local now = 1
  for bin = 1, #state do
    now = random:categorical(rows[now])
    state[bin] = SIGNS[now]
  end
end

---@param events table[]
---@param state onset.Array to fill
---@return table<integer, number> factors by bin
local function plant(events, state)
  local factors = {}
  for i, event in ipairs(events) do
    if event.first > event.last or event.last > #state then
      errors.raise("%s: event %d does not lie within the %d bins", OWNER, i, #state)
    end
    for bin = event.first, event.last do
      factors[bin], state[bin] = event.factor, event.factor < 1 and -1 or 1
    end
  end
  return factors
end

---@param made onset.events.Simulation
local function list_events(made)
  for bin = 1, #made.state do
    if made.state[bin] ~= 0 then
      if made.state[bin] ~= made.state[bin - 1] then
        table.insert(made.events, { first = bin, size = 0 })
      end
      local event = made.events[#made.events]
      event.last, event.size = bin, event.size + made.counts[bin] - made.rate[bin]
    end
  end
end

---@param given? onset.events.SimulateOptions
---@return onset.events.Simulation
return function(given)
  local chosen = options.read(OWNER, given, CHECKS)
  local rates = type(chosen.rate) == "table" and native.array(chosen.rate)
  local period, cells = chosen.period or rates and { #rates } or { 48, 7 }, 1.0
  for _, length in ipairs(period) do
    cells = cells * length
  end
  local bins = cells * (chosen.cycles or 12) // 1
  if bins < 1 or math.max(bins, cells) > grid.MOST_BINS then
    errors.raise("%s: there must be from 1 to %d bins", OWNER, grid.MOST_BINS)
  end
  if rates and #rates ~= cells then
    errors.raise("%s: 'rate' has %d values, for a period of %d bins", OWNER, #rates, cells)
  end
  rates = rates or usual_profile(period, math.floor(cells), chosen.rate or 10)
  local seed, shape, mean = chosen.seed or native.fresh_seed(), chosen.shape, rates:mean()
  local made = {
    counts = native.filled(bins, 0),
    rate = rates[array.sequence(bins, 0) % cells + 1],
    state = native.filled(bins, 0),
    events = {},
    period = period,
    seed = seed,
  }
  local random, factors = rng.at(seed, SALT, 0, 0), nil
  if chosen.events then
    factors = plant(chosen.events, made.state)
  else
    draw_states(chosen.transitions or priors.mean_transitions(3), random, made.state)
  end
  local event = chosen.event or {}
  local event_shape = event.shape or EVENT_SHAPE
  local event_rate = event.rate
    or event_shape
      / (EVENT_SCALE * math.sqrt(math.max(mean + mean * mean / (shape or math.huge), 1)))
  for bin = 1, #made.counts do
    local level = made.rate[bin] * (factors and factors[bin] or 1)
    local count = poisson(random, shape and level * random:gamma(shape, shape) or level)
    if not factors and made.state[bin] ~= 0 then
      count = count + made.state[bin] * poisson(random, random:gamma(event_shape, event_rate))
    end
    made.counts[bin] = math.max(count, 0)
  end
  list_events(made)
  return made
end
