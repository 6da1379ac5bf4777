-- How many clusters are there among 82 galaxies in the Corona Borealis region?
-- Velocities in 1000 km/s, from Postman, Huchra and Geller (1986), as given by Roeder (1990).
--
--   ./dev run experiments/galaxy.lua [FOLDER for the plots]
local format = require "onset.format"
local onset = require "onset"

local folder = arg[1] or "."
local velocities = dofile((arg[0]:gsub("galaxy%.lua$", "galaxy_velocities.lua")))

-- Richardson and Green's (1997) Table 1, as the R package sBIC quotes it. Their prior is the default.
-- stylua: ignore
local published = {
  0, 0, 0.061, 0.128, 0.182, 0.199, 0.160, 0.109, 0.071, 0.040, 0.023, 0.013, 0.006, 0.003,
}

local result = onset.mixture(velocities, { seed = 1 })
print(result)

local rows = {}
for k, probability in ipairs(published) do
  rows[k] = {
    k = k,
    onset = ("%.3f"):format(result.components[k]),
    mcse = ("%.3f"):format(result.mcse[k]),
    published = ("%.3f"):format(probability),
  }
end
print("\n" .. format.table(rows, { "k", "onset", "mcse", "published" }))

local xlabel = "velocity (1000 km/s)"
result:plot(folder .. "/galaxy.svg", { title = "82 galaxies", xlabel = xlabel })
result:plot(
  folder .. "/galaxy-components.svg",
  { kind = "density", k = result.mode, xlabel = xlabel }
)
print(("\nWrote galaxy.svg and galaxy-components.svg in %s"):format(folder))
