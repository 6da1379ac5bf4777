-- The posterior of the number of components for a handful of points, by summing over every
-- allocation, with quadrature for each cluster. It shares nothing with the sampler.
local helpers = require "helpers"
local lgamma = require("onset").math.lgamma

local STEP = 0.25 -- of the logarithm of a precision or of its rate

local function normal(x, mean, variance)
  return math.exp(-(x - mean) ^ 2 / (2 * variance)) / math.sqrt(2 * math.pi * variance)
end

--- The gamma probability of a step of log x.
local function gamma_mass(x, shape, rate)
  return STEP * math.exp(shape * math.log(rate * x) - rate * x - lgamma(shape))
end

--- For each subset of the points, as bits, their density under one component of this precision.
local function exact_clusters(y, prior, precision)
  local densities = {}
  for subset = 0, (1 << #y) - 1 do
    local density, mean, variance = 1, prior.mean, prior.mean_variance
    for i, x in ipairs(y) do
      if subset >> (i - 1) & 1 == 1 then
        local total = variance + 1 / precision
        density = density * normal(x, mean, total)
        mean, variance = mean + variance / total * (x - mean), variance / (total * precision)
      end
    end
    densities[subset] = density
  end
  return densities
end

--- Likewise the probability that they round as they did.
local function rounded_clusters(y, prior, precision, resolution)
  local probabilities, reach, width = {}, 5 * math.sqrt(prior.mean_variance), resolution / 8
  for mean = prior.mean - reach, prior.mean + reach, width do
    local function density(x) return normal(x, mean, 1 / precision) end
    local products = { [0] = width * normal(mean, prior.mean, prior.mean_variance) }
    for i, x in ipairs(y) do
      local cell = helpers.integral(density, x - resolution / 2, x + resolution / 2, 16)
      for subset = 0, (1 << (i - 1)) - 1 do
        products[subset | 1 << (i - 1)] = products[subset] * cell
      end
    end
    for subset = 0, #products do
      probabilities[subset] = (probabilities[subset] or 0) + products[subset]
    end
  end
  return probabilities
end

--- Sums over the ways to share the points of `left` among components 1 to k.
local function allocations(clusters, alphas, k, left)
  local sum, subset = 0, left
  repeat
    local size = 0
    for bit = 0, 7 do
      size = size + (subset >> bit & 1)
    end
    local rest = k > 1 and allocations(clusters, alphas, k - 1, left ~ subset) or 1
    sum = sum + rest * clusters[subset] * math.exp(lgamma(alphas[k] + size) - lgamma(alphas[k]))
    subset = (subset - 1) & left
  until k == 1 or subset == left
  return sum
end

local function add_evidence(evidence, y, prior, by_precision, rate, mass)
  local clusters, alphas, total = { [0] = 1 }, {}, 0
  for _, node in ipairs(by_precision) do
    local weight = gamma_mass(node.precision, prior.precision_shape, rate)
    for subset = 1, #node.clusters do
      clusters[subset] = (clusters[subset] or 0) + weight * node.clusters[subset]
    end
  end
  for k, probability in ipairs(prior.components) do
    alphas[k] = type(prior.weights) == "table" and prior.weights[k] or prior.weights
    total = total + alphas[k]
    local sum = allocations(clusters, alphas, k, (1 << #y) - 1)
    evidence[k] = (evidence[k] or 0)
      + mass * probability * sum * math.exp(lgamma(total) - lgamma(total + #y))
  end
end

--- Takes a prior in full, for data with a spread of about 1.
return function(y, prior, resolution)
  local by_precision, evidence = {}, {}
  for level = -8, resolution and 4 or 40, STEP do
    local precision = math.exp(level)
    local clusters = (resolution and rounded_clusters or exact_clusters)(
      y,
      prior,
      precision,
      resolution
    )
    by_precision[#by_precision + 1] = { precision = precision, clusters = clusters }
  end
  if prior.precision_rate then
    add_evidence(evidence, y, prior, by_precision, prior.precision_rate, 1)
  else
    for level = -25, 5, STEP do
      local rate = math.exp(level)
      local mass = gamma_mass(rate, prior.rate_shape, prior.rate_rate)
      add_evidence(evidence, y, prior, by_precision, rate, mass)
    end
  end
  evidence = require("onset").array(evidence)
  return (evidence / evidence:sum()):totable()
end
