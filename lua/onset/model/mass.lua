-- The total mass of a log density over a space: by cubature if it is real, and else by summation.
-- As kernels do, these functions return nil and a failure when they cannot give a right answer.
local Space = require "onset.model.space"
local compile = require "onset.compile"
local grid = require "onset.model.grid"
local native = require "onset.native"

local huge = math.huge
local mass = {}

--- The density as kernels want it: a real space is replaced by its unconstrained one.
---@param space onset.Space
---@param u onset.Point
---@param log_density fun(x: onset.Point): number
---@return number
function mass.height(space, u, log_density)
  if not space.bounded then return log_density(u) end
  local x, log_jacobian, inside = space:constrain(space:to_list(u))
  return inside and log_density(x) + log_jacobian or -huge
end

---@param space onset.Space
---@param log_density fun(x: onset.Point): number
---@return onset.Kernel
function mass.kernel(space, log_density)
  local function unconstrained(u) return mass.height(space, u, log_density) end
  return compile(space.bounded and unconstrained or log_density, {
    input = space.dim or 0,
    probes = (space.bounded and Space.new(space.dim) or space):probes(),
  })
end

--- The map from a point on such a kernel's scale to the observation that it stands for.
---@param space onset.Space
---@return onset.native.Function
function mass.observer(space)
  local function observation(u) return space.bounded and space:constrain(space:to_list(u)) or u end
  return compile(observation, { input = space.dim or 0, output = space.dim or 0 }).native
end

---@type onset.Kernel?
local exponential

---@param logs onset.Array
---@return onset.Array
function mass.exponentials(logs)
  exponential = exponential or compile(math.exp, { input = 0, infinite = true })
  return (assert(exponential.native:map(logs)))
end

--- Puts a failure's point back on the user's scale.
---@param space onset.Space
---@param failure onset.Failure
---@return nil, onset.Failure
function mass.failed(space, failure)
  if failure.point and space.bounded then
    failure.point = space:constrain(space:to_list(failure.point))
  end
  if failure.point and not failure.error then failure.reason = "log_density returned NaN" end
  return nil, failure
end

--- The mass that rounds onto a bound, or overflows, is lost. It must be negligible, or an improper
--- density would pass for a proper one.
---@param space onset.Space
---@param kernel onset.Kernel
---@param modes onset.native.Modes
---@param share number that may be lost
---@return boolean
local function spills_over(space, kernel, modes, share)
  local heaviest = modes:list()[1]
  local centre, height = heaviest.centre, heaviest.height
  for i = 1, space.size do
    for side = -1, 1, 2 do
      local u, step = table.move(centre, 1, #centre, 1, {}), 1024
      local is_free = space.lower[i] == -huge and space.upper[i] == huge
      while step >= 1 and not is_free do
        local x = space:constrain_one(i, u[i] + side * step)
        local is_sound = space.lower[i] < x and x < space.upper[i] and math.abs(x) < 1e100
        u[i], step = u[i] + (is_sound and side * step or 0), step / 2
      end
      local edge = not is_free and kernel.native:at(space:from_list(u))
      if edge and edge > height + math.log(share) then return true end
    end
  end
  return false
end

--- Finds the modes of a density on a real space.
---@param space onset.Space
---@param kernel onset.Kernel
---@param share number of the mass that may be lost at a bound
---@return onset.native.Modes?, onset.Failure?
function mass.survey(space, kernel, share)
  local modes, failure = native.survey(kernel.native)
  if not modes then return mass.failed(space, failure) end
  if space.bounded and spills_over(space, kernel, modes, share) then
    return nil, { reason = "its density is improper, or piles up too close to a bound" }
  end
  return modes
end

---@param space onset.Space
---@param kernel onset.Kernel from mass.kernel
---@param tolerance number for cubature
---@return number?, onset.Failure?
function mass.log_total(space, kernel, tolerance)
  if space.kind ~= "real" then
    local box, failure = grid.covering(space, kernel)
    if not box then return mass.failed(space, assert(failure)) end
    local total
    total, failure = native.grid_log_sum(box.first, box.size, box.step, kernel.native)
    if total == -huge then return nil, { reason = "its density is 0 everywhere" } end
    if not total then return mass.failed(space, failure) end
    return total
  end
  if space.size > native.max_cubature_dim then
    return nil,
      {
        reason = ("cubature stops at %d dimensions, and it has %d"):format(
          native.max_cubature_dim,
          space.size
        ),
      }
  end
  local modes, failure = mass.survey(space, kernel, 2 * tolerance)
  if not modes then return nil, failure end
  local total
  total, failure = modes:integrate(tolerance)
  if not total then return mass.failed(space, failure) end
  return total
end

return mass
