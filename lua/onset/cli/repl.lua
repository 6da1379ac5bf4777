-- The prompt. Input that is not a terminal is read in the same way, without prompts.
local native = require "onset.native"
local report = require "onset.cli.report"

local MOST_ENTRIES, DEEPEST = 20, 2

---@param value any
---@param depth integer
---@return string
local function pretty(value, depth)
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

--- Tries the text as an expression, and then as statements. A leading `local` is dropped, so that
--- code pasted from a script leaves its variables for the next line.
---@param text string
---@return function? chunk, string? problem
local function compile(text)
  local global = text:match "^%s*local%s+(.*)"
  local chunk = load("return " .. text, "=input", "t") or global and load(global, "=input", "t")
  if chunk then return chunk end
  return load(text, "=input", "t")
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
return function(host)
  local next_line, waiting = function(_) return io.read "l" end, {}
  if native.is_terminal(0) then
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
    if chunk then problem = select(2, host.protect(function() show(chunk()) end, report)) end
    if text and not chunk and problem:find "<eof>$" then
      unfinished = problem
    else
      text = nil
      io.stdout:flush()
      if problem then io.stderr:write(problem, "\n") end
      -- The rest of a paste would build on what has just failed.
      while problem and #waiting > 0 do
        table.remove(waiting)
      end
    end
  until line == nil
end
