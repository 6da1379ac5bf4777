local helpers = require "helpers"
local json = require "dkjson"
local onset = require "onset"

local close, dist, exp, shell = helpers.close, onset.dist, math.exp, helpers.shell

--- Checks the probabilities against an evidence for two regimes, or for one and an empty one.
local function follows(evidence, y, options)
  local found, weights = onset.switchpoint(y, options), onset.array(y) * 0
  local function present(first, last)
    return onset.array(table.move(y, first, last, 1, {})):present()
  end
  weights[1] = 0
  for i = 2, #y do
    weights[i] = evidence(present(1, i - 1), present(i, #y))
  end
  for i = 1, #y do
    close(weights[i] / weights:sum(), found.probability[i], 1e-6)
  end
  local none = evidence(present(1, #y), {})
  close(none / (none + weights:sum() / (#y - 1)), found.no_change, 1e-6)
end

local function averaged(likelihood, prior, from, to, steps)
  return function(values)
    return helpers.integral(function(theta)
      local product = prior(theta)
      for _, x in ipairs(values) do
        product = product * likelihood(x, theta)
      end
      return product
    end, from, to, steps)
  end
end

local function independent(evidence)
  return function(early, late) return evidence(early) * evidence(late) end
end

describe("onset.switchpoint", function()
  it("agrees with quadrature for counts with a gap", function()
    local evidence = averaged(
      function(x, rate) return rate ^ x * exp(-rate) end,
      function(rate) return 0.25 * rate * exp(-rate / 2) end,
      0,
      80,
      8000
    )
    follows(
      independent(evidence),
      { 4, 6, onset.missing, 3, 1, 0, 2 },
      { prior = { shape = 2, rate = 0.5 } }
    )
  end)

  it("agrees with quadrature for bits", function()
    local evidence = averaged(
      function(x, p) return x == 1 and p or 1 - p end,
      function(p) return 2 * p end,
      0,
      1
    )
    follows(independent(evidence), { 0, 0, 1, 0, 1, 1, 1 }, { prior = { a = 2, b = 1 } })
  end)

  it("agrees with quadrature for normal data", function()
    local y, prior =
      { 0.1, -0.7, 0.4, 2.2, 1.1, 3 }, { mean = 1, weight = 0.5, shape = 2, rate = 1 }
    local function normal(x, mean, precision)
      return math.sqrt(precision / (2 * math.pi)) * exp(-precision * (x - mean) ^ 2 / 2)
    end
    local function given(precision, values)
      local reach = 9 / math.sqrt(precision / 2)
      return averaged(
        function(x, mean) return normal(x, mean, precision) end,
        function(mean) return normal(mean, 1, precision / 2) end,
        1 - reach,
        1 + reach,
        200
      )(values)
    end
    local function over_precision(f)
      return helpers.integral(function(u) return exp(2 * u - exp(u)) * f(exp(u)) end, -9, 4, 100)
    end
    follows(function(early, late)
      return over_precision(
        function(precision) return given(precision, early) * given(precision, late) end
      )
    end, y, { family = "normal", prior = prior })
    follows(
      independent(function(values)
        return over_precision(function(precision) return given(precision, values) end)
      end),
      y,
      { family = "meanvar", prior = prior }
    )
  end)

  it("gives one answer in any units", function()
    local flow = onset.read_csv("experiments/nile.csv").flow
    for _, family in ipairs { false, "meanvar" } do
      local options = { family = family or nil }
      local usual = onset.switchpoint(flow, options)
      assert.are.equal(29, usual.change)
      for _, scaled in ipairs { flow * 1e-9, flow * 1e6, flow + 1e9, -flow } do
        local found = onset.switchpoint(scaled, options)
        close(usual.probability[29], found.probability[29], 1e-6)
        close(math.log(usual.no_change), math.log(found.no_change), 1e-5)
      end
    end
  end)

  it("seldom claims a change in steady data", function()
    for _, law in ipairs { dist.normal(5, 2), dist.poisson(3), dist.bernoulli(0.3) } do
      local claims = 0
      for seed = 1, 100 do
        claims = claims
          + (onset.switchpoint((law:draw(200, { seed = seed }))).no_change < 0.05 and 1 or 0)
      end
      assert.is_true(claims <= 5)
    end
  end)

  it("is not misled by scattered counts or by rounding", function()
    local claims = { 0, 0 }
    for seed = 1, 200 do
      local rounded = dist.normal(20.5, 0.3):draw(100, { seed = seed }) // 1
      for k, found in ipairs {
        onset.switchpoint((dist.negative_binomial(5, 2):draw(25, { seed = seed }))),
        onset.switchpoint(rounded, { family = "meanvar" }),
      } do
        claims[k] = claims[k] + (found.no_change < 0.05 and 1 or 0)
      end
    end
    assert.is_true(math.max(claims[1], claims[2]) <= 10)
  end)

  it("finds a step between two flat stretches", function()
    for _, family in ipairs { "normal", "meanvar" } do
      for _, last in ipairs { 7, 7.001, 7.5 } do
        local found = onset.switchpoint(
          { 2.5, 2.5, 2.5, 2.5, 2.5, 7, 7, 7, 7, last },
          { family = family }
        )
        assert.is_true(found.change == 6 and found.no_change < 0.01)
      end
    end
  end)

  it("names bad data", function()
    helpers.fails(
      function() onset.switchpoint({ 1, 2.5 }, { family = "poisson" }) end,
      "observation 2"
    )
    helpers.fails(
      function() onset.switchpoint({ 1, 2, 3 }, { time = { 2, 1, 3 } }) end,
      "out of order"
    )
    helpers.fails(function() onset.switchpoint { 1 } end, "at least two")
    helpers.fails(function() onset.switchpoint({ 1, 2, 3 }, { time = { 1, 2 } }) end, "time")
  end)
end)

describe("onset switchpoint FILE", function()
  it("finds the time column, and prints text or JSON", function()
    assert.matches("^disasters: a change at 1892", (shell "ONSET switchpoint experiments/coal.csv"))
    local found = json.decode((shell "ONSET switchpoint - --json < experiments/coal.csv"))
    assert.are.same({ "disasters", { row = 42, time = "1892" } }, { found.column, found.change })
  end)

  it("reads dates that run backwards, and goes on past a column that fails", function()
    local folder <close>, lines = helpers.folder(), { "day,empty,level" }
    for day = 20, 1, -1 do
      lines[#lines + 1] = ("2024-02-%02d,%s,%g"):format(
        day,
        day == 1 and "1" or "",
        day % 3 / 10 + (day > 6 and 5 or 0)
      )
    end
    local path = helpers.write(folder.path .. "/days.csv", table.concat(lines, "\n"))
    local output, status = shell(("ONSET switchpoint %s --plot %s/p.svg"):format(path, folder.path))
    assert.matches("column 'empty'.*level: a change at 2024%-02%-07", output)
    assert.are.equal(1, status)
    assert.matches("<svg", helpers.read(folder.path .. "/p-level.svg"))
  end)

  it("reads dates as people write them, or asks for their order", function()
    local folder <close> = helpers.folder()
    local function change_in(layout, days, flags)
      local lines = { "when,level" }
      for day = days, 1, -1 do
        lines[#lines + 1] = ('"%s",%g'):format(
          layout:format(day),
          day % 3 / 10 + (day > 6 and 5 or 0)
        )
      end
      local path = helpers.write(folder.path .. "/days.csv", table.concat(lines, "\n"))
      return (shell(("ONSET switchpoint %s %s"):format(path, flags or "")))
    end
    for _, layout in ipairs {
      "%d/2/2024",
      "02/%02d/24",
      "%02d.02.2024",
      "%d-Feb-24",
      "February %d, 2024",
    } do
      assert.matches("a change at 2024%-02%-07 ", change_in(layout, 20))
    end
    assert.matches("2024%-02%-07T00:30:00", change_in("2/%d/2024 12:30 AM", 20))
    assert.matches("give %-%-dates", change_in("%d/2/2024", 12))
    assert.matches("2024%-07%-02", change_in("%d/2/2024", 12, "--dates mdy"))
  end)

  it("tells bad usage from bad data", function()
    for words, expected in pairs {
      ["experiments/coal.csv --colum x"] = { "column", 2 },
      ["experiments/coal.csv --column disaster"] = { "did you mean 'disasters'", 1 },
      ["nowhere.csv"] = { "nowhere.csv", 1 },
      ["--help"] = { "%-%-family", 0 },
    } do
      local output, status = shell("ONSET switchpoint " .. words)
      assert.matches(expected[1], output)
      assert.are.equal(expected[2], status)
    end
  end)
end)
