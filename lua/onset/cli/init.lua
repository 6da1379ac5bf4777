-- The onset program: its command line, and running a script.
local errors = require "onset.errors"
local native = require "onset.native"
local report = require "onset.cli.report"

---@class onset.Host
---@field protect fun(action: function, handler: function, ...: any): boolean, ...
---@field read_line fun(prompt: string): string|false|nil
---@field open_history fun(path: string)

local DONE, FAILED, BAD_USAGE, INTERRUPTED = 0, 1, 2, 130

local USAGE = [[
Usage: onset [OPTION...]                       start the REPL
       onset [OPTION...] SCRIPT.lua [ARG...]   run a script, or standard input for -
       onset [OPTION...] -e CODE               run a line
       onset COMMAND FILE [OPTION...]          analyse a CSV file; try onset COMMAND --help

Commands:
  events        unusual periods in periodic counts
  switchpoint   the posterior of one change
  mixture       how many normal components
  vlmc          the memory of a symbol sequence

Options:
  --threads N   use N threads (default: one for each core)
  --version     show the version and the instruction set in use
  -h, --help    show this text
]]

---@param message string
---@return integer
local function bad_usage(message)
  io.stderr:write("onset: ", message, "\n\n", USAGE)
  return BAD_USAGE
end

---@param host onset.Host
---@param chunk function?
---@param load_error string?
---@param ... string
---@return integer status
local function execute(host, chunk, load_error, ...)
  local ok, problem = false, load_error
  if chunk then
    ok, problem = host.protect(chunk, report, ...)
  end
  if ok then return DONE end
  io.stdout:flush()
  io.stderr:write("onset: ", problem, "\n")
  return errors.is_interrupt(problem) and INTERRUPTED or FAILED
end

---@param host onset.Host
---@param words string[] from 0
---@param first integer where the script's name is
---@return integer status
local function run_script(host, words, first)
  local path = words[first]
  if path ~= "-" then
    local file <close>, message = io.open(path)
    if not file then return bad_usage("cannot open " .. message) end
  end
  -- A script finds the modules beside it, from wherever it is run.
  local folder = path:match "^([^;?]*/)[^/]*$"
  if folder then package.path = ("%s;%s?.lua;%s?/init.lua"):format(package.path, folder, folder) end
  local chunk, load_error = loadfile(path ~= "-" and path or nil, "t")
  return execute(host, chunk, load_error, table.unpack(words, first + 1))
end

---@param host onset.Host
---@param words string[] from 0
---@param first integer where the command's name is
---@return integer status
local function run_command(host, words, first)
  local status
  local outcome = execute(
    host,
    function()
      status =
        require "onset.cli.command"(words[first], table.move(words, first + 1, #words, 1, {}))
    end
  )
  return status or outcome
end

---@param host onset.Host
---@param words string[] the command line, from 0
---@return integer status
return function(host, words)
  local at, lines = 1, {}
  while words[at] and words[at]:find "^%-." do
    local word, value = words[at]:match "^(%-%-[^=]+)=(.*)"
    word, at = word or words[at], at + 1
    if not value and (word == "-e" or word == "--threads") then
      value, at = words[at], at + 1
      if not value then return bad_usage(word .. " needs a value") end
    end
    if word == "--" then break end
    if word == "-e" then
      lines[#lines + 1] = value
    elseif word == "--threads" then
      if not errors.try(require("onset").threads, tonumber(value) or value) then
        return bad_usage "--threads needs a whole number from 1 to 4096"
      end
    elseif word == "--version" then
      print(("onset %s (%s, %s)"):format(native.version, _VERSION, native.instruction_set()))
      return DONE
    elseif word == "-h" or word == "--help" then
      io.write(USAGE)
      return DONE
    else
      return bad_usage("unknown option " .. word)
    end
  end

  local script = words[at] and at or 0
  _G.arg = table.move(words, 0, #words, -script, {})
  if #lines > 0 or script == 0 then _G.onset = require "onset" end
  for _, line in ipairs(lines) do
    local status = execute(host, load(line, "=(command line)", "t"))
    if status ~= DONE then return status end
  end
  if script > 0 and package.preload["onset.cli.commands." .. words[script]] then
    return run_command(host, words, script)
  end
  if script > 0 then return run_script(host, words, script) end
  return (#lines > 0 or require "onset.cli.repl"(host)) and DONE or FAILED
end
