-- A density on the plane whose normaliser has no closed form:
--   exp(t1 x^2 y^2 + t2 x^2 + t3 y^2 + t4 x y + t5 x + t6 y)
local onset = require "onset"
local options = require "onset.options"
local or_prior = require("onset.model.parameters").or_prior

local PARAMETERS = { theta = or_prior(options.list(options.finite, 6)) }

return onset.model {
  name = "quartic",
  dim = 2,
  parameters = function(p) return options.read("quartic", p, PARAMETERS, { "theta" }) end,
  log_density = function(point, p)
    local x, y, t = point[1], point[2], p.theta
    return t[1] * x ^ 2 * y ^ 2 + t[2] * x ^ 2 + t[3] * y ^ 2 + t[4] * x * y + t[5] * x + t[6] * y
  end,
}
