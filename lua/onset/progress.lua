-- A progress bar on standard error, shown only at a terminal and only for work that takes a while.
local native = require "onset.native"

local PATIENCE, WIDTH = 0.3, 30

---@class onset.Progress
---@field private label string
---@field private started number
---@field private next_draw number
---@field private drawn? boolean
local Progress = {}
Progress.__index = Progress

--- Keep the result in a to-be-closed variable, which clears the bar.
---@param label string
---@param wanted? boolean true by default
---@return onset.Progress
function Progress.new(label, wanted)
  local now = native.seconds()
  local first_draw = wanted ~= false and native.is_terminal(2) and now + PATIENCE or math.huge
  return setmetatable({ label = label, started = now, next_draw = first_draw }, Progress)
end

---@param done number from 0 to 1
function Progress:show(done)
  local now = native.seconds()
  if now < self.next_draw then return end
  self.next_draw, self.drawn = now + 0.05, true
  local filled = math.floor(done * WIDTH)
  local left = done > 0 and ("%.0f s left"):format((now - self.started) * (1 - done) / done) or ""
  io.stderr:write(
    ("\r%s [%s%s] %3.0f%% %s\27[K"):format(
      self.label,
      ("#"):rep(filled),
      (" "):rep(WIDTH - filled),
      100 * done,
      left
    )
  )
end

function Progress:__close()
  if self.drawn then io.stderr:write "\r\27[K" end
end

return Progress
