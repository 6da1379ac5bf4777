-- Where a model's observations live. A bounded space is also the image of the whole real space, on
-- which scores, integrals and Markov chains do their work.
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"

local huge, log, exp, log1p = math.huge, math.log, math.exp, native.special.LOG1P

---@alias onset.Point number|number[]

---@class onset.Space
---@field kind "real"|"count"|"binary"|"spin"
---@field dim? integer nil where a point is a number
---@field size integer
---@field lower number[]
---@field upper number[]
---@field bounded boolean real, with a finite bound
---@field two_valued boolean
local Space = {}
Space.__index = Space

local NAMED = { real = { -huge, huge }, count = { 0, huge }, binary = { 0, 1 }, spin = { -1, 1 } }
local bound = options.either(options.number, options.list(options.number))

Space.check_dim = options.integer(1, 10000)
Space.check_support = options.either(
  options.choice("real", "binary", "spin", "count"),
  options.nested("support", { lower = bound, upper = bound, integer = options.boolean })
)

---@param name string
---@param given onset.Point
---@param size integer
---@return number[]
local function bounds_for(name, given, size)
  if type(given) == "table" and #given ~= size then
    errors.raise("support: '%s' has %d values, but the model's dim is %d", name, #given, size)
  end
  local bounds = {}
  for i = 1, size do
    bounds[i] = type(given) == "table" and given[i] or given
  end
  return bounds
end

---@param dim? integer
---@param support? string|{ lower?: onset.Point, upper?: onset.Point, integer?: boolean }
---@return onset.Space
function Space.new(dim, support)
  local kind, range = support or "real", {}
  if type(support) == "table" then
    kind, range = support.integer and "count" or "real", support
  end
  local size, bounded = dim or 1, false
  local lower = bounds_for("lower", range.lower or NAMED[kind][1], size)
  local upper = bounds_for("upper", range.upper or NAMED[kind][2], size)
  for i = 1, size do
    if lower[i] > upper[i] or (kind == "real" and lower[i] == upper[i]) then
      errors.raise("support: 'lower' (%g) must be below 'upper' (%g)", lower[i], upper[i])
    end
    if kind == "count" and (lower[i] == -huge or lower[i] ~= math.floor(lower[i])) then
      errors.raise "support: 'lower' must be a whole number when 'integer' is set"
    end
    bounded = bounded or (kind == "real" and (lower[i] > -huge or upper[i] < huge))
  end
  local two_valued = kind == "binary" or kind == "spin"
  return setmetatable({
    kind = kind,
    dim = dim,
    size = size,
    lower = lower,
    upper = upper,
    bounded = bounded,
    two_valued = two_valued,
  }, Space)
end

---@param other onset.Space
---@return boolean
function Space:equals(other)
  local same = self.kind == other.kind and self.dim == other.dim
  for i = 1, self.size do
    same = same and self.lower[i] == other.lower[i] and self.upper[i] == other.upper[i]
  end
  return same
end

---@param x any a point
---@return number[]
function Space:to_list(x) return self.dim and x or { x } end

---@param list number[]
---@return onset.Point
function Space:from_list(list) return self.dim and list or list[1] end

--- A user's point as a float, or a fresh list of them.
---@param x any
---@param owner string
---@return onset.Point, boolean missing
function Space:read(x, owner)
  local list, missing = x, false
  if type(x) == "number" and self.size == 1 then list = { x } end
  local fits = (list ~= x or self.dim)
    and (type(list) == "table" or native.is_array(list))
    and #list == self.size
  local point = {}
  for i = 1, self.size do
    if not fits or type(list[i]) ~= "number" then
      local expected = self.dim and ("a row of %d numbers"):format(self.dim) or "a number"
      errors.raise("%s: x must be %s, got %s", owner, expected, errors.show(x))
    end
    point[i], missing = list[i] + 0.0, missing or list[i] ~= list[i]
  end
  return self:from_list(point), missing
end

---@param x onset.Point
---@return boolean
function Space:contains(x)
  if self.kind == "real" and not self.bounded then return true end
  local list, lower, upper = self:to_list(x), self.lower, self.upper
  for i = 1, self.size do
    local value = list[i]
    if self.two_valued then
      if value ~= lower[i] and value ~= upper[i] then return false end
    elseif
      value < lower[i]
      or value > upper[i]
      or (self.kind == "count" and value ~= math.floor(value))
    then
      return false
    end
  end
  return true
end

--- One coordinate from the real line into its range.
---@param i integer
---@param u number
---@return number x
---@return number slope dx/du
---@return number log_slope
---@return number log_slope_rate its derivative
function Space:constrain_one(i, u)
  local lower, upper = self.lower[i], self.upper[i]
  if lower == -huge and upper == huge then return u, 1, 0, 0 end
  if upper == huge then return lower + exp(u), exp(u), u, 1 end
  if lower == -huge then return upper - exp(u), -exp(u), u, 1 end
  -- A branch and not math.abs, whose kink would spoil the derivative at the midpoint.
  local sign = u > 0 and -1 or 1
  local width, odds = upper - lower, exp(sign * u)
  local share = odds / (1 + odds)
  local x = (u > 0 and upper or lower) + sign * width * share
  return x,
    width * share * (1 - share),
    log(width) + sign * u - 2 * log1p(odds),
    sign * (1 - 2 * share)
end

---@param u number[]
---@return onset.Point x, number log_jacobian, boolean inside false where x has rounded onto a bound
function Space:constrain(u)
  local list, log_jacobian, inside = {}, 0, true
  for i = 1, self.size do
    local x, _, log_slope = self:constrain_one(i, u[i])
    list[i], log_jacobian = x, log_jacobian + log_slope
    inside = inside and self.lower[i] < x and x < self.upper[i]
  end
  return self:from_list(list), log_jacobian, inside
end

--- How near to a bound a point is taken to be, at the nearest.
---@param edge number
---@return number
local function margin(edge) return math.max(1e-100, math.abs(edge) * 2 ^ -50) end

---@param x onset.Point
---@return number[]
function Space:unconstrain(x)
  local list, u = self:to_list(x), {}
  for i = 1, self.size do
    local lower, upper = self.lower[i], self.upper[i]
    local above = lower > -huge and math.max(list[i] - lower, margin(lower))
    local below = upper < huge and math.max(upper - list[i], margin(upper))
    local odds = above and below and above / below or above or below
    u[i] = odds and log(odds) or list[i]
  end
  return u
end

local SPREAD = { 0.37, -1.3, 2.1, -0.55, 0.0, 7.7, 1.0 }

--- A few assorted points, at which to compare two functions.
---@return onset.Point[]
function Space:probes()
  local points = {}
  for k = 1, 5 do
    local list = {}
    for i = 1, self.size do
      local u, lower, upper = SPREAD[(k * i + i // 3) % #SPREAD + 1], self.lower[i], self.upper[i]
      if self.kind == "real" then
        list[i] = self:constrain_one(i, u)
      else
        local count = math.min(lower + math.abs(3 * u) // 1, upper)
        list[i] = 0.0 + (self.two_valued and (u > 0 and upper or lower) or count)
      end
    end
    points[k] = self:from_list(list)
  end
  return points
end

---@return string
function Space:__tostring()
  local text = self.kind
  if self.bounded or (self.kind == "count" and not self:equals(Space.new(self.dim, "count"))) then
    text = ("%s from %s to %s"):format(
      text,
      errors.show(self:from_list(self.lower)),
      errors.show(self:from_list(self.upper))
    )
  end
  return self.dim and ("%s, dim %d"):format(text, self.dim) or text
end

return Space
