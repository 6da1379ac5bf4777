-- Can a detector do without normalisers? Two quartic densities differ in one coefficient, and their
-- normalisers have no closed form. The Hyvärinen score needs none; the log score integrates them.
--
--   ./dev run experiments/quartic.lua [FOLDER for the plots]
local onset = require "onset"
local quartic = require "onset.models.quartic"

local folder = arg[1] or "."

local before = quartic { theta = { -1, -1, -1, 0, 0, 0 } }
local after = quartic { theta = { -1, -1, -1, 1, 0, 0 } }

-- The change comes after at least 10 observations, and is expected by about 25.
local change = onset.change.geometric { lower = 10, upper = 25 }

local alphas = {}
for k = 1, 20 do
  alphas[k] = 0.05 + (0.9 - 0.05) * (k - 1) / 19
end

-- One seed gives both detectors the same data.
local studies = {}
for _, score in ipairs { "hyvarinen", "log" } do
  local detector = onset.detector { before = before, after = after, score = score, change = change }
  studies[score] = onset.simulate { detector = detector, alpha = alphas, runs = 1000, seed = 1 }
  print(detector)
  print(studies[score], "\n")
end

local comparison = onset.compare(studies)
comparison:plot(folder .. "/quartic-delay.svg", { title = "Quartic model: delay" })
comparison:plot(folder .. "/quartic-time.svg", { title = "Quartic model: time", kind = "time" })
before:plot(folder .. "/quartic-before.svg")
after:plot(folder .. "/quartic-after.svg")
print(("Wrote quartic-delay.svg, -time.svg, -before.svg and -after.svg in %s"):format(folder))
