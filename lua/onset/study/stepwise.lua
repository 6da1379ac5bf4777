-- Runs any object with `update` and `reset`, in Lua, on the very data that the kernels would draw.
local errors = require "onset.errors"

local LONGEST_CHUNK = 4096

--- Feeds a detector until it alarms.
---@param detector { update: function }
---@param from onset.Source
---@param seed integer
---@param stream integer
---@param time integer observations so far
---@param last number the time to stop at
---@return integer? alarm
local function feed(detector, from, seed, stream, time, last)
  local drawn, chunk = 0, 16
  while time + drawn < last do
    local rows, failure =
      from.sampler:draw(math.floor(math.min(chunk, last - time - drawn)), seed, 0, stream, drawn)
    if not rows then
      failure.run, failure.position = stream // 2 + 1, time + failure.position
      return errors.fail(failure)
    end
    local position = time + drawn
    local ok, alarmed = pcall(function()
      for _, x in ipairs(rows:totable()) do
        position = position + 1
        if detector:update(x) then return true end
      end
    end)
    if not ok then errors.fail { error = alarmed, run = stream // 2 + 1, position = position } end
    if alarmed then return position end
    drawn, chunk = drawn + chunk, math.min(2 * chunk, LONGEST_CHUNK)
  end
end

---@param before onset.Source
---@param after onset.Source
---@param chosen { detector: { update: function, reset: function }, seed: integer, max_steps: integer }
---@return onset.Runner
return function(before, after, chosen)
  local detector, seed, max_steps = chosen.detector, chosen.seed, chosen.max_steps
  return function(changes, show)
    local tally =
      { false_alarms = 0, censored = 0, time = 0, time_squared = 0, delay = 0, delay_squared = 0 }
    local alarms = {}
    for run, change in ipairs(changes) do
      show((run - 1) / #changes)
      detector:reset()
      local quiet = math.floor(math.min(change, max_steps))
      local alarm = feed(detector, before, seed, 2 * run - 2, 0, quiet)
        or feed(detector, after, seed, 2 * run - 1, quiet, max_steps)
      local time = 0.0 + (alarm or max_steps)
      local delay = math.max(time - change, 0)
      alarms[run] = { alarm }
      tally.false_alarms = tally.false_alarms + (alarm and alarm <= change and 1 or 0)
      tally.censored = tally.censored + (alarm and 0 or 1)
      tally.time, tally.time_squared = tally.time + time, tally.time_squared + time * time
      tally.delay, tally.delay_squared = tally.delay + delay, tally.delay_squared + delay * delay
    end
    return { tally }, function() return alarms end
  end
end
