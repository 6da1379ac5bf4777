-- Draws from a bare density by Markov chains. Chains run once, to fill a pool of states. Each draw then
-- picks a state and moves on from it for as long as the chains take to forget. So draws are
-- independent, any thread can make any one, and the pool's own error is all but washed out.
local compile = require "onset.compile"
local counts = require "onset.model.counts"
local density = require "onset.model.density"
local mass = require "onset.model.mass"
local native = require "onset.native"
local rng = require "onset.rng"

local huge = math.huge
local chain = {}

local LOST_AT_BOUNDS = 1e-3 -- draws that would round onto a bound stop just short of it

--- A Gibbs sweep over a state: the bits or spins, and then their log density. It ends by proposing
--- to flip them all, which carries a chain between the two halves of a symmetric model.
---@param model onset.Model
---@return onset.Kernel
local function gibbs_sweep(model)
  local space = model.space
  local size, total = space.size, space.lower[1] + space.upper[1]
  return compile(function(state, generator)
    local x, mirror, gain = table.move(state, 1, size, 1, {}), {}, density.flip_gain(model)
    for i = 1, size do
      if generator:uniform() * (1 + math.exp(-gain(x, i))) < 1 then x[i] = total - x[i] end
      mirror[i] = total - x[i]
    end
    x[size + 1] = density.number(model, "log_density", density.raw(model, space:from_list(x)))
    mirror[size + 1] = density.raw(model, space:from_list(mirror))
    return generator:uniform() * (1 + math.exp(x[size + 1] - mirror[size + 1])) < 1 and mirror or x
  end, { input = size + 1, output = size + 1, random = true })
end

--- A block of states of positive density, from random states that range from sparse to dense.
---@param space onset.Space
---@param kernel onset.Kernel
---@return onset.Array?, onset.Failure?
local function starting_states(space, kernel)
  local generator, states = rng.at(1, rng.salt.check, 0, 0), {}
  for try = 0, 4 * native.block do
    local x, fill = {}, try < 2 and try or generator:uniform()
    for i = 1, space.size do
      x[i] = 0.0 + (generator:uniform() < fill and space.upper[i] or space.lower[i])
    end
    local height, failure = kernel.native:at(space:from_list(x))
    if height ~= height or not height then return nil, failure or { point = space:from_list(x) } end
    x[#x + 1] = height
    if height > -huge then states[#states + 1] = x end
    if #states == native.block then break end
  end
  if #states == 0 then return nil, { reason = "its density is 0 at every state tried" } end
  for i = 1, native.block - #states do
    states[#states + 1] = states[i]
  end
  return native.array(states)
end

--- A Metropolis sweep over a vector of counts and its log density, and states about the modes.
---@param model onset.Model
---@param modes onset.CountMode[]
---@return onset.native.Function, onset.Array
local function count_chains(model, modes)
  local size, states = model.space.size, {}
  for lane = 1, native.block do
    local mode = modes[lane % #modes + 1]
    states[lane] = table.move(mode.centre, 1, size, 1, { [size + 1] = mode.height })
  end
  local sweep = compile(function(state, generator)
    local x, height = table.move(state, 1, size, 1, {}), state[size + 1]
    for i, span in ipairs(modes[1].spans) do
      -- A span is about sixteen standard deviations long.
      local proposal = table.move(x, 1, size, 1, {})
      proposal[i] = x[i] + (generator:normal(0, 1 + (span.last - span.first) / 8) + 0.5) // 1
      local proposed = density.log(model, proposal)
      if generator:exponential() > height - proposed then
        x[i], height = proposal[i], proposed
      end
    end
    x[size + 1] = height
    return x
  end, { input = size + 1, output = size + 1, random = true })
  return sweep.native, (native.array(states))
end

--- A move, states to start from, and how many moves those still need.
---@param model onset.Model
---@param kernel onset.Kernel
---@param warmup integer
---@return onset.native.Function? move, any states_or_failure, integer? burn_in
local function start(model, kernel, warmup)
  if model.space.two_valued then
    local states, failure = starting_states(model.space, kernel)
    return states and gibbs_sweep(model).native, states or failure, warmup
  end
  if model.space.kind == "count" then
    local peaks, failure = counts.modes(model.space, kernel)
    if not peaks then return nil, failure end
    local move, states = count_chains(model, peaks)
    return move, states, warmup
  end
  local modes, failure = mass.survey(model.space, kernel, LOST_AT_BOUNDS)
  if not modes then return nil, failure end
  local move, states = modes:metropolis(warmup)
  if not move then return mass.failed(model.space, states) end
  return move, states, 0
end

---@param model onset.Model
---@param kernel onset.Kernel the density, from mass.kernel
---@param warmup? integer moves
---@return onset.native.Function?, onset.Failure?
function chain.sampler(model, kernel, warmup)
  local space = model.space
  local move, states, burn_in = start(model, kernel, warmup or (kernel.compiled and 200 or 50))
  if not move then return nil, states end
  local spacing, failure = native.measure_chains(move, states, burn_in)
  if not spacing then return mass.failed(space, failure) end
  local rounds = math.floor(math.min(math.max(1e7 / (spacing * move:cost()), 8), 64))
  local pool
  pool, failure = native.collect_chains(move, states, spacing, rounds)
  if not pool then return mass.failed(space, failure) end

  local moved = native.pipeline(native.table(pool), move, spacing)
  return native.pipeline(moved, mass.observer(space))
end

return chain
