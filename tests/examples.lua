-- The models of the source's studies, for the specs, the reference checks and the benchmarks.
local onset = require "onset"
local quartic = require "onset.models.quartic"
local rbm = require "onset.models.rbm"

local Gaussian = onset.model {
  log_density = function(x, p) return -(x - p.mean) ^ 2 / (2 * p.sd ^ 2) end,
}

return {
  gaussian = {
    family = Gaussian,
    before = Gaussian { mean = 0, sd = 1 },
    after = Gaussian { mean = onset.dist.uniform(1, 3), sd = onset.dist.uniform(1, 3) },
    change = onset.change.geometric { upper = 20 },
  },
  quartic = {
    before = quartic { theta = { -1, -1, -1, 0, 0, 0 } },
    after = quartic { theta = { -1, -1, -1, 1, 0, 0 } },
    change = onset.change.geometric { lower = 10, upper = 25 },
  },
  rbm = {
    before = rbm {
      weights = { { -1, -0.5, 0.5, 1, 0.5, -0.5 }, { 0.5, 0, 0.5, -0.5, -0.5, -0.5 } },
      visible_bias = { 0, -0.5, 0.5, 0, 0, -0.5 },
      hidden_bias = { 0, 0 },
    },
    after = rbm {
      weights = { { -0.5, -1, 0.5, 1, 0.5, -0.5 }, { 0, 0.5, 0.5, -0.5, -0.5, -0.5 } },
      visible_bias = { -0.5, 0, 0.5, 0, 0, -0.5 },
      hidden_bias = { 0, 0 },
    },
    change = onset.change.geometric { lower = 5 },
  },
}
