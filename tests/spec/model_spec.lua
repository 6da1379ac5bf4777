local examples = require "examples"
local helpers = require "helpers"
local ising = require "onset.models.ising"
local onset = require "onset"

local close, fails = helpers.close, helpers.fails
local exp, log = math.exp, math.log

local Gaussian =
  onset.model { log_density = function(x, p) return -(x - p.mean) ^ 2 / (2 * p.sd ^ 2) end }

describe("a model", function()
  it("binds parameters by copying them, and keeps those not named", function()
    local given = { mean = 1, sd = 2 }
    local model = Gaussian(given)
    given.mean = 100
    assert.are.equal(-0.5, model:log_density(3))
    assert.are.equal(-2, model({ sd = 1 }):log_density(3))
    assert.are.equal("model { mean = 1, sd = 2 }", tostring(model))
  end)

  it("takes lists and arrays, as points and as parameters", function()
    local model = require "onset.models.quartic" { theta = onset.array { -1, -1, -1, 1, 0, 0 } }
    assert.are.same({ -8, -7 }, model:gradient(onset.array { 1, 2 }))
    assert.are.equal(-14, model:laplacian { 1, 2 })
    assert.are.equal((64 + 49) / 2 - 14, model:hyvarinen { 1, 2 })
    fails(function() model:log_density { 1, 2, 3 } end, helpers.HERE, "a row of 2 numbers")
    assert.is_true(onset.is_missing(model:log_density { 1, onset.missing }))
  end)

  it("uses the derivatives that it is given, and derives the rest", function()
    local pair =
      onset.model { gradient = function(x) return -x ^ 3 end, laplacian = function() return 7 end }
    assert.are.equal(32 + 7, pair:hyvarinen(2))
    assert.are.equal(-12, onset.model({ gradient = function(x) return -x ^ 3 end }):laplacian(2))
    fails(function() pair:log_density(1) end, "no log_density")
  end)

  it("checks its definition", function()
    fails(
      function() onset.model { log_densty = print } end,
      helpers.HERE,
      "'log_densty'",
      "'log_density'"
    )
    fails(function() onset.model { dim = 2 } end, "'log_density' is required")
    fails(function() onset.model { log_density = print, dim = 1.5 } end, "'dim'")
    fails(
      function() onset.model { log_density = print, support = "bianry" } end,
      'did you mean "binary"'
    )
    fails(
      function() onset.model { log_density = print, support = { lower = 1, upper = 0 } } end,
      "must be below"
    )
    fails(function() onset.model { log_density = print, support = { lowr = 1 } } end, "'lower'")
    fails(
      function() onset.model { log_density = print, dim = 2, support = { lower = { 0 } } } end,
      "dim is 2"
    )
    assert.are.equal(
      "spin",
      onset.model({ log_density = print, dim = 1e1, support = "SPIN" }).space.kind
    )
  end)

  it("from the library checks its parameters", function()
    fails(function() require "onset.models.quartic" { theta = { 1, 2 } } end, "'theta'", "6")
    fails(function() examples.rbm.before { hidden_bias = { 0 } } end, "'weights'")
    fails(function() ising { size = 3, coupling = 1, feild = 1 } end, "'field'")
    fails(function() ising { size = 3, coupling = 1, edges = { { 1, 4 } } } end, "'edges'")
    assert.are.equal(
      -2 + 0.5,
      ising({ size = 3, coupling = 2, field = 0.5, edges = { { 1, 3 } } }):log_density { 1, 1, -1 }
    )
  end)
end)

describe("the Hyvärinen score", function()
  it("of a bounded model is taken on the unconstrained scale", function()
    helpers.both_ways(function(wrap, way)
      -- With u = log x, a gamma density is exp(3u - 2 e^u). With u = logit x, a beta is x^2 (1 - x)^3.
      local gamma = onset.model {
        support = { lower = 0 },
        log_density = wrap(function(x) return 2 * log(x) - 2 * x end),
      }
      local from_gradient =
        onset.model { support = { lower = 0 }, gradient = wrap(function(x) return 2 / x - 2 end) }
      local mirrored = onset.model {
        support = { upper = 1 },
        log_density = wrap(function(x) return 2 * log(1 - x) + 2 * x end),
      }
      local beta = onset.model {
        support = { lower = 0, upper = 1 },
        log_density = wrap(function(x) return log(x) + 2 * log(1 - x) end),
      }
      for _, x in ipairs { 0.0, 0.2, 0.5, 0.9 } do
        local expected = (3 - 2 * x) ^ 2 / 2 - 2 * x
        close(expected, gamma:hyvarinen(x), 1e-6, way)
        close(expected, from_gradient:hyvarinen(x), 1e-6, way)
        if x > 0 then close(expected, mirrored:hyvarinen(1 - x), 1e-6, way) end
        close((2 - 5 * x) ^ 2 / 2 - 5 * x * (1 - x), beta:hyvarinen(x), 1e-6, way)
      end
      fails(function() gamma:hyvarinen(-1) end, "outside")
    end)
  end)

  it("of a binary or spin model matches flipping each value by hand", function()
    local function tangled(x)
      return math.sin(x[1] + 2 * x[2]) * x[3] + (x[1] == x[4] and 1 or 0) + x[2] * x[4] / 3
    end
    for _, case in ipairs {
      { examples.rbm.after, 8, 0 },
      { ising { size = 5, coupling = 0.7, field = -0.2 }, 5, -1 },
      { onset.model { dim = 4, support = "spin", log_density = tangled }, 4, -1 },
      {
        onset.model { dim = 4, support = "binary", log_density = helpers.uncompilable(tangled) },
        4,
        0,
      },
    } do
      local model, size, low = table.unpack(case)
      for _, x in ipairs(helpers.corners(size, low, 1)) do
        local expected = 0
        for i = 1, size do
          local flipped = { table.unpack(x) }
          flipped[i] = low + 1 - x[i]
          expected = expected + (1 + exp(model:log_density(x) - model:log_density(flipped))) ^ -2
        end
        close(expected, model:hyvarinen(x), 1e-12)
      end
    end
  end)

  it("does not exist for counts", function()
    fails(function() onset.dist.poisson(1):hyvarinen(1) end, "log")
  end)
end)

it("onset.unknown is standard normal on the unconstrained scale", function()
  close(
    onset.dist.lognormal(0, 1):log_density(2),
    onset.unknown({ lower = 0 }):log_density(2) - onset.unknown():log_normalizer(),
    1e-12
  )
  local draws = onset.unknown({ lower = 2, upper = 4 }):draw(20000, { seed = 1 })
  helpers.mean_is(1, draws, function(x) return log((x - 2) / (4 - x)) ^ 2 end)
  helpers.mean_is(
    2,
    Gaussian({ mean = onset.unknown(), sd = 1 }):draw(200, { seed = 1 }),
    function(x) return x ^ 2 end
  )
end)
