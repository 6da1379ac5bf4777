local compile = require "onset.compile"
local density = require "onset.model.density"
local source = require "onset.model.source"

local explain = {}

---@class onset.Explanation
---@field compiled boolean
---@field reason? string why not, after the line that the compiler stopped at
---@field sample? onset.Explanation the same for a model's own sampler
local Explanation = {}

---@return string
function Explanation:__tostring()
  local text = self.compiled and "compiled" or "runs as a callback: " .. self.reason
  return self.sample and not self.sample.compiled and ("%s\nsample %s"):format(text, self.sample)
    or text
end

--- Compiled only if all the kernels are.
---@param kernels { compiled: boolean, reason?: string }[]
---@return onset.Explanation
function explain.kernels(kernels)
  local explanation = { compiled = true }
  for _, kernel in ipairs(kernels) do
    explanation.compiled = explanation.compiled and kernel.compiled
    explanation.reason = explanation.reason or kernel.reason
  end
  return setmetatable(explanation, Explanation)
end

--- Compiles each function that the user gave for the density, and checks it against plain Lua.
---@param model onset.Model
---@return onset.Explanation
function explain.density(model)
  local given, space, kernels = model.definition, model.space, {}
  local function add(name, output, f)
    if not given[name] then return end
    kernels[#kernels + 1] =
      compile(f, { input = space.dim or 0, output = output, probes = space:probes() })
  end
  add("log_density", 0, function(x) return density.raw(model, x) end)
  add("gradient", space.size, function(x) return density.given_gradient(model, x) end)
  add(
    "laplacian",
    0,
    function(x) return density.number(model, "laplacian", given.laplacian(x, model.parameters)) end
  )
  return explain.kernels(kernels)
end

---@param model onset.Model
---@return onset.Explanation
function explain.model(model)
  local explanation = explain.density(model)
  explanation.sample = model.definition.sample and explain.kernels { source.sample_kernel(model) }
  return explanation
end

return explain
