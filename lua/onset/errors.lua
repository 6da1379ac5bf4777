-- Errors that point at the user's line and not at onset's insides.
local errors = {}

--- The error that Ctrl-C raises.
errors.INTERRUPTED = "interrupted!"

---@param source string a chunk's name
---@return boolean
function errors.is_internal(source) return source:sub(1, 7) == "@onset/" end

---@return string # "file:line: " for the nearest caller outside onset, or ""
local function user_line()
  for level = 2, 200 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if frame.currentline > 0 and not errors.is_internal(frame.source) then
      return ("%s:%d: "):format(frame.short_src, frame.currentline)
    end
  end
  return ""
end

---@param format string
---@param ... any
---@return any # never; this lets `return errors.raise(...)` end any function
function errors.raise(format, ...) error(user_line() .. format:format(...), 0) end

--- A message without the position that errors.raise would give it again.
---@param message string
---@return string
function errors.unplaced(message)
  local place = user_line()
  return message:sub(1, #place) == place and message:sub(#place + 1) or message
end

--- Raises a complaint about a function, at the line that defines it.
---@param culprit function
---@param format string
---@param ... any
function errors.blame(culprit, format, ...)
  local info = debug.getinfo(culprit, "S")
  local is_users = info.what == "Lua" and not errors.is_internal(info.source)
  error(
    (is_users and ("%s:%d: "):format(info.short_src, info.linedefined) or "") .. format:format(...),
    0
  )
end

--- A value as a message shows it.
---@param value any
---@return string
function errors.show(value)
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) == "number" then return value ~= value and "NaN" or ("%.10g"):format(value) end
  if type(value) == "function" then return "a function" end
  if type(value) ~= "table" or getmetatable(value) then return (tostring(value):match "[^\n]*") end
  if #value == 0 then return next(value) == nil and "{}" or "a table" end
  local parts = {}
  for i = 1, math.min(#value, 8) do
    parts[i] = type(value[i]) == "table" and "{...}" or errors.show(value[i])
  end
  return "{" .. table.concat(parts, ", ") .. (#value > 8 and ", ...}" or "}")
end

---@param problem any
---@return boolean
function errors.is_interrupt(problem)
  -- The stock interpreter puts a position in front.
  return type(problem) == "string" and problem:gsub("^[^\n]-:%d+: ", "", 1) == errors.INTERRUPTED
end

---@param ok boolean
---@param ... any
---@return boolean, any ...
local function pass_interrupt(ok, ...)
  if not ok and errors.is_interrupt((...)) then error((...), 0) end
  return ok, ...
end

--- Like pcall, but Ctrl-C goes through.
---@param action function
---@param ... any
---@return boolean, any ...
function errors.try(action, ...) return pass_interrupt(pcall(action, ...)) end

--- What a kernel returns, after nil, when it fails.
---@class onset.Failure
---@field reason? string
---@field error? any raised by a Lua function
---@field point? number|number[] where a function failed
---@field position? integer
---@field run? integer

--- Raises a kernel's failure.
---@param failure onset.Failure
---@param context? string what was being done
---@param noun? string what `position` counts; "observation" by default
---@return any # never
function errors.fail(failure, context, noun)
  local problem = failure.error
  if errors.is_interrupt(problem) or (problem ~= nil and type(problem) ~= "string") then
    error(problem, 0)
  end
  local parts = { context }
  if failure.position then
    local run = failure.run and ("run %d, "):format(failure.run) or ""
    parts[#parts + 1] = ("%s%s %d"):format(run, noun or "observation", failure.position)
  end
  parts[#parts + 1] = problem or failure.reason or "the result is NaN"
  local point = failure.point and (" (at %s)"):format(errors.show(failure.point)) or ""
  errors.raise("%s%s", table.concat(parts, ": "), point)
end

--- Passes on a kernel's results, or raises its failure.
---@generic T
---@param context string?
---@param result T?
---@param ... any
---@return T, any ...
function errors.check(context, result, ...)
  if result == nil then errors.fail((...), context) end
  return result, ...
end

return errors
