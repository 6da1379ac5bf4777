local helpers = require "helpers"
local onset = require "onset"

local close, fails = helpers.close, helpers.fails
local exp, log, pi, lgamma = math.exp, math.log, math.pi, onset.math.lgamma
local ROOT = log(2 * pi) / 2

local function normalizer(f, dim, support)
  return onset.model({ log_density = f, dim = dim, support = support }):log_normalizer()
end

local function bell(x, mean, sd) return exp(-((x - mean) / sd) ^ 2 / 2) / sd end

describe("the normaliser of a density on the line", function()
  local cases = {
    { "a narrow peak at 1000", function(x) return -(x - 1000) ^ 2 / 2e-6 end, ROOT + log(1e-3) },
    { "a peak at 1e9", function(x) return -(x - 1e9) ^ 2 / 200 end, ROOT + log(10) },
    { "a very wide peak", function(x) return -(x / 1e12) ^ 2 / 2 end, ROOT + log(1e12) },
    { "a very narrow peak", function(x) return -(x / 1e-12) ^ 2 / 2 end, ROOT + log(1e-12) },
    { "a log density near 1e4", function(x) return 1e4 - x ^ 2 / 2 end, ROOT + 1e4 },
    { "a log density near -1e4", function(x) return -1e4 - x ^ 2 / 2 end, ROOT - 1e4 },
    {
      "two separated modes",
      function(x) return log(bell(x, -50, 1) + 3 * bell(x, 50, 1)) end,
      ROOT + log(4),
    },
    {
      "a far and narrow second mode",
      function(x) return log(bell(x, 0, 1) + bell(x, 1000, 0.05)) end,
      ROOT + log(2),
    },
    {
      "a spike on a broad hill",
      function(x) return log(bell(x, 0, 100) + bell(x, 30, 0.05)) end,
      ROOT + log(2),
    },
    { "Cauchy tails", function(x) return -log(1 + x ^ 2) end, log(pi) },
    { "a kink", function(x) return -math.abs(x - 0.3) end, log(2) },
    {
      "a flat top between walls",
      function(x) return (x > 2 and x < 5.3) and 0 or -math.huge end,
      log(3.3),
    },
    { "a mode at a wall", function(x) return x < 1 and -math.huge or -2 * (x - 1) end, log(0.5) },
    { "tails that overflow", function(x) return x - 2 * log(1 + exp(x)) end, 0 },
    {
      "many ripples",
      function(x) return -x ^ 2 / 50 + log(1.2 + math.sin(5 * x)) end,
      ROOT + log(6),
    },
  }
  for _, case in ipairs(cases) do
    it("is right for " .. case[1], function()
      helpers.both_ways(
        function(wrap, way) close(case[3], normalizer(wrap(case[2])), 1e-6, way) end
      )
    end)
  end

  it("is right on bounded supports, with infinite ends too", function()
    close(
      lgamma(0.3) - 0.3 * log(2),
      normalizer(function(x) return -0.7 * log(x) - 2 * x end, nil, { lower = 0 }),
      1e-6
    )
    close(
      log(pi),
      normalizer(function(x) return -log(x * (1 - x)) / 2 end, nil, { lower = 0, upper = 1 }),
      1e-6
    )
    close(3, normalizer(function(x) return x end, nil, { upper = 3 }), 1e-6)
    close(log(4), normalizer(function() return 0 end, nil, { lower = 1000, upper = 1004 }), 1e-6)
    close(
      ROOT + log(0.01),
      normalizer(function(x) return -(x - 1000) ^ 2 / 2e-4 end, nil, { lower = 0 }),
      1e-6
    )
  end)

  it("is right for random mixtures, or else refused", function()
    local rng, refused = onset.rng(1), 0
    for _ = 1, 40 do
      local parts, total = {}, 0
      for k = 1, rng:integer(1, 4) do
        parts[k] =
          { weight = rng:uniform(0.1, 1), mean = rng:normal(0, 100), sd = exp(rng:uniform(-2, 3)) }
        total = total + parts[k].weight
      end
      local ok, found = pcall(normalizer, function(x)
        local sum = 0
        for _, part in ipairs(parts) do
          sum = sum + part.weight * bell(x, part.mean, part.sd)
        end
        return log(sum)
      end)
      if ok then close(ROOT + log(total), found, 1e-6) end
      refused = refused + (ok and 0 or 1)
    end
    assert.are.equal(0, refused)
  end)
end)

describe("the normaliser in several dimensions", function()
  local function correlated(x, rho)
    return -(x[1] ^ 2 - 2 * rho * x[1] * x[2] + x[2] ^ 2) / (2 * (1 - rho ^ 2))
  end
  local cases = {
    {
      "a thin ridge",
      2,
      function(x) return correlated(x, 0.99999) end,
      2 * ROOT + log(1 - 0.99999 ^ 2) / 2,
    },
    {
      "a narrow peak at 1000",
      2,
      function(x) return 1e4 - ((x[1] - 1000) ^ 2 + (x[2] + 700) ^ 2) / 2e-4 end,
      1e4 + 2 * ROOT + log(1e-4),
    },
    {
      "unlike units",
      2,
      function(x) return -((x[1] / 1e-6) ^ 2 + (x[2] / 1e6) ^ 2) / 2 end,
      2 * ROOT,
    },
    {
      "two separated modes",
      2,
      function(x)
        return log(bell(x[1], -30, 1) * bell(x[2], 10, 2) + bell(x[1], 45, 0.5) * bell(x[2], 70, 1))
      end,
      2 * ROOT + log(2),
    },
    {
      "a banana",
      2,
      function(x) return -x[1] ^ 2 / 2 - (x[2] - x[1] ^ 2) ^ 2 / 0.5 end,
      2 * ROOT + log(0.5),
    },
    { "a ring", 2, function(x) return -(x[1] ^ 2 + x[2] ^ 2 - 9) ^ 2 / 2 end, ROOT + log(pi) },
    { "heavy tails", 2, function(x) return -1.5 * log(1 + x[1] ^ 2 + x[2] ^ 2) end, log(2 * pi) },
    {
      "three dimensions",
      3,
      function(x) return correlated(x, 0.7) + x[3] - exp(x[3]) end,
      2 * ROOT + log(0.51) / 2,
    },
    {
      "four dimensions",
      4,
      function(x) return correlated(x, 0.5) - x[3] ^ 2 / 2 - x[4] ^ 4 end,
      3 * ROOT + log(0.75) / 2 + log(2) + lgamma(1.25),
    },
  }
  for _, case in ipairs(cases) do
    it(
      "is right for " .. case[1],
      function() close(case[4], normalizer(case[3], case[2]), 1e-6) end
    )
  end

  it("takes a list of bounds", function()
    local support = { lower = { 0, -math.huge }, upper = { 2, 1 } }
    close(log(2) + 1, normalizer(function(x) return log(x[1]) + x[2] end, 2, support), 1e-6)
  end)

  it("does not depend on the threads", function()
    local function compute() return normalizer(cases[5][3], 2) end
    assert.are.equal(helpers.with_threads(1, compute), helpers.with_threads(3, compute))
  end)
end)

describe("the normaliser of a discrete density", function()
  it("matches the closed form of a chain of spins", function()
    local chain = require "onset.models.ising" { size = 16, coupling = 0.4 }
    close(log(2) + 15 * log(exp(0.4) + exp(-0.4)), chain:log_normalizer(), 1e-10)
  end)

  it("is right near 1e4 and -1e4", function()
    for _, offset in ipairs { 1e4, -1e4 } do
      close(
        offset + 2 * log(1 + exp(1)),
        normalizer(function(x) return offset + x[1] + x[2] end, 2, "binary"),
        1e-9
      )
    end
  end)

  it("finds the mass of counts wherever it lies", function()
    local function poisson(x, rate) return x * log(rate) - rate - lgamma(x + 1) end
    helpers.both_ways(function(wrap, way)
      for _, rate in ipairs { 0.01, 5, 1000, 1e6 } do
        close(
          0,
          normalizer(wrap(function(x) return poisson(x, rate) end), nil, "count"),
          1e-7,
          way .. rate
        )
      end
      local two = wrap(function(x) return log(exp(poisson(x, 3)) + exp(poisson(x, 5000))) end)
      close(log(2), normalizer(two, nil, "count"), 1e-9, way)
    end)
    close(log(pi ^ 4 / 90), normalizer(function(x) return -4 * log(x + 1) end, nil, "count"), 1e-9)
    close(
      0,
      normalizer(function(x) return poisson(x[1], 2) + poisson(x[2], 900) end, 2, "count"),
      1e-9
    )
  end)
end)

describe("the normaliser of counts", function()
  local function poisson(x, rate) return rate ^ x * exp(-rate) / exp(lgamma(x + 1)) end
  local function log_poisson(x, rate) return x * log(rate) - rate - lgamma(x + 1) end

  it("is right where the density overflows far out", function()
    close(0, normalizer(function(x) return log(poisson(x, 4)) end, nil, "count"), 1e-12)
  end)

  it("is right for vectors that are separated, far out or dependent", function()
    local function joint(x, rate)
      return exp(log_poisson(x[1], rate) + log_poisson(x[2], rate) + log_poisson(x[3], rate))
    end
    close(
      log(2),
      normalizer(function(x) return log(joint(x, 3) + joint(x, 100)) end, 3, "count"),
      1e-8
    )
    close(
      0,
      normalizer(
        function(x) return log_poisson(x[1], 5000) + log_poisson(x[2], 9000) end,
        2,
        "count"
      ),
      1e-8
    )
    close(
      0,
      normalizer(
        function(x) return log_poisson(x[1], 300) + log_poisson(x[2], 20 * x[1] + 1) end,
        2,
        "count"
      ),
      1e-8
    )
  end)
end)

describe("a normaliser that cannot be had", function()
  local cases = {
    { "flat", function() return 0 end },
    { "rising", function(x) return x end },
    { "U-shaped", function(x) return x ^ 2 end },
    { "falling too slowly", function(x) return -log(1 + math.abs(x)) end },
    { "flat on one side", function(x) return -exp(x) end },
    { "peaked above a floor", function(x) return exp(-x ^ 2) end },
    { "a ridge", function(x) return -(x[1] - x[2]) ^ 2 end, 2 },
    { "a cross", function(x) return -x[1] ^ 2 * x[2] ^ 2 end, 2 },
    { "free in one coordinate", function(x) return -x[1] ^ 2 end, 2 },
    { "flat on a half line", function() return 0 end, nil, { lower = 0 } },
    { "1/x at a bound", function(x) return -log(x) end, nil, { lower = 0, upper = 1 } },
    { "flat on the counts", function() return 0 end, nil, "count" },
    { "harmonic", function(x) return -log(x + 1) end, nil, "count" },
    { "flat on pairs of counts", function() return 0 end, 2, "count" },
  }
  for _, case in ipairs(cases) do
    it("is an error for a density that is " .. case[1], function()
      helpers.both_ways(function(wrap)
        fails(
          function() normalizer(wrap(case[2]), case[3], case[4]) end,
          "improper",
          "normalizer_spec.lua"
        )
      end)
    end)
  end

  it("is an error for a space that is too large", function()
    fails(
      function() require "onset.models.ising"({ size = 50, coupling = 0.1 }):log_normalizer() end,
      "2^50",
      "Hyvärinen"
    )
    fails(function()
      normalizer(function(x) return -x[1] ^ 2 end, 10)
    end, "dimensions")
  end)

  it("is an error for a density that is NaN near its mass, or 0 everywhere", function()
    helpers.both_ways(function(wrap)
      fails(function()
        normalizer(wrap(function(x) return log(x) - x end))
      end, "returned NaN", "(at -")
      fails(function()
        normalizer(wrap(function() return -math.huge end))
      end, "is 0 at every point")
    end)
  end)

  it("passes on the model's own error, with its line", function()
    local function picky(x) return helpers.builtin_assert(x < 1, "too big") and -x ^ 2 end
    local where = helpers.line(-1)
    helpers.both_ways(function(wrap)
      fails(function() normalizer(wrap(picky)) end, where .. " too big")
    end)
  end)
end)

it(
  "a callback's normaliser follows a change anywhere in a table, and ignores its own count",
  function()
    local weights, calls = {}, 0
    for i = 1, 30 do
      weights[i] = 1
    end
    local m = onset.model {
      support = { lower = 1, upper = 30, integer = true },
      log_density = function(x)
        calls = calls + 1
        return log(weights[x])
      end,
    }
    close(log(30), m:log_normalizer(), 1e-12)
    local earlier = calls
    m:log_normalizer()
    assert.are.equal(earlier, calls)
    weights[9] = 971
    close(log(1000), m:log_normalizer(), 1e-12)
  end
)

it("a normaliser follows a change of upvalue", function()
  helpers.both_ways(function(wrap)
    local sd = 1
    local m = onset.model { log_density = wrap(function(x) return -(x / sd) ^ 2 / 2 end) }
    close(ROOT, m:log_normalizer(), 1e-8)
    sd = 5
    close(ROOT + log(5), m:log_normalizer(), 1e-8)
  end)
end)
