-- Derivatives and differences of functions of a list. Called plainly, these use finite differences;
-- inside a compiled function they are exact (see derivatives.lua).
local calculus = {}

local abs, EPSILON, NAN = math.abs, 2 ^ -52, 0 / 0
local MOST_TRIES, MOST_WIDENINGS = 9, 6

--- First and second derivatives from five points, with the step adjusted until neither rounding nor
--- curvature spoils them. The units of x are unknown, so no fixed step would do.
---@param along fun(x: number): number
---@param x number
---@param centre number along(x)
---@param first_only? boolean
---@return number? first, number? second
local function smooth_slopes(along, x, centre, first_only)
  local step, narrowed = 2.0 ^ math.floor(math.log(math.max(abs(x), 1), 2) - 10), false
  for try = 1, MOST_TRIES + MOST_WIDENINGS do
    local a, b, c, d = along(x - 2 * step), along(x - step), along(x + step), along(x + 2 * step)
    local odd, even = (c - b) / 2, (b - centre) + (c - centre)
    local third, fourth = (d - a) / 2 - 2 * odd, (a - centre) + (d - centre) - 4 * even
    local noise = 16 * EPSILON * math.max(abs(a), abs(d), abs(centre))
    local signal, bias = abs(even) + odd * odd, abs(fourth) + abs(odd * third)
    if first_only then
      signal, bias = abs(odd), abs(third)
    end
    if not (bias <= 1e-4 * signal + noise and noise < math.huge) then -- luacheck: ignore 581
      if try >= MOST_TRIES then return nil end
      step, narrowed = step / 16, true
    elseif noise > 1e-9 * signal and not narrowed and try <= MOST_WIDENINGS then
      step = step * 8
    else
      return (odd - third / 6) / step, (even - fourth / 12) / step ^ 2
    end
  end
end

--- The same, but exactly on a kink it takes the side to the right.
---@param along fun(x: number): number
---@param x number
---@param centre number
---@param first_only? boolean
---@return number first, number second
local function slopes(along, x, centre, first_only)
  local first, second = smooth_slopes(along, x, centre, first_only)
  if not first then
    x = x + 1e-7 * math.max(abs(x), 1)
    first, second = smooth_slopes(along, x, along(x), first_only)
  end
  return first or NAN, second or NAN
end

---@param x number[]
---@param i integer
---@param value number
---@return number[]
local function with(x, i, value)
  local moved = table.move(x, 1, #x, 1, {})
  moved[i] = value
  return moved
end

---@param f fun(x: number[]): number
---@param x number[]
---@return number value, number[] gradient, number laplacian
function calculus.derivatives(f, x)
  local value, gradient, laplacian = f(with(x, 1, x[1])), {}, 0
  for i = 1, #x do
    local first, second = NAN, NAN
    if abs(value) < math.huge then
      first, second = slopes(function(t) return f(with(x, i, t)) end, x[i], value)
    end
    gradient[i], laplacian = first, laplacian + second
  end
  return value, gradient, laplacian
end

---@param field fun(x: number[]): number[]
---@param x number[]
---@return number[] value, number divergence
function calculus.divergence(field, x)
  local value, divergence = field(with(x, 1, x[1])), 0
  for i = 1, #x do
    divergence = divergence
      + slopes(function(t) return field(with(x, i, t))[i] end, x[i], value[i], true)
  end
  return value, divergence
end

--- Gives a function for how much f rises when coordinate i of x is flipped, where each coordinate
--- takes one of two values.
---@param f fun(x: number[]): number
---@param _size integer the length of x
---@param total number the sum of the two values
---@return fun(x: number[], i: integer): number
function calculus.flip_gain(f, _size, total)
  return function(x, i) return f(with(x, i, total - x[i])) - f(with(x, i, x[i])) end
end

return calculus
