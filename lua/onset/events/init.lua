-- onset.events: unusual periods in periodic counts. The model is in src/events/model.h.
local Progress = require "onset.progress"
local calibrate = require "onset.events.calibrate"
local result = require "onset.events.result"
local setup = require "onset.events.setup"

local SALT = 200

---@class onset.EventsModule
---@overload fun(counts: onset.Series|string[]|nil, given?: onset.EventsOptions): onset.Events
local events = {
  compare = require "onset.events.compare",
  simulate = require "onset.events.simulate",
}

---@param series onset.Series|string[]|nil counts; or with `bin` and no `time`, the times of a log
---@param given? onset.EventsOptions
---@return onset.Events
function events.find(series, given)
  local chosen = setup.read_options(given, "overdispersed")
  local data = setup.read_data(series, chosen)
  local plan = setup.plan(data.bins, chosen)
  local run, model = setup.sampler(data.bins, chosen)
  local noise = not model.is_classic and calibrate(run, model, data.bins, chosen) or nil
  local bar <close> = Progress.new "events"
  local found = run(model, plan, SALT, function(done) bar:show(done) end)
  return result.new(found, data, chosen, { plan = plan, model = model, noise = noise })
end

return setmetatable(events --[[@as table]], {
  __call = function(_, series, given) return events.find(series, given) end,
})
