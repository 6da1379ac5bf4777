-- detector:run, and its result.
local format = require "onset.format"

--- What a run keeps for its plot: a whole series, or the latest part of a stream.
---@class onset.History
---@field rows onset.Series
---@field statistics? number[] of a stream
---@field first integer the position of rows[1]

---@class onset.Run
---@field alarm? integer the observation that raised it
---@field change? integer the likeliest first observation of the new regime, at the alarm
---@field time integer observations taken
---@field statistic number after the last of them
---@field low_ess_rate number the share of steps at which a low ESS brought a move
---@field acceptance_rate number of the moves' proposals, or NaN if there were none
---@field posterior? onset.ChangePosterior at the alarm, for unknown parameters
---@field private inner onset.DetectorInner
---@field private history onset.History
local Run = {}
Run.__index = Run

local KEPT = 10000

--- Draws the data with the statistic under them, or the posterior.
---@param path? string
---@param given? onset.RunPlotOptions
function Run:plot(path, given)
  require("onset.plot.run").history(self.inner, self.history, self, path, given)
end

---@return string
function Run:__tostring()
  local has_particles = self.inner.particles
  return format.record(self.alarm and "alarm" or "no alarm", {
    { "alarm", self.alarm },
    { "change", self.change },
    { "time", not self.alarm and self.time },
    { "statistic", self.statistic },
    { "threshold", self.inner.threshold },
    { "low ESS", has_particles and self.low_ess_rate },
    { "acceptance", has_particles and self.acceptance_rate },
  }) .. (self.posterior and "\n" .. tostring(self.posterior) or "")
end

---@param detector onset.Detector
---@param source fun(t: integer): onset.Point?
---@param max_steps integer
---@return onset.History
local function follow(detector, source, max_steps)
  local core, update, width = detector.inner.core, detector.update, detector.inner.width
  local earlier, particles = table.pack(core:state()), detector.inner.particles and core:export()
  local chains = detector.inner.chains
  local past = chains and chains:past() or {}
  local _ <close> = setmetatable({}, {
    __close = function(_, problem)
      if problem == nil then return end
      if particles then core:import(particles) end
      if chains then chains:set_past(past) end
      core:set_state(table.unpack(earlier))
    end,
  })
  detector.inner:reset()
  local rows, statistics, first, count = {}, {}, 1, 0
  for t = 1, max_steps do
    local x = source(t)
    if x == nil then break end
    local is_alarmed = update(detector, x)
    if chains then x = chains.chances end
    if count == 2 * KEPT then
      rows, statistics =
        table.move(rows, KEPT + 1, count, 1, {}), table.move(statistics, KEPT + 1, count, 1, {})
      first, count = first + KEPT, KEPT
    end
    count = count + 1
    rows[count], statistics[count] =
      type(x) == "number" and x or table.move(x --[[@as table]], 1, width, 1, {}), core:statistic()
    if is_alarmed then break end
  end
  return { rows = rows, statistics = statistics, first = first }
end

---@param detector onset.Detector
---@param source onset.Series|fun(t: integer): onset.Point?
---@param max_steps integer
---@return onset.Run
return function(detector, source, max_steps)
  local inner = detector.inner
  local history
  if type(source) == "function" then
    history = follow(detector, source, max_steps)
  else
    history = { rows = select(2, inner:scan(source, true, max_steps)), first = 1 }
  end
  local time, change, is_alarmed = inner.core:state()
  local posterior = is_alarmed and inner:posterior() or nil
  local low_ess_rate, acceptance_rate = inner.core:rates()
  return setmetatable({
    alarm = is_alarmed and time or nil,
    change = posterior and posterior.change or is_alarmed and math.max(change, 1) or nil,
    time = time,
    statistic = detector.statistic,
    low_ess_rate = low_ess_rate,
    acceptance_rate = acceptance_rate,
    posterior = posterior,
    inner = inner,
    history = history,
  }, Run)
end
