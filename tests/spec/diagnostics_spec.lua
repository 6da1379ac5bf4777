local helpers = require "helpers"
local onset = require "onset"

local close, diagnostics = helpers.close, onset.diagnostics

local function autoregression(weight, length, seed)
  local generator, x = onset.rng(seed), {}
  x[1] = generator:normal() / math.sqrt(1 - weight ^ 2)
  for t = 2, length do
    x[t] = weight * x[t - 1] + generator:normal()
  end
  return onset.array(x)
end

local function chains_of(weight, length)
  local chains = {}
  for k = 1, 4 do
    chains[k] = autoregression(weight, length, k)
  end
  return chains
end

describe("diagnostics", function()
  it("find an autoregression's effective size", function()
    for _, weight in ipairs { -0.3, 0, 0.8 } do
      local chains, size = chains_of(weight, 20000), 80000 * (1 - weight) / (1 + weight)
      -- Sokal's variance of the estimate, for a window of 30 lags.
      local tolerance = 4 * math.sqrt(2 * 61 / 80000)
      close(1, diagnostics.ess_bulk(chains) / size, tolerance)
      close(1, diagnostics.mcse(chains) * math.sqrt(size * (1 - weight ^ 2)), tolerance / 2)
      close(weight ^ 2, diagnostics.autocorrelation(chains[1], 2)[2], 4 * math.sqrt(2 / 20000))
    end
  end)

  it("see a chain that is off in place or in spread", function()
    local chains = chains_of(0.2, 1000)
    assert.is_true(diagnostics.rhat(chains) < 1.01 and diagnostics.gelman_rubin(chains) < 1.01)
    chains[4] = chains[4] * 3
    assert.is_true(diagnostics.rhat(chains) > 1.1)
    chains[4] = chains[4] / 3 + 2
    assert.is_true(diagnostics.rhat(chains) > 1.1 and diagnostics.gelman_rubin(chains) > 1.1)
  end)

  it("give a Geweke score that is standard normal, and has power", function()
    local scores = {}
    for seed = 1, 200 do
      scores[seed] = diagnostics.geweke(autoregression(0.5, 2000, seed))
    end
    helpers.mean_is(1, scores, function(z) return z * z end)
    local drifting = autoregression(0.5, 2000, 1)
    for t = 1, 200 do
      drifting[t] = drifting[t] + 1
    end
    local sliding = diagnostics.geweke(drifting, { intervals = 5 })
    assert.is_true(#sliding == 5 and sliding[1] > 4 and math.abs(sliding[5]) < 4)
  end)

  it("find the shortest interval", function()
    local lower, upper = diagnostics.hpd(onset.dist.exponential(1):draw(1e5, { seed = 1 }), 0.9)
    close(0, lower, 1e-3)
    close(math.log(10), upper, 4 * math.sqrt(9 / 1e5))
  end)

  it("are undefined for constant chains, and refuse ragged or missing draws", function()
    assert.is_true(onset.is_missing(diagnostics.rhat { { 1, 1, 1, 1, 1 }, { 1, 1, 1, 1, 1 } }))
    helpers.fails(function() diagnostics.rhat { { 1, 2, 3 }, { 1, 2 } } end, "chain 2 has 2 draws")
    helpers.fails(function() diagnostics.mcse { 1, onset.missing } end, "missing")
  end)
end)
