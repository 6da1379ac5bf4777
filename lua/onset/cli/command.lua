-- What the file commands share: their flags, the loop over columns, and a table, JSON or a plot as output.
local argparse = require "onset.vendor.argparse"
local converter = require "onset.cli.converter"
local errors = require "onset.errors"
local json = require "onset.json"
local options = require "onset.options"
local read_table = require "onset.cli.table"

--- One of the modules in cli/commands.
---@class onset.Command
---@field description string
---@field example string the arguments of a typical call
---@field add_flags fun(parser: table, number: function) adds its own, by argparse; `number` converts one
---@field analyse fun(column: any, flags: table, file: onset.DataFile): any gives a result that prints and plots
---@field fields fun(result: any): { [1]: string, [2]: any }[] of its JSON
---@field takes_text? boolean a column of words can be analysed
---@field read? fun(flags: table): onset.DataFile in place of the usual reading

local DONE, FAILED, BAD_USAGE = 0, 1, 2

---@param text string
---@return number?, string?
local function number(text)
  local value = tonumber(text)
  return value, not value and ("'%s' is not a number"):format(text) or nil
end

---@param path string
---@return string?, string?
local function picture_path(path)
  local extension = path:lower():match "%.(%a+)$"
  if path == "-" or extension == "svg" or extension == "png" or extension == "pdf" then
    return path
  end
  return nil, "the plot's path must end in .svg, .png or .pdf"
end

---@param name string
---@param command onset.Command
---@return table
local function parser_for(name, command)
  local parser = argparse(
    "onset " .. name,
    command.description,
    ("Example: onset %s %s"):format(name, command.example)
  )
  parser:usage(("Usage: onset %s FILE [OPTION...]"):format(name)):help_max_width(100)
  parser:argument("file", "A CSV file with a header, or - for standard input.")
  command.add_flags(parser, number)
  parser
    :option("--column", "Analyse this column. May be repeated; by default, every numeric one.")
    :argname("NAME")
    :count "*"
  parser:option("--exclude", "Leave this column out. May be repeated."):argname("NAME"):count "*"
  parser:option("--time", "The time column, if it is not found by itself."):argname "NAME"
  parser
    :option("--dates", "The order in 01/02/2024, if no row settles it.")
    :choices { "dmy", "mdy" }
  parser:flag("--json", "Print one JSON object for each column.")
  parser
    :option("--plot", "Draw to an SVG, PNG or PDF file, or in the terminal for -.")
    :argname("PATH")
    :convert(picture_path)
  parser:option("--seed", "For random numbers.", "1"):argname("N"):convert(converter(options.seed))
  parser
    :option("--threads", "By default, one for each core.")
    :argname("N")
    :convert(converter(options.integer(1, 4096)))
  parser:option("--missing", "A cell that marks a gap. May be repeated."):argname("TEXT"):count "*"
  parser:option("--delimiter", "Between cells, if it is not found by itself."):argname "CHAR"
  parser:option("--decimal", "The decimal mark."):choices { ".", "," }
  parser
    :option("--skip", "Lines before the header.")
    :argname("N")
    :convert(converter(options.integer(0, 1e9)))
  parser:option("--encoding", "As iconv names it; UTF-8 by default."):argname "NAME"
  return parser
end

--- With several columns, each plot's name gains its column's.
---@param path string
---@param file onset.DataFile
---@param index integer
---@return string?
local function plot_path(path, file, index)
  if path == "-" then return nil end
  if #file.names == 1 then return path end
  local stem, extension = path:match "^(.*)(%.%a+)$"
  local name = file.names[index]
  return ("%s-%s%s"):format(
    stem,
    name:find "^[%w_-]+$" and name or ("%d.%s"):format(index, (name:gsub("[^%w_-]", "_"))),
    extension
  )
end

---@param text string
---@return string # which cannot send commands to a terminal
local function harmless(text) return (text:gsub("[\0-\9\11-\31\127]", "?")) end

---@param problem any
---@param column? string
local function complain(problem, column)
  io.stdout:flush()
  local message = tostring(problem):gsub("^onset%.%a+: ", ""):gsub("^read_csv: ", "")
  io.stderr:write(
    "onset: ",
    harmless((column and ("column '%s': "):format(column) or "") .. message),
    "\n"
  )
end

---@param command onset.Command
---@param flags table
---@param file onset.DataFile
---@param index integer
local function show_column(command, flags, file, index)
  local name = file.names[index]
  local result = command.analyse(file.data[name], flags, file)
  if flags.json then
    local fields = command.fields(result)
    print(json.encode(json.object(table.move(fields, 1, #fields, 2, { { "column", name } }))))
  else
    print(harmless(("%s%s: %s"):format(index > 1 and "\n" or "", name, result)))
  end
  if flags.plot then result:plot(plot_path(flags.plot, file, index), { title = name }) end
end

--- A column that fails does not stop the rest.
---@param name string
---@param words string[] those after the command's name
---@return integer status
return function(name, words)
  local command = require("onset.cli.commands." .. name)
  local parser = parser_for(name, command)
  local is_valid, flags = parser:pparse(words)
  if not is_valid then
    io.stderr:write(
      ("onset: %s\n\n%s\nFor more, try 'onset %s --help'.\n"):format(
        flags,
        parser:get_usage(),
        name
      )
    )
    return BAD_USAGE
  end
  if flags.threads then require("onset").threads(flags.threads) end
  local was_read, file = errors.try(command.read or read_table, flags, command.takes_text)
  if not was_read or #file.names == 0 then
    complain(was_read and flags.file .. " has no numeric column to analyse" or file)
    return FAILED
  end
  local status = DONE
  for index, column in ipairs(file.names) do
    local ok, problem = errors.try(show_column, command, flags, file, index)
    if not ok then
      complain(problem, column)
      status = FAILED
    end
  end
  if #file.skipped > 0 then
    complain("skipped, as they hold text: " .. table.concat(file.skipped, ", "))
  end
  return status
end
