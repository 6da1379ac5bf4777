-- A lattice of 50 spins grows more tightly coupled, by an unknown amount. Its normaliser is a sum over
-- 2^50 states, so only the Hyvärinen score can be had.
--
--   ./dev run experiments/ising.lua [FOLDER for the plots]
local ising = require "onset.models.ising"
local onset = require "onset"

local folder = arg[1] or "."
local ROWS, COLUMNS, OLD, NEW, FIRST_NEW = 5, 10, 0.15, 0.25, 41

local edges = {}
for spin = 1, ROWS * COLUMNS do
  if spin % COLUMNS ~= 0 then table.insert(edges, { spin, spin + 1 }) end
  if spin > COLUMNS then table.insert(edges, { spin, spin - COLUMNS }) end
end
local before = ising { size = ROWS * COLUMNS, edges = edges, coupling = OLD }
local truth = before { coupling = NEW }

local detector = onset.detector {
  before = before,
  after = before { coupling = onset.dist.uniform(0, 0.4) },
  change = onset.change.geometric { mean = 30 },
  particles = 200,
}
print(detector, "\n")

local old, new = before:draw(FIRST_NEW, { seed = 1 }), truth:draw(200, { seed = 2 })
local run = detector:run(function(t) return t < FIRST_NEW and old[t] or new[t] end)
print(
  ("One run, in which the coupling goes from %g to %g at observation %d:"):format(
    OLD,
    NEW,
    FIRST_NEW
  )
)
print(run, "\n")

-- The rival is told the new coupling.
local told =
  onset.detector { before = before, after = truth, change = onset.change.geometric { mean = 30 } }
local studies = {}
for name, rule in pairs { ["unknown coupling"] = detector, ["known coupling"] = told } do
  studies[name] = onset.simulate {
    detector = rule,
    after = truth,
    alpha = { 0.01, 0.05, 0.1, 0.2, 0.4 },
    runs = 400,
    seed = 1,
  }
end
local comparison = onset.compare(studies)
print(comparison)

comparison:plot(folder .. "/ising-delay.svg", { title = "Ising lattice: delay" })
run:plot(
  folder .. "/ising-posterior.svg",
  { kind = "posterior", title = "Ising lattice: at the alarm" }
)
print(("Wrote ising-delay.svg and -posterior.svg in %s"):format(folder))
