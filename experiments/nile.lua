-- The yearly flow of the Nile at Aswan, 1871 to 1970 (Cobb, 1978; public domain, from R's `datasets`).
-- It fell from about 1100 to about 850 in 1899. How soon would a watcher have known?
--
--   ./dev run experiments/nile.lua [FOLDER for the plot]
local onset = require "onset"

local folder = arg[1] or "."
local nile = onset.read_csv((arg[0]:gsub("nile%.lua$", "nile.csv")))

-- A model is its log density, up to a constant.
local Flow = onset.model {
  name = "flow",
  log_density = function(x, p) return -(x - p.mean) ^ 2 / (2 * p.sd ^ 2) end,
}

-- Allow one false alarm in a thousand years.
local detector = onset.detector {
  before = Flow { mean = 1100, sd = 130 },
  after = Flow { mean = 850, sd = 130 },
  arl = 1000,
}

local result = detector:run(nile.flow)
print(detector)
print(
  ("\nAlarm in %d, for a change in %d."):format(nile.year[result.alarm], nile.year[result.change])
)

result:plot(folder .. "/nile.svg", {
  time = nile.year,
  title = "The Nile at Aswan",
  xlabel = "year",
  ylabel = "flow (10^8 cubic metres)",
})
print(("Wrote nile.svg in %s"):format(folder))
