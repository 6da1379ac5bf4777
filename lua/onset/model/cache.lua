-- What a model has compiled or worked out, kept until something that its functions read has changed.
local readings = require "onset.compile.readings"
local snapshot = require "onset.model.snapshot"

local cache = {}

--- A callback reads live values, so it never goes stale.
---@param model onset.Model
---@param name string
---@param make fun(): onset.Kernel
---@return onset.Kernel
function cache.kernel(model, name, make)
  local kernel = model.cache[name]
  if not kernel or (kernel.compiled and not kernel:is_current()) then
    kernel = make()
    model.cache[name] = kernel
  end
  return kernel
end

--- Something derived from a kernel. A callback's is kept while all that it can reach is unchanged,
--- except for what the callback itself changes, such as a count of its calls.
---@generic T
---@param model onset.Model
---@param name string
---@param kernel onset.Kernel
---@param make fun(): T
---@return T
function cache.derived(model, name, kernel, make)
  local entry = model.cache[name]
  if entry and entry.kernel == kernel and readings.all_hold(entry.readings) then
    return entry.value
  end
  local reachable = kernel.compiled and {} or snapshot(model)
  entry = { kernel = kernel, value = make(), readings = {} }
  for _, reading in ipairs(reachable or {}) do
    if readings.holds(reading) then table.insert(entry.readings, reading) end
  end
  model.cache[name] = reachable and entry
  return entry.value
end

return cache
