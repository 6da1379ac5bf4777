-- A change in binary data. A restricted Boltzmann machine describes who likes which of six films,
-- through two hidden tastes. At the change, the first two films swap places.
--
--   ./dev run experiments/rbm.lua [FOLDER for the plots]
local onset = require "onset"
local rbm = require "onset.models.rbm"

local folder = arg[1] or "."

local before = rbm {
  weights = { { -1, -0.5, 0.5, 1, 0.5, -0.5 }, { 0.5, 0, 0.5, -0.5, -0.5, -0.5 } },
  visible_bias = { 0, -0.5, 0.5, 0, 0, -0.5 },
  hidden_bias = { 0, 0 },
}

-- Calling a model gives another, which keeps the parameters that are not named.
local after = before {
  weights = { { -0.5, -1, 0.5, 1, 0.5, -0.5 }, { 0, 0.5, 0.5, -0.5, -0.5, -0.5 } },
  visible_bias = { -0.5, 0, 0.5, 0, 0, -0.5 },
}

-- The change comes after at least 5 observations.
local change = onset.change.geometric { lower = 5 }

local alphas = {}
for k = 1, 20 do
  alphas[k] = 0.05 + (0.99 - 0.05) * (k - 1) / 19
end

-- The Hyvärinen score compares each state with its neighbours. The log score sums over all 256.
local studies = {}
for _, score in ipairs { "hyvarinen", "log" } do
  local detector = onset.detector { before = before, after = after, score = score, change = change }
  studies[score] = onset.simulate { detector = detector, alpha = alphas, runs = 1000, seed = 1 }
  print(detector)
  print(studies[score], "\n")
end

local comparison = onset.compare(studies)
comparison:plot(folder .. "/rbm-delay.svg", { title = "Boltzmann machine: delay" })
comparison:plot(folder .. "/rbm-time.svg", { title = "Boltzmann machine: time", kind = "time" })
print(("Wrote rbm-delay.svg and rbm-time.svg in %s"):format(folder))
