-- The message handler for a user's code: the error, and the user's own calls that led to it.
local errors = require "onset.errors"

local MOST_CALLS = 10

---@param problem any
---@return string
return function(problem)
  if errors.is_interrupt(problem) then return errors.INTERRUPTED end
  local lines, level = { tostring(problem) }, 2
  while #lines <= MOST_CALLS do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    local place = ("%s:%d"):format(frame.short_src, frame.currentline)
    local is_users = frame.currentline > 0 and not errors.is_internal(frame.source)
    if is_users and not lines[1]:find(place .. ":", 1, true) then
      lines[#lines + 1] = "  called from " .. place
    end
    level = level + 1
  end
  return table.concat(lines, "\n")
end
