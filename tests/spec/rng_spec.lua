local helpers = require "helpers"
local onset = require "onset"

local fails, mean_is = helpers.fails, helpers.mean_is

local function repeated(draw, count)
  local rng, values = onset.rng(1), {}
  for i = 1, count or 20000 do
    values[i] = draw(rng)
  end
  return values
end

describe("onset.rng", function()
  it("has variates with the right means and variances", function()
    for i, case in ipairs {
      { function(rng) return rng:uniform() end, 0.5, 1 / 12 },
      { function(rng) return rng:uniform(-1, 3) end, 1, 16 / 12 },
      { function(rng) return rng:normal(2, 3) end, 2, 9 },
      { function(rng) return rng:integer(1, 6) end, 3.5, 35 / 12 },
      { function(rng) return rng:bernoulli(0.2) end, 0.2, 0.16 },
      { function(rng) return rng:binomial(100, 0.3) end, 30, 21 },
      { function(rng) return rng:poisson(250) end, 250, 250 },
      { function(rng) return rng:exponential(4) end, 0.25, 1 / 16 },
      { function(rng) return rng:gamma(0.4, 2) end, 0.2, 0.1 },
      { function(rng) return rng:beta(2, 6) end, 0.25, 1 / 48 },
      { function(rng) return rng:student_t(10) end, 0, 1.25 },
      { function(rng) return rng:categorical { 1, 0, 3 } end, 2.5, 0.75 },
    } do
      local values = repeated(case[1])
      mean_is(case[2], values, function(x) return x end, "mean " .. i)
      mean_is(case[3], values, function(x) return (x - case[2]) ^ 2 end, "variance " .. i)
    end
  end)

  it("has normal variates that are right into the tail", function()
    local draws = onset.dist.normal(0, 1):draw(2e6, { seed = 1 })
    for cut, share in pairs {
      [0.1] = 0.920344325,
      [1] = 0.317310508,
      [3] = 0.002699796,
      [4.1] = 4.1315e-5,
    } do
      local within = ((draws * draws - cut ^ 2) ^ 0.5):count_missing() -- as roots of negative numbers
      helpers.close(share, 1 - within / #draws, 4 * math.sqrt(share * (1 - share) / #draws))
    end
  end)

  it("repeats for a seed, reports it, and differs without one", function()
    local fresh = onset.rng()
    assert.are.equal(onset.rng(fresh.seed):normal(), fresh:normal())
    assert.are_not.equal(onset.rng():uniform(), onset.rng():uniform())
    assert.are_not.equal(onset.rng(0):uniform(), onset.rng(1 << 32):uniform())
    assert.are.equal(onset.rng(1e4):uniform(), onset.rng(10000):uniform())
    assert.are.equal("integer", math.type(fresh:poisson(3)))
  end)

  it("refuses bad arguments", function()
    fails(function() onset.rng(1):poisson(1e10) end, helpers.HERE, "'rate'")
    fails(function() onset.rng(1):normal(0, 0 / 0) end, "'sd'")
    fails(function() onset.rng(1):integer(3, 2) end, "above")
    fails(function() onset.rng(1.5) end, "'seed'")
  end)
end)
