-- What a model has compiled or worked out, kept until something that its functions read has changed.
local values = require "onset.compile.values"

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

---@param kernel onset.Kernel
---@param points onset.Point[]
---@return any[]
local function values_at(kernel, points)
  local found = {}
  for _, point in ipairs(points) do
    local value = kernel.native:at(point) or false
    table.move(
      type(value) == "table" and value or { value },
      1,
      type(value) == "table" and #value or 1,
      #found + 1,
      found
    )
  end
  return found
end

--- Something derived from a kernel. What a callback reads cannot be known, so its values at a few
--- witness points, which `make` returns too, stand in.
---@generic T
---@param model onset.Model
---@param name string
---@param kernel onset.Kernel
---@param make fun(): T, onset.Point[]
---@return T
function cache.derived(model, name, kernel, make)
  local entry = model.cache[name]
  local is_current = entry and entry.kernel == kernel
  for i, value in ipairs(is_current and values_at(kernel, entry.witnesses) or {}) do
    is_current = is_current and values.identical(value, entry.values[i])
  end
  if not is_current then
    local value, witnesses = make()
    witnesses = kernel.compiled and {} or witnesses
    entry = {
      kernel = kernel,
      value = value,
      witnesses = witnesses,
      values = values_at(kernel, witnesses),
    }
    model.cache[name] = entry
  end
  return entry.value
end

return cache
