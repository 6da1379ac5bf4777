-- Runs gnuplot. It never sees a user's file name, and users' text reaches it only through `quote`.
local errors = require "onset.errors"
local files = require "onset.files"
local options = require "onset.options"

local gnuplot = {}

local NOT_FOUND = 127

--- A string that gnuplot will show as it is. Anything it might act on, such as a backtick, is spelt
--- in octal, with four digits so that a following digit is not swallowed.
---@param text any
---@return string
function gnuplot.quote(text)
  local valid = utf8.len(tostring(text)) and tostring(text)
    or tostring(text):gsub("[\128-\255]", "?")
  local printable = valid:gsub("[\0-\31\127]", " ")
  return '"'
    .. printable:gsub(
      "[!-/:-@[-`{-~]",
      function(symbol) return ("\\%04o"):format(symbol:byte()) end
    )
    .. '"'
end

---@type table<string, fun(width: integer, height: integer): string>
local TERMINALS = {
  svg = function(width, height)
    return ('svg size %d,%d font "sans-serif,13" background "white"'):format(width, height)
  end,
  png = function(width, height) return ('pngcairo size %d,%d font "sans,11"'):format(width, height) end,
  pdf = function(width, height)
    return ('pdfcairo size %dcm,%dcm font "sans,11"'):format(width // 40, height // 40)
  end,
}

---@param path string?
---@param width integer in pixels
---@param height integer likewise
---@return string
local function terminal_for(path, width, height)
  if not path then return ("dumb size 80,%d"):format(height // 18) end
  path = options.argument("plot", "path", path, options.path)
  local terminal = TERMINALS[(path:match "%.(%w+)$" or ""):lower()]
  if not terminal then
    errors.raise("plot: the path must end in .svg, .png or .pdf, got %s", errors.show(path))
  end
  return terminal(width, height)
end

---@return { path: string }
local function temporary_file()
  return setmetatable(
    { path = os.tmpname() },
    { __close = function(file) os.remove(file.path) end }
  )
end

--- Draws to a file, or with no path in the terminal.
---@param commands string
---@param path string?
---@param width integer
---@param height integer
function gnuplot.draw(commands, path, width, height)
  local preamble = ("set encoding utf8\nset terminal %s noenhanced\n"):format(
    terminal_for(path, width, height)
  )
  -- From a file, gnuplot stops at the first error; from a pipe it would carry on.
  local script <close> = temporary_file()
  local complaints <close> = temporary_file()
  local file = assert(io.open(script.path, "w"))
  assert(file:write(preamble, commands, "\nunset output\n"))
  assert(file:close())

  local process = assert(
    io.popen(
      ("gnuplot --default-settings %s 2> %s < /dev/null"):format(script.path, complaints.path)
    )
  )
  local picture = process:read "a"
  local succeeded, _, status = process:close()
  if status == NOT_FOUND then
    errors.raise "plot: gnuplot is not installed (on Debian, install gnuplot-nox)"
  end
  if not succeeded then
    errors.raise(
      "plot: gnuplot failed: %s",
      (files.read(complaints.path) or ""):match "([^\n]*)%s*$"
    )
  end
  if path then return files.write(path, picture) end
  io.write((picture:gsub("\f", "")))
end

return gnuplot
