-- From a chain's points to its variables: the parameters, what is recorded, and what is imputed.
local Batch = require "onset.model.batch"
local Layout = require "onset.sample.layout"
local errors = require "onset.errors"
local native = require "onset.native"
local rng = require "onset.rng"

local report = {}

---@param compiled onset.CompiledModel
---@param points onset.Array
---@param count integer of the variables
---@param seed integer
---@param chain integer
---@return onset.Array
function report.compiled(compiled, points, count, seed, chain)
  local rows = errors.check("onset.sample", compiled.report:map(points))
  if #compiled.gaps == 0 then return rows end
  local columns, used = {}, count - #compiled.gaps
  for j = 1, used do
    columns[j] = rows:column(j)
  end
  for k, gap in ipairs(compiled.gaps) do
    local arguments = {}
    for j = 1, #gap.arguments do
      arguments[j] = rows:column(used + j)
    end
    used = used + #arguments
    local drawn = Batch.kernel(gap.family, "draw")
      :draw_for(native.join(arguments), seed, rng.salt.impute, chain << 32 | k)
    columns[#columns + 1] = assert(drawn)
  end
  return native.join(columns)
end

---@param layout onset.Layout
---@param points onset.Array
---@param variables string[]
---@param seed integer
---@param chain integer
---@return onset.Array
function report.plain(layout, points, variables, seed, chain)
  local rows, places = {}, {}
  for j, name in ipairs(variables) do
    places[name] = j
  end
  for i, point in ipairs(points) do
    local context, reason = layout:run(
      point,
      { skips_densities = true, generator = rng.at(seed, rng.salt.impute, chain, i) }
    )
    if not context then
      return errors.raise("onset.sample: %s", errors.unplaced(tostring(reason)))
    end
    rows[i] = native.filled(#variables, 0 / 0)
    for j, name in ipairs(context.names) do
      rows[i][places[name] or Layout.refuse_change(name)] = context.values[j]
    end
  end
  return (native.array(rows))
end

return report
