-- Markov chains as the truth of a study. The past carries over the change.
local errors = require "onset.errors"
local settings = require "onset.detect.settings"
local stepwise = require "onset.study.stepwise"

local chains = {}

--- Refuses a study in which anything but chains of the same states meet.
---@param before any
---@param after any
---@param inner onset.DetectorInner?
function chains.check(before, after, inner)
  if inner and not inner.chains then
    errors.raise "onset.simulate: chains need a detector of chains, or an object of your own"
  end
  if not (settings.is_chain(before) and settings.is_chain(after)) then
    errors.raise "onset.simulate: for a stream of symbols, 'before' and 'after' must both be chains"
  end
  local alphabet = inner and inner.chains.alphabet or before.alphabet
  if not (alphabet:equals(before.alphabet) and alphabet:equals(after.alphabet)) then
    errors.raise "onset.simulate: the chains' states differ; fit them all with the same 'states'"
  end
end

--- Feeds any object with `update` and `reset` the symbols that the kernels would draw.
---@param before onset.Chain
---@param after onset.Chain
---@param chosen { detector: table, seed: integer, max_steps: integer }
---@return onset.Runner
function chains.stepwise(before, after, chosen)
  local detector, alphabet, depth, past =
    chosen.detector, before.alphabet, math.max(before.depth, after.depth), {}
  local function source_of(model)
    local function draw(_, count, seed, salt, stream, index)
      local start = alphabet:encode(past, "onset.simulate")
      local all = alphabet:decode(model:reader():simulate(start, count, seed, salt, stream, index))
      past = table.move(all, math.max(#all - depth + 1, 1), #all, 1, {})
      return { totable = function() return table.move(all, #all - count + 1, #all, 1, {}) end }
    end
    return { sampler = { draw = draw }, width = 0 }
  end
  local forgetful = {
    update = function(_, symbol) return detector:update(symbol) end,
    reset = function()
      past = {}
      detector:reset()
    end,
  }
  return stepwise(
    source_of(before),
    source_of(after),
    { detector = forgetful, seed = chosen.seed, max_steps = chosen.max_steps }
  )
end

return chains
