-- How many clusters are there among 82 galaxies in the Corona Borealis region?
-- Velocities in 1000 km/s, from Postman, Huchra and Geller (1986), as given by Roeder (1990).
--
--   ./dev run experiments/galaxy.lua [FOLDER for the plots]
local format = require "onset.format"
local onset = require "onset"

local folder = arg[1] or "."

-- stylua: ignore
local velocities = {
  9.172, 9.350, 9.483, 9.558, 9.775, 10.227, 10.406, 16.084, 16.170, 18.419, 18.552, 18.600,
  18.927, 19.052, 19.070, 19.330, 19.343, 19.349, 19.440, 19.473, 19.529, 19.541, 19.547, 19.663,
  19.846, 19.856, 19.863, 19.914, 19.918, 19.973, 19.989, 20.166, 20.175, 20.179, 20.196, 20.215,
  20.221, 20.415, 20.629, 20.795, 20.821, 20.846, 20.875, 20.986, 21.137, 21.492, 21.701, 21.814,
  21.921, 21.960, 22.185, 22.209, 22.242, 22.249, 22.314, 22.374, 22.495, 22.746, 22.747, 22.888,
  22.914, 23.206, 23.241, 23.263, 23.484, 23.538, 23.542, 23.666, 23.706, 23.711, 24.129, 24.285,
  24.289, 24.366, 24.717, 24.990, 25.633, 26.960, 26.995, 32.065, 32.789, 34.279,
}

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
result:plot(folder .. "/galaxy-components.svg", { kind = "density", k = result.mode, xlabel = xlabel })
print(("\nWrote galaxy.svg and galaxy-components.svg in %s"):format(folder))
