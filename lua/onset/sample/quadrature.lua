-- The normaliser of a bare density whose parameters are being sampled, as a sum that compiles. Wherever the
-- posterior has mass the density resembles the data, so the nodes follow them. The sampler checks the
-- result against adaptive cubature.
local density = require "onset.model.density"
local native = require "onset.native"

local quadrature = {}

local FEWEST_VALUES, SIDE, STEP, MOST_COUNTS = 5, 60, 0.125, 2000

---@param space table
---@param values onset.Array
---@return number[][]?
local function real_nodes(space, values)
  local Space = require "onset.model.space"
  local line = setmetatable({ size = 1, lower = space.lower, upper = space.upper }, Space)
  local sorted = values:map(function(x) return line:unconstrain(x)[1] end):sorted()
  local centre, spread =
    sorted[#sorted // 2 + 1], sorted[(3 * #sorted + 3) // 4] - sorted[#sorted // 4 + 1]
  if #sorted < FEWEST_VALUES or spread == 0 then return nil end
  local nodes = {}
  for k = -SIDE, SIDE do
    local up = math.exp(STEP * k * (1 + (k / SIDE) ^ 4)) / 2
    local x, log_jacobian, is_inside = line:constrain { centre + spread * (up - 0.25 / up) }
    local width = spread * (up + 0.25 / up) * STEP * (1 + 5 * (k / SIDE) ^ 4)
    if is_inside and math.abs(log_jacobian) < 100 then
      nodes[#nodes + 1] = { x, math.log(width) + log_jacobian }
    end
  end
  return nodes
end

--- Each a point and its log weight, if the space is of one dimension.
---@param space table with constant bounds
---@param data any
---@return number[][]?
function quadrature.nodes(space, data)
  if space.dim then return nil end
  if space.two_valued then return { { space.lower[1], 0 }, { space.upper[1], 0 } } end
  local values = type(data) ~= "number" and native.array(data, 0):present()
  if not values or #values == 0 then return nil end
  if space.kind == "real" then return real_nodes(space, values) end
  local nodes, last =
    {}, math.min(space.upper[1], 4 * (values:max() - space.lower[1]) + space.lower[1] + 40)
  if last - space.lower[1] > MOST_COUNTS then return nil end
  for x = space.lower[1] + 0.0, last do
    nodes[#nodes + 1] = { x, 0 }
  end
  return nodes
end

---@param model onset.Model
---@param nodes number[][]
---@return number
function quadrature.log_sum(model, nodes)
  local terms, top, sum = {}, -math.huge, 0
  for k, node in ipairs(nodes) do
    terms[k] = density.raw(model, node[1]) + node[2]
    top = math.max(top, terms[k])
  end
  for _, term in ipairs(terms) do
    sum = sum + math.exp(math.max(term - top, -100))
  end
  return top + math.log(sum)
end

return quadrature
