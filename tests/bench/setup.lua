-- The work before the first observation, on fresh models each time, and paths beside the main one.
local onset = require "onset"
local ising = require "onset.models.ising"
local quartic = require "onset.models.quartic"
local timing = require "bench.timing"

local normal = onset.dist.normal
local function tilted(t) return quartic { theta = { -1, -1, -1, t, 0, 0 } } end

local Chain = onset.model {
  dim = 100,
  log_density = function(x, p)
    local total = -x[1] ^ 2 / 2
    for i = 2, #x do
      total = total - (x[i] - p.pull * x[i - 1]) ^ 2 / 2 - math.log(1 + x[i] ^ 2) / 10
    end
    return total
  end,
}

-- pcall is enough to keep a function from compiling.
local Callback = onset.model {
  log_density = function(x, p) return pcall(type, x) and -(x - p.mean) ^ 2 / 2 end,
}

local function detector(before, after, options)
  options = options or {}
  options.before, options.after = before, after
  return onset.detector(options)
end

local drawn = tilted(1)
local tasks = {
  { "normaliser, quartic", function() tilted(1):log_normalizer() end },
  { "normaliser, 20 spins", function() ising({ size = 20, coupling = 0.3 }):log_normalizer() end },
  { "a million draws, quartic", function() drawn:draw(1e6) end },
  { "detector with its scale, quartic", function() detector(tilted(0), tilted(1)) end },
  {
    "detector with its scale, 50 spins",
    function() detector(ising { size = 50, coupling = 0.2 }, ising { size = 50, coupling = 0.35 }) end,
  },
  {
    "detector with its scale, 100 dimensions",
    function() detector(Chain { pull = 0.3 }, Chain { pull = 0.4 }) end,
  },
  {
    "detector with its scale, callback",
    function() detector(Callback { mean = 0 }, Callback { mean = 1 }) end,
  },
  {
    "detector calibrated to arl = 10000",
    function() detector(normal(0, 1), normal(1, 1), { calibrate = true }) end,
  },
}
for _, task in ipairs(tasks) do
  timing.row(task[1], timing.best(task[2]))
end
