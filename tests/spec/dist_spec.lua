local helpers = require "helpers"
local onset = require "onset"

local close, fails, mean_is, share_is =
  helpers.close, helpers.fails, helpers.mean_is, helpers.share_is
local dist, exp, log, pi = onset.dist, math.exp, math.log, math.pi

-- A distribution, a point with its density worked out by hand, and a range to test draws on.
local CONTINUOUS = {
  { dist.normal(1, 2), 3, exp(-0.5) / math.sqrt(8 * pi), -1, 2 },
  { dist.uniform(1, 5), 2, 0.25, 1.5, 2 },
  { dist.exponential(2), 1, 2 * exp(-2), 0.2, 1 },
  { dist.gamma(3, 2), 1, 4 * exp(-2), 0.5, 2 },
  { dist.gamma(0.5, 1), 1, exp(-1) / math.sqrt(pi), 0.1, 1 },
  { dist.beta(2, 3), 0.5, 1.5, 0.1, 0.4 },
  { dist.student_t(3, 1, 2), 1, 1 / (pi * math.sqrt(3)), 2, 9 },
  { dist.cauchy(1, 2), 3, 1 / (4 * pi), -8, 0 },
  { dist.half_normal(2), 0, 1 / math.sqrt(2 * pi), 1, 3 },
  { dist.half_cauchy(2), 2, 1 / (2 * pi), 1, 10 },
  { dist.lognormal(0, 0.5), 1, 2 / math.sqrt(2 * pi), 0.5, 1.2 },
}

local DISCRETE = {
  { dist.poisson(3), 2, 4.5 * exp(-3) },
  { dist.bernoulli(0.3), 0, 0.7 },
  { dist.binomial(4, 0.25), 1, 27 / 64 },
  { dist.negative_binomial(2, 2), 1, 0.25 },
  { dist.discrete_uniform(-2, 5), -2, 1 / 8 },
  { dist.categorical { 0.2, 0.5, 0.3 }, 3, 0.3 },
}

local function without_extras(model)
  local given = model.definition
  local bare = onset.model { log_density = given.log_density, support = given.support }
  return bare(model.parameters)
end

local function one_by_one(model, count)
  local rng, draws = onset.rng(2), {}
  for i = 1, count do
    draws[i] = model:sample(rng)
  end
  return draws
end

describe("onset.dist", function()
  for _, case in ipairs(CONTINUOUS) do
    local model, x, density, from, to = table.unpack(case)
    it(tostring(model) .. " has a normalised density, and draws that follow it", function()
      close(log(density), model:log_density(x), 1e-12)
      close(0, without_extras(model):log_normalizer(), 1e-6)
      local mass = helpers.integral(function(v) return exp(model:log_density(v)) end, from, to, 200)
      share_is(mass, model:draw(50000, { seed = 1 }), function(v) return from < v and v < to end)
      assert.is_true(model:explain().compiled and model:explain().sample.compiled)
    end)
  end

  for _, case in ipairs(DISCRETE) do
    local model, x, probability = table.unpack(case)
    it(tostring(model) .. " has normalised probabilities, and draws that follow them", function()
      close(log(probability), model:log_density(x), 1e-12)
      close(0, without_extras(model):log_normalizer(), 1e-12)
      share_is(probability, model:draw(50000, { seed = 1 }), function(v) return v == x end)
      share_is(probability, one_by_one(model, 10000), function(v) return v == x end)
      assert.are.equal(-math.huge, model:log_density(0.5))
      assert.are.equal(-math.huge, model:log_density(-3))
      assert.is_true(model:explain().compiled and model:explain().sample.compiled)
    end)
  end

  it("has a Dirichlet distribution", function()
    local model = dist.dirichlet { 1, 2, 3 }
    close(log(60 * 0.3 * 0.25), model:log_density { 0.2, 0.3, 0.5 }, 1e-12)
    assert.are.equal(-math.huge, model:log_density { 0.2, 0.3, 0.6 })
    mean_is(1 / 7, model:draw(20000, { seed = 1 }), function(x) return x[2] * x[3] end)
    close(1, dist.dirichlet({ 1e-3, 1e-3 }):draw(1, { seed = 1 }):sum(), 1e-12)
  end)

  it("has a multivariate normal distribution", function()
    local model = dist.multivariate_normal({ 1, 2 }, { { 2, 1 }, { 1, 3 } })
    close(-log(2 * pi) - log(5) / 2 - 0.3, model:log_density { 2, 2 }, 1e-12)
    close(-1, model:laplacian { 0, 0 }, 1e-12)
    mean_is(1, model:draw(20000, { seed = 1 }), function(x) return (x[1] - 1) * (x[2] - 2) end)
    fails(
      function() dist.multivariate_normal({ 0, 0 }, { { 1, 2 }, { 2, 1 } }) end,
      "positive definite"
    )
    fails(function() dist.multivariate_normal({ 0, 0 }, { { 1, 0.5 }, { 0, 1 } }) end, "symmetric")
  end)

  it("is right at the edges of supports and parameters", function()
    assert.are.equal(0, dist.gamma(1, 1):log_density(0))
    assert.are.equal(-math.huge, dist.lognormal(0, 1):log_density(0))
    assert.are.equal(-math.huge, dist.exponential(1):log_density(-1))
    assert.are.equal(0, dist.poisson(0):log_density(0))
    assert.are.equal(0, dist.binomial(3, 1):log_density(3))
    assert.are.same({ 1, 1 }, dist.bernoulli(1):draw(2):totable())
    close(1e9, dist.poisson(1e9):draw(1, { seed = 1 })[1], 4 * math.sqrt(1e9))
  end)

  it("takes a prior for any argument", function()
    local model = dist.normal(dist.normal(0, 3), dist.uniform(1, 3))
    mean_is(9 + 13 / 3, model:draw(20000, { seed = 1 }), function(x) return x ^ 2 end)
    share_is(
      0.25,
      dist.categorical(dist.dirichlet { 1, 3 }):draw(20000, { seed = 1 }),
      function(x) return x == 1 end
    )
    mean_is(
      1,
      dist.uniform(0, dist.uniform(1, 3)):draw(20000, { seed = 1 }),
      function(x) return x end
    )
    mean_is(
      2,
      dist.poisson(onset.pool { 1, 3 }):draw(20000, { seed = 1 }),
      function(x) return x end
    )
    fails(function() model:log_density(0) end, "priors")
    fails(
      function() dist.normal(0, dist.normal(0, 1)):draw(100, { seed = 1 }) end,
      "'sd' must be a positive number"
    )
  end)

  it("names a bad argument and the line", function()
    fails(function() dist.normal(0, -1) end, helpers.HERE, "dist.normal", "'sd'", "-1")
    fails(function() dist.poisson() end, "'rate' is required")
    fails(function() dist.uniform(2, 1) end, "must be below")
    fails(function() dist.binomial(2.5, 0.5) end, "'n' must be a whole number")
    fails(function() dist.categorical { 0.5, 0.6 } end, "sum to 1.1")
    fails(function() dist.normal(0, 1) { sigma = 2 } end, "'sigma'")
  end)
end)
