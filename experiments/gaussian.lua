-- What if the distribution after the change is unknown? A standard normal turns into N(2, sd 2), and the
-- detector knows only that the new mean and sd lie between 1 and 3. The model has no normaliser, so the
-- log score integrates one for each particle; the Hyvärinen score needs none.
--
--   ./dev run experiments/gaussian.lua [FOLDER for the plots]
local onset = require "onset"
local dist = onset.dist

local folder = arg[1] or "."

local Gaussian = onset.model {
  name = "gaussian",
  log_density = function(x, p) return -(x - p.mean) ^ 2 / (2 * p.sd ^ 2) end,
}
local before = Gaussian { mean = 0, sd = 1 }
local after = Gaussian { mean = dist.uniform(1, 3), sd = dist.uniform(1, 3) }
local truth = dist.normal(2, 2)
local change = onset.change.geometric { upper = 20 }

local alphas = {}
for k = 1, 20 do
  alphas[k] = 0.01 + (0.9 - 0.01) * (k - 1) / 19
end

-- One seed gives both detectors the same data.
local detectors, studies = {}, {}
for _, score in ipairs { "hyvarinen", "log" } do
  local detector = onset.detector { before = before, after = after, score = score, change = change }
  detectors[score] = detector
  studies[score] =
    onset.simulate { detector = detector, after = truth, alpha = alphas, runs = 1000, seed = 1 }
  print(detector)
  print(studies[score], "\n")
end

local rng = onset.rng(1)
print "One run, in which observation 11 is the first from N(2, sd 2):"
print(
  detectors.hyvarinen:run(function(t) return t <= 10 and rng:normal() or truth:sample(rng) end),
  "\n"
)

local comparison = onset.compare(studies)
for _, kind in ipairs { "delay", "time", "low_ess", "acceptance" } do
  local name = kind:gsub("_", "-")
  comparison:plot(
    ("%s/gaussian-%s.svg"):format(folder, name),
    { kind = kind, title = "Gaussian model, unknown mean and sd" }
  )
end
print(
  ("Wrote gaussian-delay.svg, -time.svg, -low-ess.svg and -acceptance.svg in %s"):format(folder)
)
