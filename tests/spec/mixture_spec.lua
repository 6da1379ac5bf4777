local exact = require "exact_mixture"
local helpers = require "helpers"
local onset = require "onset"

local close, fails, HERE = helpers.close, helpers.fails, helpers.HERE

local FEW = { -1.9, -1.4, 0.2, 1.7, 2.3 }

local function fixed(extra)
  local prior = { mean = 0, mean_variance = 5, precision_shape = 2.5, precision_rate = 2.5 }
  for key, value in pairs(extra or {}) do
    prior[key] = value
  end
  return prior
end

--- Each component is { weight, mean, sd }, and gets exactly its share of the points.
local function simulate(n, ...)
  local rng, y = onset.rng(7), {}
  for _, component in ipairs { ... } do
    for _ = 1, math.floor(n * component[1] + 0.5) do
      y[#y + 1] = rng:normal(component[2], component[3])
    end
  end
  return onset.array(y)
end

local function agrees(wanted, result, other_errors)
  assert.are.equal(#wanted, #result.components)
  for k, probability in ipairs(wanted) do
    local mcse = math.sqrt(result.mcse[k] ^ 2 + (other_errors and other_errors[k] or 0) ^ 2)
    assert(mcse < 0.02, "too short a run to tell")
    close(probability, result.components[k], 4 * mcse, "k = " .. k)
  end
end

local TWO = simulate(120, { 0.25, -3, 0.5 }, { 0.75, 2, 1 })

describe("the posterior of k", function()
  for name, prior in pairs {
    ["a fixed prior"] = fixed(),
    ["the hierarchical prior"] = {},
    ["uneven weights"] = fixed { weights = { 6, 0.5, 2, 1 } },
    ["small shapes"] = fixed { weights = 0.2, precision_shape = 0.7, precision_rate = 0.2 },
    ["a prior with a gap"] = { components = { 3, 0, 0, 1 } },
  } do
    it("is exact under " .. name, function()
      local result =
        onset.mixture(FEW, { max_components = 4, prior = prior, draws = 2e4, seed = 1 })
      agrees(exact(FEW, result.prior), result)
    end)
  end

  it("is exact for rounded data, and not what exact data would give", function()
    local y, prior = { 0, 0, 0, 0, 2 }, fixed { precision_shape = 4, precision_rate = 1 }
    local result = onset.mixture(y, { max_components = 3, prior = prior, draws = 2e4, seed = 1 })
    assert.are.equal(2, result.resolution)
    agrees(exact(y, result.prior, 2), result)
    assert(math.abs(exact(y, result.prior)[1] - result.components[1]) > 0.1)
  end)

  it("is the prior without the likelihood", function()
    local poisson, term = {}, 1
    for k = 1, 9 do
      term = term * 3 / k
      poisson[k] = term
    end
    poisson = onset.array(poisson) / onset.array(poisson):sum()
    local prior = { components = onset.dist.poisson(3), weights = 2 }
    local result = onset.mixture(
      TWO,
      { max_components = 9, prior = prior, likelihood = false, draws = 1e4, seed = 1 }
    )
    agrees(poisson:totable(), result)
    local single = result:given(1):summary()["mean[1]"]
    local range = TWO:max() - TWO:min()
    close(TWO:min() + range / 2, single.mean, 4 * single.mcse, "the prior's mean")
    close(range, single.sd, 4 * range / math.sqrt(2 * single.ess_tail), "the prior's sd")
  end)

  it("has errors as large as the scatter between seeds", function()
    local estimates, squares, runs = {}, 0, 40
    for seed = 1, runs do
      local result =
        onset.mixture(FEW, { max_components = 6, draws = 1000, chains = 2, seed = seed })
      estimates[seed], squares = result.components[2], squares + result.mcse[2] ^ 2
    end
    close(1, onset.array(estimates):sd() / math.sqrt(squares / runs), 4 / math.sqrt(2 * runs))
  end)

  it("does not depend on the units, an offset, the order or gaps", function()
    local function run(y) return onset.mixture(y, { draws = 4000, seed = 1 }) end
    local plain = run(TWO)
    for _, y in ipairs { TWO * 1e-60, TWO * -1e60, TWO + 1e9 } do
      agrees(plain.components, run(y), plain.mcse)
    end
    local gappy = TWO:sorted():totable()
    table.insert(gappy, 40, onset.missing)
    assert.are.same(plain.components, run(gappy).components)
  end)

  it("is the same on any number of threads, and reports its seed", function()
    local first = helpers.with_threads(1, function() return onset.mixture(TWO, { draws = 300 }) end)
    local again = helpers.with_threads(
      3,
      function() return onset.mixture(TWO, { draws = 300, seed = first.seed }) end
    )
    assert.are.same(first.components, again.components)
    assert.are.equal(tostring(first), tostring(again))
  end)

  it("gives Bayes factors that are free of the prior on k", function()
    local prior = fixed { components = function(k) return 4 ^ -k end }
    local result = onset.mixture(FEW, { max_components = 3, prior = prior, draws = 1e4, seed = 1 })
    local even = exact(FEW, fixed { components = { 1, 1, 1 }, weights = 1 })
    local factor, log_error = result:bayes_factor(3, 1)
    close(math.log(even[3] / even[1]), math.log(factor), 4 * log_error)
  end)

  it("keeps moving when there are much data", function()
    local y = simulate(20000, { 1, 0, 1 })
    local result = onset.mixture(y, { max_components = 4, draws = 400, chains = 2, seed = 1 })
    assert.are.same({ 1, {} }, { result.mode, result:warnings() })
    assert(result.acceptance.merge > 0.1, result.acceptance.merge)
  end)

  it("finds the components of much data, and an outlier among them", function()
    local y = simulate(6000, { 0.3, -4, 1 }, { 0.5, 0, 1 }, { 0.2, 4, 0.5 })
    y[1] = 1e5
    local result = onset.mixture(y, { draws = 100, chains = 2, seed = 1 })
    assert.are.equal(4, result.mode)
    for j, wanted in ipairs { -4, 0, 4, 1e5 } do
      close(wanted, result:estimates()[j].mean, j < 4 and 0.1 or 2)
    end
  end)
end)

describe("rounded data", function()
  local rounded = (simulate(300, { 1, 10, 1.2 }) + 0.5) // 1

  it("do not collapse a component", function()
    for step, y in pairs { [1] = rounded, [0.1] = rounded / 10 + 1e9 } do
      local result = onset.mixture(y, { draws = 5000, seed = 1 })
      assert.are.same({ step, 1, {} }, { result.resolution, result.mode, result:warnings() })
      -- Sheppard's correction.
      close(math.sqrt(rounded:sd() ^ 2 - 1 / 12), result:estimates()[1].sd / step, 0.015)
    end
  end)

  it("have their step found when no two values are one step apart", function()
    assert.are.equal(0.5, onset.mixture({ 1, 1, 2, 3.5, 6 }, { draws = 10 }).resolution)
    assert.are.equal(0, onset.mixture({ 1, 2, 3.5, 6 }, { draws = 10 }).resolution)
  end)

  it("keep their step beside an imputed mean", function()
    local y = rounded:slice()
    y[1], y[2], y[3] = y:mean(), y:mean(), y:mean()
    local result = onset.mixture(y, { draws = 1000, seed = 1 })
    assert.are.same({ 1, 1 }, { result.resolution, result.mode })
  end)

  it("are refused if they are said to be exact, and collapse", function()
    fails(
      function() onset.mixture(rounded, { resolution = 0, draws = 1e4, seed = 1 }) end,
      "collapsed",
      "resolution"
    )
  end)

  it("are told from a spike", function()
    local y = simulate(100, { 0.5, 5, 1 }, { 0.5, -99, 0 })
    local warnings = onset.mixture(y, { draws = 1000, seed = 1 }):warnings()
    assert.matches("-99 occurs 50 times", table.concat(warnings), 1, true)
  end)
end)

describe("a mixture's components", function()
  local y = TWO:slice()
  y[5] = onset.missing
  local result = onset.mixture(y, { draws = 3000, seed = 1 })

  it("match the groups that made the data", function()
    local fit = result:given(2)
    local summary = fit:summary()
    for j, group in ipairs { y:slice(1, 30):present(), y:slice(31) } do
      local mean, weight = summary["mean[" .. j .. "]"], summary["weight[" .. j .. "]"]
      close(group:mean(), mean.mean, 4 * mean.mcse + 0.005, "mean")
      close((#group + 1) / 121, weight.mean, 4 * weight.mcse + 0.001, "weight")
      close(group:sd(), summary["sd[" .. j .. "]"].mean, 0.1 * group:sd(), "sd")
    end
    assert.are.same({}, fit:warnings())
    assert.are.equal(4, #fit:draws "precision_rate")
  end)

  it("keep their labels when they differ only in spread", function()
    local nested = simulate(400, { 0.5, 0, 0.3 }, { 0.5, 0, 3 })
    local fit = onset
      .mixture(nested - nested:slice(201):mean() / 2, { max_components = 2, draws = 1000, seed = 1 })
      :given(2)
    local narrow, wide = fit:summary()["sd[1]"], fit:summary()["sd[2]"]
    if narrow.mean > wide.mean then
      narrow, wide = wide, narrow
    end
    assert(narrow.quantiles[0.975] < 0.5 and wide.quantiles[0.025] > 2)
  end)

  it("are matched at the least cost however they are shuffled", function()
    local rng, draws, k = onset.rng(1), {}, 7
    for _ = 1, 50 do
      local order = {}
      for j = 1, k do
        table.insert(order, rng:integer(1, j), j)
      end
      table.move({ k, 1 }, 1, 2, #draws + 1, draws)
      for _, j in ipairs(order) do
        table.move({ j / 28, j, 1 }, 1, 3, #draws + 1, draws)
      end
    end
    local relabelled = require("onset.native").mixture_relabel(onset.array(draws), k)
    for j = 1, k do
      local means = relabelled:column(3 * j + 1)
      assert.are.same({ 50, j, j }, { #means, means:min(), means:max() })
    end
  end)

  it("are given for a k that the run never visited", function()
    assert.are.equal(0, result.components[1])
    local mean = result:given(1):summary()["mean[1]"]
    close(y:mean(), mean.mean, 4 * mean.mcse + 0.001)
    assert.matches("held fixed", tostring(result:given(1)))
  end)

  it("have a predictive density with the data's mass and mean", function()
    local x = require("onset.array").sequence(1601, -40, 0.05)
    local density = result:density(x)
    close(1, 0.05 * density:sum(), 1e-3, "mass")
    close(y:mean(), 0.05 * (x * density):sum(), 0.05, "mean")
    close(density[801], result:density(0), 1e-9)
    assert(onset.is_missing(result:density(onset.missing)))
    close(0, result:density(1e300), 1e-100)
  end)

  it("share out each point, and a gap by their weights", function()
    local shares = result:membership(2)
    assert.are.same({ 120, 2 }, { #shares, shares:width() })
    for i = 1, #shares do
      close(1, shares[i]:sum(), 1e-9)
      close(
        i == 5 and 30 / 121 or i <= 30 and 1 or 0,
        shares[i][1],
        i == 5 and 0.005 or 0.1,
        "row " .. i
      )
    end
  end)

  it("come with a trace and acceptance rates", function()
    local sum = 0
    for _, sizes in ipairs(result:trace()) do
      assert.are.equal(3000, #sizes)
      sum = sum + sizes:mean() / 4
    end
    close((onset.array(result.components) * require("onset.array").sequence(30)):sum(), sum, 1e-9)
    close(1, onset.diagnostics.ess_basic(result:trace()) / result.ess, 0.25)
    for _, move in ipairs { "split", "merge", "birth", "death" } do
      assert(0 < result.acceptance[move] and result.acceptance[move] < 1)
    end
  end)
end)

describe("onset.mixture", function()
  it("takes one point or constant data under a fixed prior", function()
    local result = onset.mixture(
      { 1.5 },
      { max_components = 3, prior = fixed(), draws = 5000, seed = 1 }
    )
    agrees({ 1 / 3, 1 / 3, 1 / 3 }, result)
    result = onset.mixture(
      { 2, 2, 2 },
      { max_components = 3, prior = fixed(), draws = 5000, seed = 1 }
    )
    agrees(exact({ 2, 2, 2 }, result.prior), result)
  end)

  it("is certain of the only k allowed", function()
    local result =
      onset.mixture(TWO, { prior = { components = { 0, 0, 1 } }, draws = 50, seed = 1 })
    assert.are.same(
      { { 0, 0, 1 }, { 0, 0, 0 }, {} },
      { result.components, result.mcse, result:warnings() }
    )
    assert.is_nil(result.ess)
  end)

  it("warns of a short run, and of a limit that binds", function()
    assert.matches("not converged", onset.mixture(FEW, { draws = 10, seed = 1 }):warnings()[1])
    assert.matches(
      "limit of 3",
      onset.mixture(FEW, { max_components = 3, draws = 2000, seed = 1 }):warnings()[1]
    )
  end)

  it("names what is wrong with the data", function()
    fails(function() onset.mixture {} end, HERE, "no observations")
    fails(function() onset.mixture { onset.missing } end, "every value is missing")
    fails(function() onset.mixture { 3 } end, "only one observation", "precision_rate")
    fails(function() onset.mixture { 0.3, 0.1 + 0.2, 0.3 } end, "constant")
    fails(function() onset.mixture { 1, math.huge } end, "observation 2 is infinite")
    fails(function() onset.mixture { -1e308, 1e308 } end, "rescale")
  end)

  it("names what is wrong with the options", function()
    local function refuses(given, ...)
      fails(function() onset.mixture(FEW, given) end, ...)
    end
    refuses({ max_component = 3 }, "did you mean 'max_components'")
    refuses({ max_components = 101 }, "from 1 to 100")
    refuses({ prior = { weight = 1 } }, "did you mean 'weights'")
    refuses({ prior = { weights = { 2, 1 } }, max_components = 3 }, "'weights' has 2 values")
    refuses({ prior = { components = { 0, 0 } } }, "rules out every number")
    refuses({ prior = { components = function() return -1 end } }, "components(1)")
    refuses({ prior = { precision_rate = 1, rate_shape = 1 } }, "unknown 'precision_rate'")
    refuses({ prior = { mean_variance = 1e-200 } }, "'mean_variance' is out of all proportion")
    refuses({ resolution = 50 }, "wider than the data")
    refuses({ draws = 1e9, chains = 100 }, "fewer draws")
  end)

  it("names what is wrong with a method's arguments", function()
    local result =
      onset.mixture(TWO, { prior = { components = { 1, 1, 0 } }, draws = 50, seed = 1 })
    fails(function() result:given(4) end, HERE, "from 1 to 3")
    fails(function() result.given(2) end, "colon")
    fails(function() result:bayes_factor(3, 2) end, "rules out k = 3")
    fails(function() result:plot(nil, { kind = "densty" }) end, 'did you mean "density"')
  end)
end)
