local assert = require "luassert"
local onset = require "onset"

local helpers = {}

--- Stands, among the texts given to `fails`, for a line of the action itself.
helpers.HERE = {}

--- Busted replaces `assert` with a table, which no model would use.
helpers.builtin_assert = _G.assert

--- Asserts that an action raises an error holding each of the plain texts, and returns it.
function helpers.fails(action, ...)
  local ok, message = pcall(action)
  assert(not ok, "expected an error")
  for _, text in ipairs { ... } do
    if text == helpers.HERE then
      local info = debug.getinfo(action, "S")
      local source, line = message:match "^(.-):(%d+): "
      assert(
        source == info.short_src
          and info.linedefined <= tonumber(line)
          and tonumber(line) <= info.lastlinedefined,
        message
      )
    else
      assert(message:find(text, 1, true), ("expected %q in %q"):format(text, message))
    end
  end
  return message
end

--- "file:line:" for a line some way from the caller's.
function helpers.line(offset)
  local caller = debug.getinfo(2, "Sl")
  return ("%s:%d:"):format(caller.short_src, caller.currentline + (offset or 0))
end

function helpers.close(expected, actual, tolerance, what)
  assert(
    expected == actual or math.abs(expected - actual) <= tolerance,
    ("%s: expected %.15g within %g, got %.15g"):format(what or "value", expected, tolerance, actual)
  )
end

--- Asserts that the mean of f over independent draws is within four standard errors.
function helpers.mean_is(expected, draws, f, what)
  local values = {}
  for i, x in ipairs(draws) do
    values[i] = f(x)
  end
  values = onset.array(values)
  helpers.close(expected, values:mean(), 4 * values:sd() / math.sqrt(#values), what)
end

--- Asserts a probability, within four standard errors.
function helpers.share_is(expected, draws, test, what)
  local count = 0
  for _, x in ipairs(draws) do
    count = count + (test(x) and 1 or 0)
  end
  helpers.close(expected, count / #draws, 4 * math.sqrt(expected * (1 - expected) / #draws), what)
end

--- The same function in a form that the compiler refuses.
function helpers.uncompilable(f)
  return function(...)
    os.time()
    return f(...)
  end
end

--- Runs a test on a compiled function and on a callback.
function helpers.both_ways(test)
  test(function(f) return f end, "compiled")
  test(helpers.uncompilable, "callback")
end

--- Simpson's rule.
function helpers.integral(f, from, to, steps)
  steps = steps or 4000
  local width, sum = (to - from) / steps, f(from) + f(to)
  for i = 1, steps - 1 do
    sum = sum + f(from + i * width) * (i % 2 == 1 and 4 or 2)
  end
  return sum * width / 3
end

--- Every list of `size` values from the two given.
function helpers.corners(size, low, high)
  local states = {}
  for code = 0, (1 << size) - 1 do
    local x = {}
    for i = 1, size do
      x[i] = code >> (i - 1) & 1 == 1 and high or low
    end
    states[code + 1] = x
  end
  return states
end

--- A folder for a to-be-closed variable, which removes it.
function helpers.folder()
  local process <close> = io.popen "mktemp -d"
  local path = process:read "l"
  return setmetatable({ path = path }, { __close = function() os.execute("rm -r " .. path) end })
end

function helpers.write(path, text)
  local file <close> = assert(io.open(path, "wb"))
  file:write(text)
  return path
end

function helpers.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

--- The output and the exit status of a shell command, in which ONSET stands for the program.
function helpers.shell(command)
  local program = arg[-1]:find "^/" and arg[-1] or os.getenv "PWD" .. "/" .. arg[-1]
  local process = io.popen("exec 2>&1; " .. command:gsub("ONSET%f[^%w_]", "'" .. program .. "'"))
  local output = process:read "a"
  return output, select(3, process:close())
end

function helpers.with_threads(count, action)
  local earlier = onset.threads()
  onset.threads(count)
  local result = action()
  onset.threads(earlier)
  return result
end

return helpers
