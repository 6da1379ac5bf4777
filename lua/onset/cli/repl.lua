-- The prompt. Input that is not a terminal is read in the same way, without prompts.
local native = require "onset.native"
local report = require "onset.cli.report"

local MOST_ENTRIES, DEEPEST = 20, 2

---@param value any
---@param depth integer
---@return string
local function pretty(value, depth)
  if value ~= value then return "NaN" end
  if type(value) == "string" and depth > 0 then return ("%q"):format(value) end
  local class = debug.getmetatable(value)
  if type(value) ~= "table" or (class and class.__tostring) then
    local text = tostring(value)
    return depth > 0 and text:gsub("\n.*", " ...") or text
  end
  if depth > DEEPEST then return "{...}" end
  local parts, named = {}, {}
  for i = 1, math.min(rawlen(value), MOST_ENTRIES + 1) do
    parts[i] = pretty(rawget(value, i), depth + 1)
  end
  for key in pairs(value) do
    if math.type(key) ~= "integer" or key < 1 or key > rawlen(value) then
      named[#named + 1] = key
    end
  end
  table.sort(named, function(a, b) return tostring(a) < tostring(b) end)
  for i = 1, math.min(#named, MOST_ENTRIES + 1) do
    local key = named[i]
    local label = type(key) == "string" and key:match "^[%a_][%w_]*$"
      or ("[%s]"):format(pretty(key, DEEPEST + 1))
    parts[#parts + 1] = label .. " = " .. pretty(value[key], depth + 1)
  end
  if #parts == 0 then return "{}" end
  return "{ "
    .. table.concat(parts, ", ", 1, math.min(#parts, MOST_ENTRIES))
    .. (#parts > MOST_ENTRIES and ", ... }" or " }")
end

---@param ... any
local function show(...)
  local texts = table.pack(...)
  for i = 1, texts.n do
    texts[i] = pretty(texts[i], 0)
  end
  if texts.n > 0 then print(table.unpack(texts, 1, texts.n)) end
end

--- The session's locals. Any other name is a global.
local scope = setmetatable({}, { __index = _G, __newindex = _G })

--- Called at the end of an entry, to keep the locals that it declared.
local function keep_locals()
  for index = 1, math.huge do
    local name, value = debug.getlocal(2, index)
    if not name then break end
    if not name:find "^%(" then rawset(scope, name, value) end
  end
end

--- Tries the text as an expression, and then as statements.
---@param text string
---@return function? chunk, string? problem
local function compile(text)
  local function load_entry(code) return load(code, "=input", "t", scope) end
  local expression = load_entry("return " .. text)
  if expression then return expression end
  local statements, problem = load_entry(text)
  -- A constant would be folded away, and so could not be kept.
  local keeping = statements
    and load_entry(text:gsub("(local%s+[%w_]+)%s*<const>", "%1") .. "\n;(...)()")
  if keeping then
    return function() keeping(keep_locals) end
  end
  return statements, problem
end

--- Whether a statement that looks complete goes on in the rest of a paste.
---@param text string
---@param waiting string[]
---@return boolean
local function goes_on(text, waiting)
  local function is_promising(code)
    local chunk, problem = compile(code)
    return chunk ~= nil or tostring(problem):find "<eof>$" ~= nil
  end
  return #waiting > 0 and not is_promising(waiting[1]) and is_promising(text .. "\n" .. waiting[1])
end

--- Gives one line at a time, though a paste brings many at once.
---@param host onset.Host
---@return fun(prompt: string): string|false|nil next_line, string[] waiting
local function terminal_lines(host)
  local home, waiting = os.getenv "HOME", {}
  if home then host.open_history(home .. "/.onset_history") end
  print(
    ("onset %s (%s). Ctrl-C stops a computation, and Ctrl-D leaves."):format(
      native.version,
      _VERSION
    )
  )
  return function(prompt)
    if #waiting == 0 then
      local text = host.read_line(prompt)
      if not text then return text end
      for line in (text .. "\n"):gmatch "([^\n]*)\n" do
        waiting[#waiting + 1] = line
      end
    end
    return table.remove(waiting, 1)
  end,
    waiting
end

---@param host onset.Host
---@return boolean # false if input that was not typed had an error
return function(host)
  local next_line, waiting = function(_) return io.read "l" end, {}
  local is_typed, has_failed = native.is_terminal(0), false
  if is_typed then
    next_line, waiting = terminal_lines(host)
  end
  local text, unfinished
  repeat
    local line = next_line(text and "... " or "> ")
    local chunk, problem = nil, line == nil and text and unfinished or nil
    text = line and (text and text .. "\n" .. line or line) or nil
    if text then
      chunk, problem = compile(text)
    end
    if text and (problem and problem:find "<eof>$" or chunk and goes_on(text, waiting)) then
      unfinished = problem
    else
      if chunk then problem = select(2, host.protect(function() show(chunk()) end, report)) end
      text, has_failed = nil, has_failed or problem ~= nil
      io.stdout:flush()
      if problem then io.stderr:write(problem, "\n") end
      -- The rest of a paste would build on what has just failed.
      while problem and #waiting > 0 do
        table.remove(waiting)
      end
    end
  until line == nil
  return is_typed or not has_failed
end
