local examples = require "examples"
local helpers = require "helpers"
local ising = require "onset.models.ising"
local onset = require "onset"
local source = require "onset.model.source"

local fails, mean_is, share_is = helpers.fails, helpers.mean_is, helpers.share_is
local exp, log = math.exp, math.log
local SEED = { seed = 1 }

local function bare(f, dim, support)
  return onset.model { log_density = f, dim = dim, support = support }
end
local function itself(x) return x end

describe("draws from a bare continuous density", function()
  it("are not drawn into a funnel, as of a normal-gamma density", function()
    local funnel = onset.model {
      dim = 2,
      support = { lower = { -math.huge, 0 } },
      log_density = function(x) return -x[1] ^ 2 * x[2] / 2 + 2.5 * math.log(x[2]) - x[2] end,
    }
    helpers.mean_is(3, (funnel:draw(4000, { seed = 1 })), function(x) return x[2] end)
  end)

  it("have the right moments, and no autocorrelation", function()
    helpers.both_ways(function(wrap, way)
      local draws = bare(wrap(function(x) return -(x - 1000) ^ 2 / 0.02 end)):draw(20000, SEED)
        - 1000
      mean_is(0, draws, itself, way)
      mean_is(0.01, draws, function(x) return x ^ 2 end, way)
      mean_is(0, draws:slice(2) * draws:slice(1, #draws - 1), itself, way)
    end)
  end)

  it("share separated modes rightly", function()
    local draws = bare(
      function(x) return log(exp(-(x + 40) ^ 2 / 2) + 30 * exp(-(x - 60) ^ 2 / 0.02)) end
    ):draw(40000, SEED)
    share_is(0.75, draws, function(x) return x > 0 end)
  end)

  it("reach heavy tails", function()
    local draws = bare(function(x) return -log(1 + x ^ 2) end):draw(100000, SEED)
    for _, cut in ipairs { 1, 30, 500 } do
      share_is(1 - 2 * math.atan(cut) / math.pi, draws, function(x) return math.abs(x) > cut end)
    end
  end)

  it("keep to a bounded support", function()
    local draws = bare(function(x) return -0.5 * log(x) - 2 * x end, nil, { lower = 0 }):draw(
      40000,
      SEED
    )
    assert.is_true(draws:min() > 0)
    mean_is(0.25, draws, itself)
  end)

  it("follow a banana", function()
    local draws = bare(function(x) return -x[1] ^ 2 / 2 - (x[2] - x[1] ^ 2) ^ 2 / 2 end, 2):draw(
      20000,
      SEED
    )
    mean_is(1, draws, function(x) return x[2] end)
    mean_is(3, draws, function(x) return (x[2] - 1) ^ 2 end)
  end)

  it("follow correlations in twenty dimensions", function()
    local draws = bare(function(x)
      local total = -x[1] ^ 2 / 2
      for i = 2, 20 do
        total = total - (x[i] - x[i - 1]) ^ 2 / 2
      end
      return total
    end, 20):draw(5000, SEED)
    mean_is(20, draws, function(x) return x[20] ^ 2 end)
    mean_is(5, draws, function(x) return x[5] * x[20] end)
  end)

  it("need only a gradient", function()
    local student =
      onset.model { gradient = function(x) return -6 * (x - 50) / (5 + (x - 50) ^ 2) end }
    mean_is(5 / 3, student:draw(40000, SEED), function(x) return (x - 50) ^ 2 end)
  end)

  it("need only a gradient, even a steep one between two modes", function()
    local two = onset.model {
      gradient = function(x) return -x + 12 / (1 + 0.3 / 0.7 * exp(-12 * x + 72)) end,
    }
    mean_is(8.4, two:draw(20000, SEED), itself)
  end)

  it("come one at a time from a generator", function()
    local model, draws = bare(function(x) return -(x - 2) ^ 2 / 2 end), {}
    local rng, twin = onset.rng(4), onset.rng(4)
    for i = 1, 3000 do
      draws[i] = model:sample(rng)
      assert.are.equal(draws[i], model:sample(twin))
    end
    mean_is(2, draws, itself)
  end)

  it("are refused for an improper density", function()
    fails(function()
      bare(function(x) return -log(1 + math.abs(x)) end):draw(10)
    end, "improper")
  end)
end)

describe("draws from a bare discrete density", function()
  it("match enumeration by hand", function()
    local model = examples.rbm.before
    local total, both = 0, 0
    for _, x in ipairs(helpers.corners(8, 0, 1)) do
      total, both =
        total + exp(model:log_density(x)), both + x[4] * x[7] * exp(model:log_density(x))
    end
    share_is(both / total, model:draw(100000, SEED), function(x) return x[4] + x[7] == 2 end)
  end)

  it("by Gibbs sampling have a chain's correlations", function()
    local draws, bond = ising({ size = 50, coupling = 0.6 }):draw(20000, SEED), onset.math.tanh(0.6)
    mean_is(0, draws, function(x) return x[25] end)
    mean_is(bond, draws, function(x) return x[1] * x[2] end)
    mean_is(bond ^ 3, draws, function(x) return x[30] * x[33] end)
  end)

  it("by Gibbs sampling keep to hard constraints", function()
    local function apart(x)
      for i = 2, #x do
        if x[i] == 1 and x[i - 1] == 1 then return -math.huge end
      end
      return 0
    end
    local draws = bare(apart, 30, "binary"):draw(10000, SEED)
    share_is(1, draws, function(x) return apart(x) == 0 end)
    share_is(832040 / 2178309, draws, function(x) return x[1] == 1 end) -- Fibonacci numbers count them
  end)

  it("cover vectors of counts that are too many to list", function()
    local draws = bare(function(x)
      local total = 0
      for i = 1, 6 do
        total = total + x[i] * log(2 * i) - onset.math.lgamma(x[i] + 1)
      end
      return total
    end, 6, "count"):draw(20000, SEED)
    mean_is(12, draws, function(x) return x[6] end)
    share_is(exp(-2), draws, function(x) return x[1] == 0 end)
  end)

  it("cover counts", function()
    local draws = bare(function(x) return x * log(0.9) end, nil, "count"):draw(50000, SEED)
    mean_is(9, draws, itself)
    share_is(0.1, draws, function(x) return x == 0 end)
  end)
end)

describe("draws", function()
  it("depend on the seed alone, and report it", function()
    for _, model in ipairs { examples.quartic.before, examples.rbm.before, onset.dist.gamma(2, 1) } do
      local draws, seed = model:draw(30000)
      local function again() return model:draw(30000, { seed = seed }):totable() end
      assert.are.same(draws:totable(), helpers.with_threads(1, again))
      assert.are.same(draws:slice(1, 5):totable(), model:draw(5, { seed = seed }):totable())
      assert.are_not.same(draws:slice(1, 50):totable(), model:draw(50):totable())
    end
  end)

  it("from a user's sampler are the same compiled and called back", function()
    local function sample(rng)
      if rng:uniform() < 0.3 then
        return { rng:gamma(2, 1) + rng:normal(), rng:poisson(rng:uniform(1, 9)) }
      end
      return { rng:normal(5, 1), rng:integer(1, 6) }
    end
    local function draws(f)
      return onset
        .model({ dim = 2, log_density = function() return 0 end, sample = f })
        :draw(500, SEED)
        :totable()
    end
    assert.is_true(source.kernel(sample, 2).compiled)
    assert.are.same(draws(helpers.uncompilable(sample)), draws(sample))
  end)

  it("name a sampler that goes wrong, and the draw", function()
    helpers.both_ways(function(wrap)
      local model = onset.model {
        log_density = function() return 0 end,
        sample = wrap(function(rng) return rng:uniform() < 0.99 and 1 or nil end),
      }
      fails(function() model:draw(5000, SEED) end, "sample returned nil", "draw ")
    end)
  end)

  it("from a pool are its present observations, evenly", function()
    local draws = onset.pool({ 1, onset.missing, 2, 2, 7 }):draw(20000, SEED)
    share_is(0.5, draws, function(x) return x == 2 end)
    share_is(0.25, draws, function(x) return x == 7 end)
    assert.are.same({ 3, 4 }, onset.pool({ { 3, 4 }, { 5, onset.missing } }):sample(onset.rng(1)))
    fails(function() onset.pool {} end, "no observations")
    fails(function() onset.pool { 1, math.huge } end, "observation 2 is infinite")
  end)
end)

it("a lattice gives a density's averages far more closely than its size would suggest", function()
  local table_of =
    source.for_simulation(bare(function(x) return -x[1] ^ 2 / 2 - (x[2] - x[1]) ^ 2 / 2 end, 2))
  local second, tail = table_of.rows:column(2), 0
  helpers.close(2, (table_of.weights * second ^ 2):sum(), 1e-6)
  for i, x in ipairs(second) do
    tail = tail + (x > 4 * math.sqrt(2) and table_of.weights[i] or 0)
  end
  helpers.close(3.1671e-5, tail, 1e-6)
end)
