-- A restricted Boltzmann machine. An observation is the visible units and then the hidden ones, and
-- `weights` has one row for each hidden unit.
local onset = require "onset"
local options = require "onset.options"
local or_prior = require("onset.model.parameters").or_prior

local numbers = or_prior(options.list(options.finite))
local PARAMETERS =
  { weights = options.list(numbers), visible_bias = numbers, hidden_bias = numbers }

return onset.model {
  name = "rbm",
  support = "binary",
  parameters = function(given)
    return options.read("rbm", given, PARAMETERS, { "weights", "visible_bias", "hidden_bias" })
  end,
  dim = function(p)
    local row = options.list(options.finite, #p.visible_bias)
    options.argument("rbm", "weights", p.weights, options.list(row, #p.hidden_bias))
    return #p.visible_bias + #p.hidden_bias
  end,
  log_density = function(x, p)
    local visible, total = #p.visible_bias, 0
    for j, bias in ipairs(p.visible_bias) do
      total = total + bias * x[j]
    end
    for i, row in ipairs(p.weights) do
      local input = p.hidden_bias[i]
      for j, weight in ipairs(row) do
        input = input + weight * x[j]
      end
      total = total + input * x[visible + i]
    end
    return total
  end,
}
