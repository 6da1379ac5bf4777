local clock = require "onset.events.clock"
local converter = require "onset.cli.converter"
local errors = require "onset.errors"
local events = require "onset.events"
local json = require "onset.json"
local options = require "onset.options"
local plot = require "onset.plot.events"
local priors = require "onset.events.priors"
local read_table = require "onset.cli.table"
local setup = require "onset.events.setup"
local tally = require "onset.events.tally"

-- The column of a log, whose rows are counted.
local ROWS = "rows"

local PASSED =
  { "period", "bin", "model", "first_day", "prior", "chains", "warmup", "draws", "seed" }

---@param text string such as "48,7" or "48x7"
---@return any[]
local function parse_list(text)
  local list = {}
  for part in text:gmatch "[^,x:%s]+" do
    list[#list + 1] = tonumber(part) or part
  end
  return list
end

---@param text string such as "shape.lower=1,concentration=1:5,transitions=99:1/25:75"
---@return table
local function parse_prior(text)
  local prior = {}
  for part in text:gmatch "[^,%s]+" do
    local name, field, words = part:match "^([^.=]*)%.?([^=]*)=?(.*)$"
    local rows = {}
    for row in words:gmatch "[^/]+" do
      rows[#rows + 1] = parse_list(row)
    end
    local value = tonumber(words) or #rows > 1 and rows or rows[1] or words
    if field ~= "" then
      prior[name] = type(prior[name]) == "table" and prior[name] or {}
      prior[name][field] = value
    else
      prior[name] = value
    end
  end
  return prior
end

--- With --bin, a file is a log unless a column is named, or it has readings at even times.
---@param flags table
---@return onset.DataFile
local function read(flags)
  local file = read_table(flags)
  local line = file.timeline
  if not line then
    if flags.bin then errors.raise "--bin needs a column of times; name it with --time" end
  elseif not flags.bin then
    if #file.names == 0 then
      errors.raise(
        "%s has no counts; to count its rows, give a width such as --bin 30m",
        flags.file
      )
    end
  elseif
    #flags.column == 0 and (#file.names == 0 or not tally.even_spacing(clock.read(line, true)))
  then
    return { data = {}, names = { ROWS }, skipped = {}, timeline = line }
  end
  return file
end

---@param result onset.Events
---@return { [1]: string, [2]: any }[]
local function fields_of(result)
  local line, listed = result.timeline, {}
  for rank, event in ipairs(result.events) do
    local entries = { { "first", line:locate(event.first) }, { "last", line:locate(event.last) } }
    for name in ("kind size lower upper probability evidence observed expected"):gmatch "%S+" do
      entries[#entries + 1] = { name, event[name] }
    end
    listed[rank] = json.object(entries)
  end
  local fields = { { "events", listed } }
  for name in ("flagged period width model noise shape transitions seed notes"):gmatch "%S+" do
    fields[#fields + 1] = { name, result[name] }
  end
  local effects = result.effects
  local cycles = table.move(effects, 1, #effects, 1, {})
  fields[#fields + 1] = { "warnings", result:warnings() }
  fields[#fields + 1] = { "effects", { base = effects.base, cycles = cycles } }
  return fields
end

--- A result that prints and plots as the flags ask.
---@param result onset.Events
---@param flags table
---@return table
local function presented(result, flags)
  local function draw(_, path, given)
    result:plot(path, { title = given.title, kind = flags.kind, event = flags.event })
  end
  return setmetatable(
    { plot = draw, result = result },
    { __tostring = function() return result:describe(flags.top) end }
  )
end

---@type onset.Command
return {
  description = "Bursts and drops in counts that follow a daily and weekly rhythm.",
  example = "door.csv --column in --plot door.svg",
  read = read,

  add_flags = function(parser)
    local function add(flag, argument, help, check, parse)
      check = check or setup.CHECKS[flag:sub(3):gsub("-", "_")]
      parser:option(flag, help):argname(argument):convert(converter(check, parse))
    end
    local sharing, count = options.choice(table.unpack(priors.SHARINGS)), options.integer(1, 1e9)
    add("--bin", "WIDTH", "Count a log's rows, or add up counts, in bins such as 30m.")
    add(
      "--period",
      "N,...",
      "Cycle lengths in bins, such as 48,7; found from dates.",
      nil,
      parse_list
    )
    add("--model", "NAME", "overdispersed, the default, or classic.")
    parser:flag("--no-drops", "Look for bursts alone.")
    add("--days", "HOW", "Days' totals: common, weekend or separate.", sharing)
    add("--profiles", "HOW", "Days' profiles: likewise.", sharing)
    parser:flag("--compare", "Rank those ways of sharing by marginal likelihood.")
    add("--first-day", "DAY", "Of a file with no dates; Monday by default.")
    add("--prior", "NAME=X,...", "Such as shape.lower=1,concentration=1:5.", nil, parse_prior)
    add("--chains", "N", "4 by default.")
    add("--warmup", "N", "Sweeps to discard in each chain.")
    add("--draws", "N", "Sweeps to keep in each chain.")
    add("--top", "N", "Print this many events; 20 by default.", count)
    add(
      "--kind",
      "NAME",
      "Of plot: events, profile or trace.",
      options.choice(table.unpack(plot.KINDS))
    )
    add("--event", "RANK", "Plot only the surroundings of this event.", count)
  end,

  analyse = function(column, flags, file)
    local given = {
      time = file.timeline,
      drops = not flags.no_drops,
      share = { days = flags.days, profiles = flags.profiles },
    }
    for _, name in ipairs(PASSED) do
      given[name] = flags[name]
    end
    if flags.compare then return events.compare(column, given) end
    return presented(events.find(column, given), flags)
  end,

  fields = function(shown)
    if shown.result then return fields_of(shown.result) end
    return { { "sharing", table.move(shown, 1, #shown, 1, {}) }, { "seed", shown.seed } }
  end,
}
