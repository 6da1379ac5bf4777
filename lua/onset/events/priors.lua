-- The priors of onset.events, with their defaults, and how days share their effects.
local calendar = require "onset.calendar"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

local priors = {}

---@alias onset.events.Sharing "common"|"weekend"|"separate"

---@class onset.events.Prior
---@field base? { shape?: number, rate?: number } classic: gamma, of the mean count in a bin
---@field event? { shape?: number, rate?: number } classic: gamma, of the mean that an event adds
---@field concentration? number|number[] for each part of each cycle, innermost first
---@field transitions? number[][] Dirichlet pseudo-counts, from and to normal, burst and drop
---@field shape? { lower?: number, upper?: number } overdispersed: limits of the background's shape
---@field event_scale? number overdispersed: what an event adds to a bin, in sds of the background

priors.SHARINGS = { "common", "weekend", "separate" }

local weight = options.number_that(
  "from 1e-6 to 1e12",
  function(x) return 1e-6 <= x and x <= 1e12 end
)
local shape = options.number_that("from 0.01 to 1e6", function(x) return 0.01 <= x and x <= 1e6 end)
local size = options.number_that(
  "from 0.001 to 1000",
  function(x) return 1e-3 <= x and x <= 1e3 end
)

priors.check = options.nested("onset.events: prior", {
  base = options.nested("onset.events: prior.base", { shape = weight, rate = weight }),
  event = options.nested("onset.events: prior.event", { shape = size, rate = weight }),
  concentration = options.either(weight, options.list(weight)),
  transitions = options.list(options.list(weight)),
  shape = options.nested("onset.events: prior.shape", { lower = shape, upper = shape }),
  event_scale = size,
})

local OWNERS =
  { base = "classic", event = "classic", shape = "overdispersed", event_scale = "overdispersed" }

-- For half an hour. Some events end by turning into the other kind.
local BURST_STARTS, DROP_STARTS, EVENT_GOES_ON, EVENT_TURNS = 0.01, 0.0025, 0.75, 0.02
local HALF_HOUR = 1800

-- Longer bins are treated as if they were this many half hours, or every event would last one bin.
local WIDEST = 4

---@param prior onset.events.Prior
---@param model string
function priors.require_model(prior, model)
  for _, name in ipairs(options.sorted_keys(prior)) do
    if (OWNERS[name] or model) ~= model then
      errors.raise('onset.events: prior.%s belongs to model = "%s"', name, OWNERS[name])
    end
  end
end

--- The usual transition matrix.
---@param states integer
---@param width? number of a bin, in seconds
---@return number[][]
function priors.mean_transitions(states, width)
  local span = math.min((width or HALF_HOUR) / HALF_HOUR, WIDEST)
  local bursts, drops, stays = BURST_STARTS * span, DROP_STARTS * span, EVENT_GOES_ON ^ span
  if states == 2 then return { { 1 - bursts, bursts }, { 1 - stays, stays } } end
  local turns = EVENT_TURNS * (1 - stays)
  local ends = 1 - stays - turns
  return { { 1 - bursts - drops, bursts, drops }, { ends, stays, turns }, { ends, turns, stays } }
end

--- The default outweighs the data, or the chain would learn to call ordinary variation an event.
---@param prior onset.events.Prior
---@param states integer
---@param bins onset.events.Grid
---@return onset.Array # pseudo-counts, row after row
function priors.transitions(prior, states, bins)
  local rows = prior.transitions
  if not rows then
    return native.array(priors.mean_transitions(states, bins.width)):flat() * (2 * #bins.counts)
  end
  for _, row in ipairs(rows) do
    if #rows ~= states or #row ~= states then
      errors.raise(
        "onset.events: prior.transitions must be %d by %d, as 'drops' is %s",
        states,
        states,
        states == 3
      )
    end
  end
  return native.array(rows):flat()
end

---@param sharing? onset.events.Sharing
---@param days integer
---@param first_day? integer from 1 for Monday; nil if these are not the days of a week
---@return onset.Array
local function groups_of(sharing, days, first_day)
  if sharing == "weekend" and not first_day then
    errors.raise 'onset.events: sharing by "weekend" needs a period whose last cycle is the 7 days'
  end
  local groups = native.filled(days, 0)
  for day = 1, sharing == "common" and 0 or days do
    groups[day] = sharing ~= "weekend" and day - 1 or (first_day + day - 2) % 7 // 5
  end
  return groups
end

--- The day of the week that the period starts on, from 1 for Monday, if it is a week.
---@param bins onset.events.Grid
---@param named? string
---@return integer?
function priors.first_day(bins, named)
  if bins.period[#bins.period] ~= 7 then return nil end
  if bins.is_dated then return (bins.width or 0) * bins.cell_count == 7 * 86400 and 1 or nil end
  for day, name in ipairs(calendar.DAY_NAMES) do
    if name:lower() == (named or "monday") then return day end
  end
end

--- Whether each cell has a rate of its own, with no tree over it.
---@param chosen onset.EventsOptions
---@return boolean
function priors.is_flat(chosen)
  local share = chosen.share or {}
  return chosen.model == "overdispersed"
    and (share.days or "separate") == "separate"
    and (share.profiles or "separate") == "separate"
    and not chosen.prior.concentration
end

--- The tree of src/events/tree.h.
---@param bins onset.events.Grid
---@param chosen onset.EventsOptions
---@return table
function priors.tree(bins, chosen)
  local period, share, given = bins.period, chosen.share or {}, chosen.prior.concentration
  if type(given) == "table" and #given ~= #period then
    errors.raise("onset.events: prior.concentration needs a value for each of %d cycles", #period)
  end
  if priors.is_flat(chosen) then
    period, given = { bins.cell_count }, 1
  end
  local parts, concentrations = {}, {}
  for k = #period, 1, -1 do
    parts[#parts + 1] = period[k]
    concentrations[#parts] = type(given) == "table" and given[k] or given or k == #period and 5 or 1
  end
  local first_day = priors.first_day(bins, chosen.first_day)
  return {
    parts = native.array(parts),
    concentrations = native.array(concentrations),
    day_groups = groups_of(share.days, parts[1], first_day),
    profile_groups = groups_of(share.profiles, parts[1], first_day),
  }
end

return priors
