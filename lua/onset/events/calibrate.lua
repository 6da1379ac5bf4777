-- Settles the overdispersed model by a few short runs: what is normal, how noisy it is, and so how
-- large an event must be.
--
-- Extra variance may be noise, or many small events. Events last from bin to bin and noise does not,
-- so the residuals of the normal bins decide:
--   white       the model fits, the shape is free, and events are expected no more often than seen;
--   clustered   small events hide in the noise, so the shape gets a floor that brings them out;
--   drifting    the level wanders, and a free shape would cut that into events, so it is held at
--               the shape of all the residuals together.
local array = require "onset.array"
local errors = require "onset.errors"
local native = require "onset.native"
local pooling = require "onset.events.pooling"
local priors = require "onset.events.priors"

---@alias onset.events.Noise "white"|"clustered"|"drifting"

-- What an event adds to a bin, in sds of the background.
local EVENT_SCALE = 2.5
local LEAST_SHAPE, MOST_SHAPE = 0.01, 1e6

-- A long series says more in each sweep.
local PILOT_VISITS, FEWEST_SWEEPS, MOST_SWEEPS, PILOT_SALT = 3e5, 8, 40, 210

-- At the floor, a count of the mean size has a variance of mean + mean^3 / this.
local FLOOR = 200

-- Clustering is a correlation between two bins and the next two, with a z score to back it. Drift
-- is a correlation between neighbours.
local CLUSTERED, SIGNIFICANT, DRIFTING, MOST_JUDGED = 0.03, 3, 0.5, 5e5

-- Counts with this little of the model's variance leave only the error of the rates as residuals.
local STEADY = 0.15

-- The upper quartile of chi-squared with one degree of freedom, and how many bins estimate it.
local QUARTILE, MOST_SAMPLED = 1.323, 1e5

--- The shape at which a quarter of all squared residuals are above their upper quartile.
---@param bins onset.events.Grid
---@param rates onset.Array
---@return number
local function robust_shape(bins, rates)
  local count = math.min(#bins.counts, MOST_SAMPLED)
  local sample = array.sequence(count, 0, #bins.counts / count)
  local rate = rates[bins.cells[sample + 1] + 1]
  local residuals = bins.counts[sample + 1] - rate
  local inverses = ((residuals * residuals / QUARTILE - rate) / (rate * rate)):sorted()
  return 1 / math.max(inverses[(3 * #inverses + 3) // 4] or 0, 1 / MOST_SHAPE)
end

---@param found table a run's result
---@return onset.Array # by bin, the probability of no event; squared first, as rounding may pass 0
local function normal_share(found)
  local share = 1 - found.bursts - found.drops
  return (share * share) ^ 0.5
end

--- Judges the residuals of the normal bins, in the latest stretch of a long series.
---@param bins onset.events.Grid
---@param found table a run's result
---@return onset.events.Noise
local function kind_of_noise(bins, found)
  local count, rates = math.min(#bins.counts, MOST_JUDGED), found.rates
  local first = #bins.counts - count + 1
  local cells = bins.cells:slice(first)
  local residuals = (bins.counts:slice(first) - rates[cells + 1])
    * ((rates + rates * rates / found.shape) ^ -0.5)[cells + 1]
    * normal_share(found):slice(first)
  if count < 8 or (residuals * residuals):mean() < STEADY then return "white" end
  residuals = residuals - residuals:mean()
  local earlier, later = residuals:slice(1, count - 1), residuals:slice(2)
  local twos = earlier + later
  local products = twos:slice(1, count - 3) * twos:slice(3)
  -- As the twos overlap, the sum has 1.5 times the variance of independent products.
  local z = products:sum() / math.sqrt(1.5 * (products * products):sum())
  local persists = z > SIGNIFICANT and products:mean() / (twos * twos):mean() > CLUSTERED
  if not persists then return "white" end
  return (earlier * later):mean() / (residuals * residuals):mean() > DRIFTING and "drifting"
    or "clustered"
end

--- Lowers the prior's rate of starts to twice that of the events that are beyond doubt.
---@param model table
---@param bins onset.events.Grid
---@param found table
local function expect_fewer_events(model, bins, found)
  local clear, row = { burst = 1, drop = 1 }, model.transitions
  for _, event in ipairs(found.events) do
    if event.evidence > math.log(#bins.counts) then clear[event.kind] = clear[event.kind] + 1 end
  end
  local total = row:slice(1, model.states):sum()
  for state, kind in pairs { [2] = "burst", [3] = model.states == 3 and "drop" or nil } do
    row[state] = math.min(row[state], 2 * clear[kind] / #bins.counts * total)
  end
end

--- Completes the model, and names the kind of noise.
---@param run onset.events.Run
---@param model table
---@param bins onset.events.Grid
---@param chosen onset.EventsOptions
---@return onset.events.Noise
return function(run, model, bins, chosen)
  local prior = chosen.prior or {}
  local limits, salt = prior.shape or {}, PILOT_SALT
  model.least_shape, model.most_shape = limits.lower or LEAST_SHAPE, limits.upper or MOST_SHAPE
  if model.least_shape > model.most_shape then
    errors.raise "onset.events: prior.shape has its 'lower' above its 'upper'"
  end
  model.means = native.filled(bins.cell_count, model.mean)
  local has_like_days = priors.is_flat(chosen)
    and #bins.period > 1
    and bins.period[#bins.period] > 1
  if has_like_days then pooling.break_ties(bins, model.rates) end
  local function aim(rates, shape)
    model.rates, model.shape = rates, math.min(math.max(shape, model.least_shape), model.most_shape)
    local variances = rates + rates * rates / model.shape
    model.event_sizes = (prior.event_scale or EVENT_SCALE)
      * ((variances + variances:mean()) / 2) ^ 0.5
  end
  local sweeps = math.min(math.max(PILOT_VISITS // #bins.counts, FEWEST_SWEEPS), MOST_SWEEPS)
  local function refine()
    salt = salt + 1
    local found = run(model, { chains = 1, warmup = sweeps, draws = 2 * sweeps }, salt)
    if has_like_days then
      model.means, model.weights =
        pooling.priors(bins, normal_share(found), found.shape, model.mean)
    end
    aim(found.rates, found.shape)
    return found
  end

  local overall_shape = robust_shape(bins, model.rates)
  aim(model.rates, overall_shape)
  refine()
  local found = refine()
  local noise = kind_of_noise(bins, found)
  if noise == "white" then
    if not prior.transitions then expect_fewer_events(model, bins, found) end
    refine()
    return noise
  end
  model.least_shape = limits.lower
    or math.min(math.max(FLOOR / model.mean, LEAST_SHAPE), model.most_shape)
  if noise == "drifting" and not limits.upper and found.shape > overall_shape then
    model.least_shape = math.max(overall_shape, model.least_shape)
    model.most_shape = model.least_shape
  end
  aim(model.rates, model.shape)
  refine()
  refine()
  return noise
end
