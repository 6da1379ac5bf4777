-- What onset.sample refuses, and what a fit says, draws and writes.
local helpers = require "helpers"
local onset = require "onset"
local posteriors = require "posteriors"

local dist, fails = onset.dist, helpers.fails

local function coal(options)
  options.model, options.data = posteriors.coal, onset.read_csv "experiments/coal.csv"
  options.seed = options.seed or 1
  return onset.sample(options)
end

local function refuses(model, ...)
  fails(function() onset.sample { model = model, seed = 1 } end, ...)
end

describe("a faulty model", function()
  local function counting(counts)
    return function(m)
      m:observe("calls", dist.poisson(m:param("rate", dist.exponential(1))), counts)
    end
  end

  it("has a bad count named", function()
    refuses(counting { 1, 2, -3 }, "'calls[3]' is -3")
    refuses(counting { 1, 2.5 }, "'calls[2]' is 2.5")
    refuses(counting(nil), "'calls'", "nil")
  end)

  it("has unequal lengths named", function()
    refuses(
      function(m) m:observe("y", dist.normal(m:param("a", dist.normal(0, 1), 3), 1), { 1, 2 }) end,
      "'y'",
      "3",
      "2"
    )
  end)

  it("has a name that is declared twice named", function()
    refuses(function(m) m:record("a", m:param("a", dist.normal(0, 1))) end, "'a' is declared twice")
  end)

  it("has the variable named that rules out every start", function()
    refuses(
      function(m) m:observe("y", dist.uniform(0, m:param("top", dist.uniform(1, 2))), 5) end,
      "starting points",
      "'y[1]'"
    )
  end)

  it("has a missing time or predictor named", function()
    local x = onset.array { 1, onset.missing, 3 }
    refuses(
      function(m) onset.switch(x, m:param("s", dist.uniform(1, 3)), 0, 1) end,
      "a time is missing"
    )
    refuses(
      function(m) m:observe("y", dist.normal(m:param("b", dist.normal(0, 1)) * x, 1), { 1, 2, 3 }) end,
      "'y[2]'",
      "predictor is missing"
    )
  end)

  it("must declare the same parameters every time", function()
    refuses(function(m)
      if m:param("a", dist.normal(0, 1)) > 0 then m:param("b", dist.normal(0, 1)) end
    end, "'b'", "only some values")
    refuses(function() end, "no parameter")
  end)

  it("raises its own error, even far into a compiled run", function()
    refuses(function(m)
      if m:param("a", dist.normal(0, 1)) > 3 then error "too far" end
    end, "too far")
  end)

  it("has a bad option or start named", function()
    fails(function() coal { chain = 2 } end, "chain", "chains")
    fails(function() coal { init = { erly = 1 } } end, "erly", "early")
    fails(function() coal { init = { early = -1 } } end, "'early'", "support")
  end)
end)

describe("a fit", function()
  it("is the same on any number of threads", function()
    local function draws() return coal({ draws = 50 }):draws("late")[4]:totable() end
    assert.are.same(helpers.with_threads(1, draws), helpers.with_threads(3, draws))
  end)

  it("says in words that chains in different modes have not converged", function()
    local fit = onset.sample {
      model = function(m) m:observe("y", dist.normal(m:param("x", dist.normal(0, 5)) ^ 2, 0.1), 25) end,
      chains = 2,
      init = { { x = -5 }, { x = 5 } },
      seed = 1,
    }
    assert.matches("have not converged: they disagree about x", tostring(fit))
    assert.is_true(fit:summary().x.rhat > 1.5)
    assert.are.same({}, coal({}):warnings())
  end)

  it("restarts chains that are stuck in a mode of no weight, and no others", function()
    local function two_modes(log_odds, seed)
      return onset.sample {
        model = function(m)
          local x = m:param("x", dist.normal(0, 10))
          m:factor(-(x * x - 25) ^ 2 + log_odds * onset.math.tanh(x) / 2)
        end,
        chains = 24,
        draws = 100,
        seed = seed,
      }
    end
    local lopsided, even = two_modes(20, 1), two_modes(2, 1)
    assert.is_true(lopsided.restarted > 0 and lopsided:summary().x.sd < 1)
    assert.matches("started again", tostring(lopsided))
    assert.is_true(even.restarted == 0 and even:summary().x.rhat > 1.1)
  end)

  it("does not take an indicator that never moves for one that has converged", function()
    local fit = onset.sample {
      model = function(m)
        local size = m:param("on", dist.bernoulli(0.5)) * m:param("size", dist.normal(0, 1e6))
        m:observe("y", dist.normal(size, 1), 6)
      end,
      init = { on = 0 },
      seed = 1,
    }
    assert.matches("No draw of on differs", tostring(fit))
  end)

  it("reports the divergences of a funnel", function()
    local fit = onset.sample {
      model = function(m)
        m:param("x", dist.normal(0, math.exp(m:param("v", dist.normal(0, 3)))), 4)
      end,
      seed = 1,
    }
    assert.is_true(fit.divergences > 0)
    assert.matches("transitions diverged", tostring(fit))
  end)

  it("draws each kind of plot", function()
    local folder <close>, fit = helpers.folder(), coal { draws = 200 }
    for kind, label in pairs {
      trace = "each chain",
      forest = "HPD",
      autocorrelation = "lag",
      histogram = "early",
      windows = "draws 181 to 200",
      geweke = "Geweke z",
      predictive = "observed",
    } do
      fit:plot(folder.path .. "/p.svg", { kind = kind })
      assert.matches(label, helpers.read(folder.path .. "/p.svg"))
    end
    fails(function() fit:plot(nil, { variables = "erly" }) end, "did you mean 'early'")
  end)

  it("gives Stan CSV no vector with gaps", function()
    local folder <close> = helpers.folder()
    local fit = onset.sample {
      model = function(m)
        m:observe("y", dist.normal(m:param("b", dist.normal(0, 1), 2), 1), { 1, onset.missing })
      end,
      draws = 10,
      seed = 1,
    }
    assert.matches(",b%.1,b%.2,y_2\n", helpers.read(fit:write_csv(folder.path .. "/f")[1]))
  end)

  it("writes every digit as Stan CSV", function()
    local folder <close>, fit = helpers.folder(), coal { draws = 20 }
    assert.are.equal(4, #fit:write_csv(folder.path .. "/coal"))
    local text = helpers.read(folder.path .. "/coal_2.csv"):gsub("#[^\n]*\n", "")
    local read = onset.read_csv(helpers.write(folder.path .. "/bare.csv", text))
    assert.are.equal("lp__", onset.columns(read)[1])
    assert.are.same(fit:draws("early")[2]:totable(), read.early:totable())
  end)
end)
