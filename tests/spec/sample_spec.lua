-- onset.sample against closed forms, enumeration and quadrature.
local helpers = require "helpers"
local onset = require "onset"
local posteriors = require "posteriors"

local close, dist, exp, lgamma, log =
  helpers.close, onset.dist, math.exp, onset.math.lgamma, math.log

local function sample(model, options)
  options = options or {}
  options.model, options.seed = model, options.seed or 1
  return onset.sample(options)
end

local function has_means(fit, means)
  for name, mean in pairs(means) do
    local found = fit:summary()[name]
    assert(found.ess_bulk > 100, name .. " hardly moved")
    close(mean, found.mean, 4 * found.mcse, name)
  end
end

local function compiled(model, options)
  local fit = sample(model, options)
  assert(fit:explain().compiled, fit:explain().reason)
  return fit
end

local function mean_under(log_density, f, from, to)
  return helpers.integral(function(x) return f(x) * exp(log_density(x)) end, from, to)
    / helpers.integral(function(x) return exp(log_density(x)) end, from, to)
end

local function identity(x) return x end

local COUNTS = { 4, 5, 2, 6, 3, 4, 5, 1, 0, 2, 1, 3, 0, 1, 1, 2, 0, 1 }

--- The posterior means of a switch in COUNTS, with unit exponential priors.
local function exact_switch()
  local means, total, counts = { start = 0, early = 0 }, 0, onset.array(COUNTS)
  for start = 2, #COUNTS do
    local early = counts:slice(1, start - 1):sum() + 1
    local late = counts:sum() + 2 - early
    local weight =
      exp(lgamma(early) - early * log(start) + lgamma(late) - late * log(#COUNTS - start + 2))
    total, means.start = total + weight, means.start + weight * start
    means.early = means.early + weight * early / start
  end
  return { start = means.start / total, early = means.early / total }
end

describe("continuous parameters", function()
  local function conjugate(m)
    local rate = m:param("rate", dist.gamma(2, 1))
    local share = m:param("share", dist.beta(2, 3))
    m:observe("counts", dist.poisson(rate), { 3, 1, 4, 1, 5, 9, 2, 6 })
    m:observe("wins", dist.binomial(10, share), 7)
    m:record("square", rate ^ 2)
  end
  local MEANS = { rate = 33 / 9, share = 9 / 15, square = 33 * 34 / 81 }

  for _, method in ipairs { "nuts", "metropolis" } do
    it("have their conjugate posteriors by " .. method, function()
      has_means(compiled(conjugate, { method = method }), MEANS)
      local slow = sample(
        helpers.uncompilable(conjugate),
        { method = method, chains = 1, warmup = 200, draws = 400 }
      )
      has_means(slow, MEANS)
      assert.matches("callback.*os%.time", tostring(slow))
    end)
  end

  it("keep to a simplex, and to bounds that depend on others", function()
    local fit = compiled(function(m)
      m:observe("y", dist.categorical(m:param("p", dist.dirichlet { 1, 2, 3 })), { 1, 1, 1, 3 })
      m:param("below", dist.uniform(0, m:param("top", dist.uniform(1, 3))))
    end)
    has_means(fit, { ["p[1]"] = 0.4, ["p[2]"] = 0.2, ["p[3]"] = 0.4, top = 2, below = 1 })
  end)

  it("learn a dense metric for a narrow ridge, in any units", function()
    local fit = compiled(function(m)
      local x =
        m:param("x", dist.multivariate_normal({ 5e4, 0 }, { { 1e6, 0.999 }, { 0.999, 1e-6 } }))
      m:record("product", (x[1] - 5e4) * x[2])
    end)
    has_means(fit, { ["x[1]"] = 5e4, ["x[2]"] = 0, product = 0.999 })
    assert.matches("dense", tostring(fit))
    assert.are.same({}, fit:warnings())
  end)

  it("take a prior and a likelihood that are bare densities", function()
    local y = onset.array { 0.3, -1.2, 0.8, 1.9, -0.4, 0.1, -0.9, 1.1 }
    local Quartic = onset.model { log_density = function(x, p) return -p.a * x ^ 4 end }
    local prior = onset.model { support = { lower = 0 }, log_density = function(a) return -a end }
    local fit = compiled(function(m) m:observe("y", Quartic { a = m:param("a", prior) }, y) end)
    has_means(fit, { a = (1 + #y / 4) / (1 + (y ^ 4):sum()) })
  end)

  it("follow a branch on a parameter", function()
    local fit = compiled(function(m)
      local x = m:param("x", dist.normal(0, 1))
      if x > 0 then m:observe("y", dist.normal(x, 1), 0.5) end
      m:factor(x / 2)
    end, { draws = 4000 })
    local below = helpers.integral(function(x) return exp(-x * x / 2 + x / 2) end, -10, 0)
    local function above(x) return exp(-x * x / 2 + x / 2 - (x - 0.5) ^ 2 / 2) / (2 * math.pi) ^ 0.5 end
    local moment = helpers.integral(function(x) return x * above(x) end, 0, 10)
      + helpers.integral(function(x) return x * exp(-x * x / 2 + x / 2) end, -10, 0)
    has_means(fit, { x = moment / (below + helpers.integral(above, 0, 10)) })
  end)

  it("are looked up by group", function()
    local data =
      { group = onset.array { 1, 2, 1, 3, 2, 1, 1 }, y = onset.array { 1, 5, 2, -4, 7, 3, 4 } }
    local fit = compiled(
      function(m)
        m:observe("y", dist.normal(m:param("effect", dist.normal(0, 1), 3)[data.group], 1), data.y)
      end
    )
    has_means(fit, { ["effect[1]"] = 2, ["effect[2]"] = 4, ["effect[3]"] = -2 })
    assert.are.equal(3, fit:draws("effect")[1]:width())
  end)

  it("have one posterior, whether written with arrays or with loops", function()
    local data = posteriors.logistic_data(60, 1)
    local mean = mean_under(function(beta)
      local logits = data.x:flat() * beta
      return (data.y * logits - onset.math.log(1 + onset.math.exp(logits))):sum() - beta ^ 2 / 12.5
    end, identity, -4, 4)
    has_means(compiled(posteriors.logistic, { data = data }), { ["beta[1]"] = mean })
    has_means(compiled(posteriors.logistic_by_loops, { data = data }), { ["beta[1]"] = mean })
  end)
end)

describe("whole parameters", function()
  local function switch_in(observe)
    return function(m)
      local early, late =
        m:param("early", dist.exponential(1)), m:param("late", dist.exponential(1))
      observe(m, m:param("start", dist.discrete_uniform(2, #COUNTS)), early, late)
    end
  end
  local times = {}
  for t = 1, #COUNTS do
    times[t] = t
  end

  local function by_arrays(m, start, early, late)
    m:observe("y", dist.poisson(onset.switch(times, start, early, late)), COUNTS)
  end
  for form, observe in pairs {
    arrays = by_arrays,
    ["a loop"] = function(m, start, early, late)
      for t, count in ipairs(COUNTS) do
        m:observe("y", dist.poisson(start - 1 >= t and early or late), count)
      end
    end,
    branches = function(m, start, early, late)
      for t, count in ipairs(COUNTS) do
        if t >= start then
          m:observe("y", dist.poisson(late), count)
        else
          m:observe("y", dist.poisson(early), count)
        end
      end
    end,
  } do
    it(
      "find a switch written with " .. form,
      function() has_means(compiled(switch_in(observe)), exact_switch()) end
    )
  end

  it("find a switch in a callback", function()
    local fit = sample(helpers.uncompilable(switch_in(by_arrays)), { chains = 1, warmup = 200 })
    has_means(fit, exact_switch())
  end)

  it("follow a hidden chain of states", function()
    local y = { 0.2, 1.4, 0.9, -0.3, 0.6, 1.8, 0.4, 0.1 }
    local function log_weight(states)
      local sum = 0
      for t, state in ipairs(states) do
        sum = sum - (y[t] - state) ^ 2 + (t > 1 and state == states[t - 1] and 1 or 0)
      end
      return sum
    end
    local means, total = {}, 0
    for _, states in ipairs(helpers.corners(#y, 0, 1)) do
      total = total + exp(log_weight(states))
    end
    for _, states in ipairs(helpers.corners(#y, 0, 1)) do
      for t, state in ipairs(states) do
        local name = ("s[%d]"):format(t)
        means[name] = (means[name] or 0) + state * exp(log_weight(states)) / total
      end
    end
    local fit = compiled(
      function(m) m:factor(log_weight(m:param("s", dist.bernoulli(0.5), #y))) end
    )
    has_means(fit, means)
    assert.are.equal("gibbs", fit.method)
  end)

  it("may have no upper bound", function()
    local fit = compiled(
      function(m) m:observe("seen", dist.binomial(m:param("n", dist.poisson(200)), 0.25), 40) end
    )
    has_means(fit, { n = 40 + 150 })
  end)
end)

describe("missing and fresh observations", function()
  local function model(m)
    m:observe(
      "y",
      dist.poisson(m:param("rate", dist.gamma(2, 4))),
      { 3, onset.missing, 5, 4, 6, 2, 5 }
    )
  end

  it("are imputed from the predictive", function()
    helpers.both_ways(function(form)
      local fit = sample(form(model), { chains = 2, warmup = 200 })
      assert.are.same({ "rate", "y[2]" }, fit.variables)
      has_means(fit, { rate = 2.7, ["y[2]"] = 2.7 })
      close(2.7 + 0.27, fit:summary()["y[2]"].sd ^ 2, 4 * 2.97 * (2.5 / 2000) ^ 0.5)
    end)
  end)

  it("are predicted from the posterior or the prior", function()
    local fit = compiled(model)
    local rows = fit:predict("y", { draws = 500 })
    assert.are.same({ 500, 7 }, { #rows, rows:width() })
    helpers.mean_is(2.7, rows:column(1), identity)
    helpers.mean_is(0.5, fit:predict("y", { prior = true }):column(2), identity)
    helpers.fails(function() fit:predict "z" end, "observes no 'z'")
  end)

  it("leave the joint density to those that are present", function()
    local expected = log(16 * 3) - 12 + 25 * log(3) - 18 - log(6 * 120 * 24 * 720 * 2 * 120)
    close(expected, compiled(model):log_density { rate = 3 }, 1e-9)
  end)
end)

describe("the compiled gradient", function()
  it("is the slope of plain Lua's log density", function()
    local starts, generator = require "onset.sample.starts", onset.rng(3)
    local x = dist.normal(0, 1):draw(300, { seed = 1 })
    local counts = dist.poisson(3):draw(300, { seed = 2 })
    local function model(m)
      local a, b = m:param("a", dist.student_t(4, 0, 1)), m:param("b", dist.lognormal(0, 1), 2)
      local share = m:param("share", dist.beta(b[1], 2))
      m:observe("x", dist.student_t(1 + b[2], a * counts, b[1] + share * counts), x)
      m:observe("n", dist.negative_binomial(onset.math.exp(a * x), b[2]), counts)
      m:observe("g", dist.gamma(b[1], share), counts + 1)
      m:factor(-(a * x - share) ^ 2 / 100)
    end
    local layout = starts.first({ model = model }, { seed = 1 })
    local target = assert(require "onset.sample.compiled"(layout)).target
    for _ = 1, 10 do
      local point = dist.normal(0, 1):draw(layout.size, { seed = generator:integer(1, 1e6) })
      local value, gradient = target:evaluate(point)
      close(layout:log_density(point), value, 1e-9 * math.abs(value))
      for i = 1, layout.size do
        local up, down = point:slice(), point:slice()
        up[i], down[i] = up[i] + 1e-5, down[i] - 1e-5
        local slope = (layout:log_density(up) - layout:log_density(down)) / 2e-5
        close(slope, gradient[i], 1e-6 * (math.abs(slope) + math.abs(value)))
      end
    end
  end)
end)

describe("simulation-based calibration", function()
  it("gives uniform ranks for a switch, a mean and a spread", function()
    local RUNS, BINS, generator, times = 200, 5, onset.rng(1), {}
    for t = 1, 16 do
      times[t] = t
    end
    local function model(m, y)
      local shift, sd = m:param("shift", dist.normal(0, 2)), m:param("sd", dist.lognormal(0, 0.5))
      local start = m:param("start", dist.discrete_uniform(1, 16))
      m:observe("y", dist.normal(onset.switch(times, start, 0, shift), sd), y)
    end
    local tallies = { shift = {}, sd = {}, start = {} }
    for run = 1, RUNS do
      local truth, y =
        {
          shift = generator:normal(0, 2),
          sd = exp(generator:normal(0, 0.5)),
          start = generator:integer(1, 16),
        }, {}
      for t in ipairs(times) do
        y[t] = generator:normal(t < truth.start and 0 or truth.shift, truth.sd)
      end
      local fit =
        sample(model, { data = y, chains = 1, warmup = 150, draws = 19, thin = 10, seed = run })
      for _, name in ipairs(fit.variables) do
        local below, ties = 0, 0
        for _, draw in ipairs(fit:draws(name)[1]) do
          below, ties =
            below + (draw < truth[name] and 1 or 0), ties + (draw == truth[name] and 1 or 0)
        end
        local bin = (below + generator:integer(0, ties)) * BINS // 20
        tallies[name][bin] = (tallies[name][bin] or 0) + 1
      end
    end
    for name, tally in pairs(tallies) do
      local chi_square = 0
      for bin = 0, BINS - 1 do
        chi_square = chi_square + ((tally[bin] or 0) - RUNS / BINS) ^ 2 / (RUNS / BINS)
      end
      assert(chi_square < 18.47, name) -- the 99.9% point with four degrees of freedom
    end
  end)
end)
