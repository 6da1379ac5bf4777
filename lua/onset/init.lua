-- onset: fast detection of changes in data. Each part loads when it is first used.
local elementwise = require "onset.elementwise"
local native = require "onset.native"
local options = require "onset.options"

--- A Lua list, an onset.array or a column of a file. A vector series is a list of rows or a 2-d array.
---@alias onset.Series number[]|number[][]|onset.Array

---@class onset
---@field array fun(series: onset.Series): onset.Array
---@field change { geometric: fun(given?: table): onset.ChangePrior, uniform: fun(a: integer, b: integer): onset.ChangePrior }
---@field columns fun(data: table): string[]
---@field compare fun(studies: table<string, onset.Study>): onset.Comparison
---@field detector fun(given: onset.DetectorOptions): onset.Detector
---@field diagnostics onset.Diagnostics
---@field dist onset.Dist
---@field events onset.EventsModule
---@field mixture fun(y: onset.Series, given?: onset.MixtureOptions): onset.Mixture
---@field model fun(given: onset.ModelDefinition): onset.Model
---@field plot fun(given: onset.PlotOptions)
---@field pool fun(series: onset.Series): onset.Pool
---@field read_csv fun(path: string, given?: onset.CsvOptions): table<string, any>
---@field rng fun(seed?: integer): onset.Rng
---@field sample fun(given: onset.SampleOptions): onset.SampleFit
---@field simulate fun(given: onset.SimulateOptions): onset.Study
---@field switchpoint fun(y: onset.Series, given?: onset.SwitchpointOptions): onset.Switchpoint
---@field unknown fun(given?: { lower?: number, upper?: number }): onset.Model
---@field vlmc onset.Vlmc
---@field write_csv fun(path: string, data: table)
local onset = {
  version = native.version,
  --- A gap in a series.
  missing = 0 / 0,
  switch = elementwise.switch,
  --- Functions that Lua's math library lacks. Models that use them compile. The last four also take
  --- a series.
  math = {
    lgamma = native.special.LGAMMA,
    log1p = native.special.LOG1P,
    expm1 = native.special.EXPM1,
    tanh = native.special.TANH,
    exp = elementwise.lift(math.exp),
    log = elementwise.lift(math.log),
    sqrt = elementwise.lift(math.sqrt),
    logistic = elementwise.lift(function(x) return 1 / (1 + math.exp(-x)) end),
  },
}

---@param x any
---@return boolean
function onset.is_missing(x) return x ~= x end

--- Sets the number of threads, if one is given, and returns it. Results do not depend on it.
---@param count? integer
---@return integer
function onset.threads(count)
  return native.threads(
    count ~= nil and options.argument("onset.threads", "n", count, options.integer(1, 4096)) or nil
  )
end

-- Each name's module, and its field there.
local PARTS = {
  array = { "onset.array", "new" },
  change = { "onset.detect.change" },
  columns = { "onset.csv.read", "columns" },
  compare = { "onset.study.compare" },
  detector = { "onset.detect", "new" },
  diagnostics = { "onset.diagnostics" },
  dist = { "onset.dist" },
  events = { "onset.events" },
  mixture = { "onset.mixture", "fit" },
  model = { "onset.model", "define" },
  plot = { "onset.plot" },
  pool = { "onset.pool", "new" },
  read_csv = { "onset.csv.read", "file" },
  rng = { "onset.rng", "new" },
  sample = { "onset.sample" },
  simulate = { "onset.study.simulate" },
  switchpoint = { "onset.switchpoint", "find" },
  unknown = { "onset.model", "unknown" },
  vlmc = { "onset.vlmc" },
  write_csv = { "onset.csv.write" },
}

---@param name any
---@return any
local function load_part(_, name)
  local part = PARTS[name]
  if not part then return nil end
  local module = require(part[1])
  onset[name] = part[2] and module[part[2]] or module
  return onset[name]
end

require "onset.array" -- for arrays to print
require("onset.compile.intrinsics").loader(load_part)

return setmetatable(onset, {
  __index = load_part,
  __pairs = function()
    for name in pairs(PARTS) do
      load_part(onset, name)
    end
    return next, onset, nil
  end,
})
