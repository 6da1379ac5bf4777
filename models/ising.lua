-- Spins of -1 or +1 that are coupled in pairs: along a chain, or by a list of `edges` { i, j }.
-- `coupling` is one number or one for each edge, and `field` one number or one for each spin.
local onset = require "onset"
local options = require "onset.options"
local or_prior = require("onset.model.parameters").or_prior

local strength = or_prior(options.either(options.finite, options.list(options.finite)))
local PARAMETERS = {
  size = options.integer(1, 10000),
  coupling = strength,
  field = strength,
  edges = options.table,
}

---@param values any a number or a list
---@param index integer
---@return number
local function pick(values, index) return type(values) == "table" and values[index] or values end

return onset.model {
  name = "ising",
  support = "spin",
  parameters = function(given)
    local p = options.read("ising", given, PARAMETERS, { "size", "coupling" })
    p.field = p.field or 0
    return p
  end,
  dim = function(p)
    for _, edge in ipairs(p.edges or {}) do
      options.argument("ising", "edges", edge, options.list(options.integer(1, p.size), 2))
    end
    for name, count in pairs { coupling = p.edges and #p.edges or p.size - 1, field = p.size } do
      options.argument(
        "ising",
        name,
        p[name],
        options.either(options.finite, options.list(options.finite, count))
      )
    end
    return p.size
  end,
  log_density = function(x, p)
    local total = 0
    for k = 1, p.edges and #p.edges or p.size - 1 do
      local edge = p.edges and p.edges[k] or { k, k + 1 }
      total = total + pick(p.coupling, k) * x[edge[1]] * x[edge[2]]
    end
    for i = 1, p.size do
      total = total + pick(p.field, i) * x[i]
    end
    return total
  end,
}
