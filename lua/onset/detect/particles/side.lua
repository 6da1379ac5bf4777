-- One side of the change as the particle rule needs it: its particles, and its model as a function of
-- their values. A known model has one particle, whose one coordinate is unused.
local Unknowns = require "onset.model.unknowns"
local compile = require "onset.compile"
local errors = require "onset.errors"
local explain = require "onset.model.explain"
local intrinsics = require "onset.compile.intrinsics"
local native = require "onset.native"
local rng = require "onset.rng"

---@class onset.Side
---@field name "before"|"after"
---@field unknowns onset.Unknowns
---@field is_known boolean
---@field size integer of a point
---@field width integer of its values
---@field points onset.Array
---@field spares onset.Array further points, which are no particle's
---@field example number[] values
---@field model onset.Model with those
---@field reason? string why the model does not compile
---@field model_at fun(values: number[]): onset.Model
---@field kernels onset.Kernel[]
local Side = {}
Side.__index = Side

-- With fewer, the error of their prediction would break the promise.
local FEWEST_LEARNERS = 200
local SURPLUS, SPARES, MOST_UNKNOWNS, MOST_NUMBERS = 32, 8, 500, 2e7

--- A callback meets the same values at every step, so it keeps the models that it has bound.
---@param unknowns onset.Unknowns
---@param room integer
---@return fun(values: number[]): onset.Model
local function binder(unknowns, room)
  local models, count, layout = {}, 0, ("d"):rep(#unknowns.names)
  local function model_at(values)
    local key = string.pack(layout, table.unpack(values))
    if not models[key] then
      if count == room then
        models, count = {}, 0
      end
      models[key], count = unknowns:bind(values), count + 1
    end
    return models[key]
  end
  intrinsics.trusted(model_at, function(values) return unknowns:bind(values) end)
  return model_at
end

---@private
---@param chosen onset.DetectorOptions
function Side:draw(chosen)
  local count, salt =
    math.max(chosen.particles, self.name == "before" and FEWEST_LEARNERS or 1),
    rng.salt[self.name .. "_particles"]
  if self.size > MOST_UNKNOWNS or count * (self.size + 1) > MOST_NUMBERS then
    errors.raise(
      "onset.detector: '%s' has %d unknowns and %d particles; "
        .. "the limits are %d unknowns, and %g for particles times (unknowns + 1)",
      self.name,
      self.size,
      count,
      MOST_UNKNOWNS,
      MOST_NUMBERS
    )
  end
  ---@cast count integer
  self.points = native.stratify(self.unknowns:draw(count, chosen.seed, salt, SURPLUS), count)
  self.spares = native.stratify(self.unknowns:draw(SPARES, chosen.seed, salt + 1, SURPLUS), SPARES)
end

---@param name "before"|"after"
---@param chosen onset.DetectorOptions
---@return onset.Side
function Side.new(name, chosen)
  local unknowns = Unknowns.new(chosen[name])
  local self = setmetatable({
    name = name,
    unknowns = unknowns,
    is_known = #unknowns.slots == 0,
    size = math.max(#unknowns.is_whole, 1),
    width = math.max(#unknowns.names, 1),
    points = native.array { { 0 } },
    model_at = binder(unknowns, math.min(3 * (chosen.particles + FEWEST_LEARNERS), 1e5)),
    kernels = {},
  }, Side)
  self.spares = self.points
  if not self.is_known then self:draw(chosen) end
  self.example = self:values_at(self.points[#self.points // 2 + 1]:totable())
  self.model = self:attempt(self.example, function(model) return model end)
  self.reason = explain.density(self.model).reason
  return self
end

---@param point number[]
---@return number[] values, number log_prior
function Side:values_at(point)
  if self.is_known then return { 0 }, 0 end
  return self.unknowns:decode(point)
end

--- Runs an action on the model with these values, and names them in any error.
---@generic T
---@param values number[]
---@param action fun(model: onset.Model): T
---@return T
function Side:attempt(values, action)
  if self.is_known then return action(self.unknowns.model) end
  return self.unknowns:attempt(
    values,
    action,
    ("onset.detector: the prior of '%s'"):format(self.name)
  )
end

--- The results of an action on the model at each spare point.
---@generic T
---@param action fun(model: onset.Model): T
---@return T[]
function Side:at_spares(action)
  local results = {}
  for i, point in ipairs(self.spares:totable()) do
    results[i] = self:attempt((self:values_at(point)), action)
  end
  return results
end

--- A kernel that gives NaN where it fails, since a move may propose anything.
---@param f function
---@param signature onset.compile.Signature
---@param reason? string
---@return onset.Kernel
function Side:compile(f, signature, reason)
  signature.lenient = true
  table.insert(self.kernels, compile(f, signature, reason))
  return self.kernels[#self.kernels]
end

return Side
