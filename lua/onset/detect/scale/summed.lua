-- The scale from a sum over weighted states, where the space is small enough.
local Problem = require "onset.detect.scale.problem"
local lattice = require "onset.model.lattice"
local normalizer = require "onset.model.normalizer"
local source = require "onset.model.source"

local huge = math.huge
local summed = {}

--- A model's states with their probabilities: all of them in a small discrete space, or a lattice.
---@param problem onset.ScaleProblem
---@param model onset.Model
---@param other? onset.Model whose mass the lattice should cover too
---@return onset.Source?
function summed.states(problem, model, other)
  local space, is_compiled = model.space, problem.difference.compiled
  if lattice.suits(space) then
    local further = other and other.definition.log_density and normalizer.kernel(other)
    local rows, weights =
      lattice.of(space, normalizer.kernel(model), is_compiled and 1 or 8, further)
    return rows and source.of_rows(rows, weights)
  end
  return space.two_valued and space.size <= (is_compiled and 20 or 14) and source.tabulate(model)
    or nil
end

--- By summing over those.
---@param problem onset.ScaleProblem
---@param states onset.Source
---@return boolean is_settled, number? root
function summed.root(problem, states)
  local differences, weights = problem.difference.native:map(states.rows), states.weights
  if not (differences and weights) then return false end
  -- D is NaN or infinite where the density has underflowed, and must be so nowhere else.
  weights, differences = weights / weights:sum(), differences + 0 * differences
  if (weights + 0 * differences):sum() < 1 - 1e-12 then return false end
  problem.mean = (weights * differences):sum()

  local is_exact = problem.before.space.two_valued
  return true,
    problem:find_root(function(scale)
      local terms = weights * problem:ratios_at(differences, scale)
      local total = terms:sum()
      return (is_exact or terms:max() * Problem.LEAST_EFFECTIVE_DRAWS < total) and math.log(total)
        or huge
    end, problem.difference.compiled and 1e-12 or 1e-9)
end

return summed
