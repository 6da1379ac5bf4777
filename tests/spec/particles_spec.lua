-- The particle rule's arithmetic and errors. Its statistics are in particle_studies_spec.lua.
local examples = require "examples"
local helpers = require "helpers"
local onset = require "onset"

local close, fails, HERE, exp, log = helpers.close, helpers.fails, helpers.HERE, math.exp, math.log
local change, dist, gaussian = onset.change, onset.dist, examples.gaussian
local Gaussian, normal = gaussian.family, dist.normal

local function detector(options)
  options.before, options.after = options.before or gaussian.before, options.after or gaussian.after
  return onset.detector(options)
end

local function shifted(quiet, loud, seed)
  local rng, series = onset.rng(seed or 1), {}
  for t = 1, quiet + loud do
    series[t] = t <= quiet and rng:normal() or rng:normal(1.5, 1.3)
  end
  return series
end

local function models_of(subject)
  local side, models = subject.inner.particles.families.after.side, {}
  for i, point in ipairs(side.points:totable()) do
    models[i] = side.unknowns:bind((side:values_at(point)))
  end
  return models
end

local function constants_of(subject) return subject.inner.particles.after:constants() end

describe("a cloud that never moves", function()
  local series = shifted(8, 8)
  series[5], series[12], series[14] = onset.missing, 60, -9

  for name, options in pairs {
    ["geometric, log"] = { change = change.geometric { lower = 2, p = 0.2 }, score = "log" },
    ["uniform, Hyvärinen"] = { change = change.uniform(3, 20), scale = 0.6 },
    ["Shiryaev-Roberts, two scales"] = { scale = { before = 0.5, after = 0.7 } },
    ["a user's score"] = {
      threshold = 5,
      score = function(m, x) return math.abs(x - m.parameters.mean) end,
    },
  } do
    it("is the mean of its particles' own rules: " .. name, function()
      local function build(after)
        options.after, options.particles, options.ess = after, 21, 0
        options.rule = not options.change and "shiryaev-roberts" or nil
        return detector(options)
      end
      local subject, each = build(gaussian.after), {}
      for i, model in ipairs(models_of(subject)) do
        each[i] = build(model):statistics(series)
      end
      for t, statistic in ipairs(subject:statistics(series)) do
        local top, sum = -math.huge, 0
        for _, own in ipairs(each) do
          top = math.max(top, own[t])
        end
        for _, own in ipairs(each) do
          sum = sum + (top > -math.huge and exp(own[t] - top) / #each or 0)
        end
        close(top + log(sum), statistic, 1e-5, "step " .. t)
      end
      assert.are.equal(0, subject.low_ess_rate)
      assert.is_true(onset.is_missing(subject.acceptance_rate))
    end)
  end

  it("gives the same by callback", function()
    local Slow = onset.model { log_density = helpers.uncompilable(Gaussian.definition.log_density) }
    for _, score in ipairs { "log", "hyvarinen" } do
      local found = {}
      for k, family in ipairs { Gaussian, Slow } do
        local subject = detector {
          after = family(gaussian.after.parameters),
          score = score,
          particles = 20,
          ess = 0,
        }
        assert.are.equal(k == 1, subject:explain().compiled)
        found[k] = subject:statistics(shifted(5, 5))
      end
      close(0, ((found[1] - found[2]) ^ 2):max(), 1e-8, score)
    end
  end)
end)

describe("each particle's normaliser", function()
  local lgamma = onset.math.lgamma
  local function check(definition, known, unknown, truth, tolerance)
    local family = onset.model(definition)
    local subject =
      detector { before = family(known), after = family(unknown), score = "log", particles = 60 }
    for i, model in ipairs(models_of(subject)) do
      close(truth(model.parameters), constants_of(subject)[i], tolerance or 1e-6, tostring(model))
    end
  end

  it("is right for densities far apart and of very different widths", function()
    check(
      { log_density = Gaussian.definition.log_density },
      { mean = 0, sd = 1 },
      { mean = normal(0, 300), sd = dist.lognormal(-1, 3) },
      function(p) return log(p.sd) + log(2 * math.pi) / 2 end
    )
  end)

  it("is right on a bounded support, with a kink, and with a step that moves", function()
    check(
      {
        support = { lower = 0 },
        log_density = function(x, p) return (p.a - 1) * log(x) - p.b * x end,
      },
      { a = 1, b = 1 },
      { a = dist.uniform(0.3, 40), b = dist.lognormal(0, 2) },
      function(p) return lgamma(p.a) - p.a * log(p.b) end
    )
    local function width(p) return log(2 * p.w) end
    local unknown = { m = normal(0, 1), w = dist.uniform(0.5, 2) }
    check(
      { log_density = function(x, p) return -math.abs(x - p.m) / p.w end },
      { m = 0, w = 1 },
      unknown,
      width,
      1e-4
    )
    check(
      { log_density = function(x, p) return math.abs(x - p.m) < p.w and 0 or -math.huge end },
      { m = 0, w = 1 },
      unknown,
      width,
      1e-4
    )
  end)

  it("is right for a narrow mode beside a broad one", function()
    check(
      {
        log_density = function(x, p)
          return log(exp(-x ^ 2 / 2) + 10 * exp(-((x - p.m) / 0.02) ^ 2 / 2))
        end,
      },
      { m = 0 },
      { m = dist.uniform(-1, 1) },
      function() return log(1.2 * math.sqrt(2 * math.pi)) end,
      1e-5
    )
  end)

  it("is right in two dimensions, for counts and for spins", function()
    check(
      {
        dim = 2,
        log_density = function(x, p) return -(x[1] ^ 2 + x[2] ^ 2) / 2 + p.r * x[1] * x[2] end,
      },
      { r = 0 },
      { r = dist.uniform(-0.98, 0.98) },
      function(p) return log(2 * math.pi) - log(1 - p.r ^ 2) / 2 end
    )
    check(
      { support = "count", log_density = function(x, p) return x * log(p.rate) - lgamma(x + 1) end },
      { rate = 1 },
      { rate = dist.lognormal(2, 2) },
      function(p) return p.rate end
    )
    check({
      dim = 3,
      support = "spin",
      log_density = function(x, p) return p.j * x[2] * (x[1] + x[3]) end,
    }, { j = 0 }, { j = normal(0, 1) }, function(p) return log(2 * (exp(p.j) + exp(-p.j)) ^ 2) end)
  end)

  it("is integrated once for each value", function()
    local calls = {}
    local family = onset.model {
      support = "binary",
      log_density = function(x, p)
        if x == 0 then calls[p.a] = (calls[p.a] or 0) + 1 end
        return p.a * x
      end,
    }
    local subject = detector {
      before = dist.bernoulli(0.5),
      after = family { a = normal(0, 2) },
      score = "log",
      particles = 100,
    }
    local first = {}
    for value, count in pairs(calls) do
      first[value] = count
    end
    for _ = 1, 2 do
      subject:statistics { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1 }
    end
    local moved = 0
    for value, count in pairs(calls) do
      assert.are.equal(first[value] or 1, count)
      moved = moved + (first[value] and 0 or 1)
    end
    assert.is_true(moved > 5)
  end)
end)

describe("each particle's Hyvärinen scale", function()
  it("makes the mean of exp z one, from just below", function()
    local subject = detector {
      after = Gaussian { mean = dist.uniform(-2, 2), sd = dist.uniform(0.4, 1.3) },
      particles = 100,
    }
    for i, model in ipairs(models_of(subject)) do
      local mean, precision = model.parameters.mean, model.parameters.sd ^ -2
      local function log_moment(scale)
        local a, b = 1 - scale * (1 - precision ^ 2), scale * mean * precision ^ 2
        return a <= 0 and math.huge
          or b ^ 2 / (2 * a) - log(a) / 2 + scale * (precision - 1 - (mean * precision) ^ 2 / 2)
      end
      local scale = constants_of(subject)[i]
      assert(log_moment(scale) <= 0 and log_moment(1.04 * scale) > 0, tostring(model))
    end
  end)

  it("is close where it has to be estimated from draws", function()
    local function build(mean)
      return onset.model {
        dim = 6,
        log_density = function(x, p)
          local sum = 0
          for i = 1, 6 do
            sum = sum - (x[i] - p.mean) ^ 2 / 8
          end
          return sum
        end,
      } { mean = mean }
    end
    local scales = constants_of(detector { before = build(0), after = build(normal(0, 0.4)) })
    assert.is_true(scales:min() > 0.85 * 4 and scales:max() < 1.02 * 4)
  end)

  it("is zero for a particle that is `before` itself", function()
    local subject =
      detector { after = Gaussian { mean = onset.pool { 0, 1, 2 }, sd = 1 }, particles = 30 }
    for i, model in ipairs(models_of(subject)) do
      close(model.parameters.mean == 0 and 0 or 1, constants_of(subject)[i], 0.002)
    end
  end)

  it("is refused where the score is blind", function()
    local Laplace = onset.model { log_density = function(x, p) return -math.abs(x - p.at) end }
    fails(
      function() detector { before = Laplace { at = 0 }, after = Laplace { at = normal(0, 1) } } end,
      "cannot see"
    )
  end)
end)

describe("a particle detector", function()
  local series = shifted(30, 30)
  local both =
    { before = Gaussian { mean = normal(0, 1), sd = dist.uniform(0.5, 2) }, particles = 300 }

  it("gives the same bits by update, in a series and in a study", function()
    for _, options in ipairs { { particles = 300 }, both } do
      local subject = detector(options)
      local statistics = subject:statistics(series)
      assert.is_true(subject.low_ess_rate > 0 and subject.acceptance_rate > 0.2)
      subject:reset()
      for t, x in ipairs(series) do
        subject:update(x)
        assert.is_true(t % 9 > 0 or subject.change <= t) -- which must disturb nothing
        assert.are.equal(statistics[t], subject.statistic)
      end
      local function alarms(rule, threads)
        return helpers.with_threads(
          threads,
          function()
            return onset
              .simulate({
                detector = rule,
                before = normal(0, 1),
                after = normal(2, 2),
                change = 10,
                max_steps = 60,
                runs = 12,
                seed = 3,
              })
              :runs()
          end
        )
      end
      local wrapped = {
        update = function(_, x) return subject:update(x) end,
        reset = function() subject:reset() end,
      }
      local expected = alarms(wrapped, 1)
      for _, threads in ipairs { 1, 3 } do
        for run, record in ipairs(alarms(subject, threads)) do
          assert.are.equal(expected[run].alarm, record.alarm)
        end
      end
    end
  end)

  it("takes Shiryaev-Roberts by default, and says what it is", function()
    assert.matches(
      "hyvarinen.*each particle's own.*shiryaev%-roberts.*particles +1000",
      tostring(detector {})
    )
    assert.matches("log.*on average over the prior", tostring(detector(both)))
  end)

  it("prints and plots the posterior at the alarm", function()
    local folder <close> = helpers.folder()
    local run = detector(both):run(series)
    assert.matches(
      "change at " .. run.change .. ".*before.mean.*before.sd.*after.mean.*after.sd",
      tostring(run)
    )
    run:plot(folder.path .. "/posterior.svg", { kind = "posterior" })
    assert.matches("new regime.*after.sd", helpers.read(folder.path .. "/posterior.svg"))
    run:plot(folder.path .. "/data.svg")
    assert.matches("estimated change", helpers.read(folder.path .. "/data.svg"))
    local quiet = detector({}):run { 0, 0 }
    assert.is_nil(quiet.posterior)
    fails(function() quiet:plot(nil, { kind = "posterior" }) end, "only at an alarm")
  end)

  it("raises no alarm before `lower`, and a forced one past a hard limit", function()
    local subject = detector { change = change.uniform(3, 6) }
    assert.are.equal(-math.huge, subject:statistics({ 9, 9, 9 })[3])
    local run = subject:run { 0, 0, 0, -1, -1, -1, -1, -1 }
    assert.is_true(run.alarm == 7 and run.change >= 4)
  end)

  it("has a defined result where one side cannot have given an observation", function()
    local subject =
      detector { before = dist.uniform(0, 1), after = dist.uniform(0.5, dist.uniform(1, 2)) }
    assert.are.equal(-math.huge, subject:statistics({ 0.7, 0.2 })[2])
    local run = subject:run { 0.7, 0.2, 1.6 }
    assert.are.same({ 3, 3, math.huge }, { run.alarm, run.change, run.statistic })
    assert.is_true(run.posterior.after.b.draws:min() > 1.6)
  end)

  it("stays as it was after an observation that it cannot take", function()
    local subject =
      detector { before = dist.poisson(dist.gamma(2, 1)), after = dist.poisson(dist.gamma(2, 1)) }
    local expected = subject:statistics({ 1, 3, 9, 2 })[4]
    subject:statistics { 1, 3, 9 }
    fails(function() subject:update(-1) end, HERE, "observation 4", "impossible")
    fails(function() subject:update(math.huge) end, "finite")
    fails(function() subject:statistics { 1, 0.5 } end, "observation 2")
    fails(function()
      subject:run(function(t) return t < 3 and 4 or -1 end)
    end, "observation 3")
    subject:update(2)
    assert.are.equal(expected, subject.statistic)
    fails(
      function() detector({ after = Gaussian { mean = normal(0, 1), sd = 1 } }):update(1e36) end,
      "too far out"
    )
  end)

  it("names the values at which a prior or a model fails", function()
    fails(
      function() detector { after = normal(0, normal(1, 1)) } end,
      HERE,
      "prior of 'after' gave sd = -",
      "'sd' must be"
    )
    helpers.both_ways(function(wrap)
      local family = onset.model {
        log_density = wrap(function(x, p)
          if x * p.mean > 9 then error "too bright" end
          return -(x - p.mean) ^ 2 / 2
        end),
      }
      local subject =
        detector { after = family { mean = dist.uniform(1, 2) }, scale = 1, particles = 20 }
      fails(
        function() subject:run { 0, 5 } end,
        "observation 2",
        "too bright",
        "at 5, where 'after' has mean = 1."
      )
    end)
    fails(function() detector { particles = 1e8 } end, "limits")
  end)

  it("refuses to be entered from its own model", function()
    local subject
    local family = onset.model {
      log_density = function(x, p)
        if x == 7 then subject:statistics { 1 } end
        return helpers.uncompilable(Gaussian.definition.log_density)(x, p)
      end,
      log_normalizer = function() return 0 end,
    }
    subject =
      detector { after = family { mean = normal(0, 1), sd = 1 }, score = "log", particles = 5 }
    fails(function() subject:update(7) end, "observation 1")
  end)
end)

describe("a saved particle detector", function()
  local BUILD = [[
    local onset = require "onset"
    local Gaussian = onset.model { log_density = function(x, p) return -(x - p.mean) ^ 2 / (2 * p.sd ^ 2) end }
    local vague = Gaussian { mean = onset.dist.normal(0, 2), sd = onset.unknown { lower = 0 } }
    local detectors = {
      onset.detector { before = Gaussian { mean = 0, sd = 1 }, after = vague, particles = 100 },
      onset.detector { before = vague, after = vague, particles = 100 },
    }
    local rng, rows = onset.rng(1), {}
    for t = 1, 1300 do rows[t] = t % 97 == 0 and onset.missing or rng:normal(t > 1200 and 1 or 0) end
  ]]

  it("continues bit for bit in another process, through its moves", function()
    local folder <close> = helpers.folder()
    local detectors, rows = load(BUILD .. "return detectors, rows")()
    local script = helpers.write(folder.path .. "/rest.lua", BUILD .. [[
      local detector = detectors[tonumber(arg[1])]
      assert(detector:restore(arg[2]))
      for t = detector.time + 1, #rows do detector:update(rows[t]) end
      io.write(("%a %a %a"):format(detector.statistic, detector.acceptance_rate, detector.posterior.after.sd.mean))
    ]])
    for k, subject in ipairs(detectors) do
      subject:statistics(rows)
      local expected = ("%a %a %a"):format(
        subject.statistic,
        subject.acceptance_rate,
        subject.posterior.after.sd.mean
      )
      for _, time in ipairs { 0, 40, 1230 } do
        subject:statistics(table.move(rows, 1, time, 1, {}))
        subject:save(folder.path .. "/state")
        assert.are.equal(
          expected,
          (helpers.shell(("ONSET %s %d %s/state"):format(script, k, folder.path)))
        )
      end
    end
  end)

  local function small(options)
    options.before, options.particles = normal(normal(0, 1), 1), options.particles or 8
    options.after = options.after or normal(dist.uniform(1, 3), 1)
    return onset.detector(options)
  end

  it("opens in format 2", function()
    local subject = small {}
    assert.is_true(subject:restore "tests/data/detector-2.txt")
    assert.are.equal(6, subject.time)
    close(5.94307440199, subject.statistic, 1e-9)
    subject:update(2)
    close(6.5735792679, subject.statistic, 1e-7)
  end)

  it("is refused by a detector with other options", function()
    for what, options in pairs {
      particles = { particles = 9 },
      ["particles)"] = { seed = 2 },
      ["(particles"] = { ess = 0.4 },
      models = { after = normal(dist.uniform(1, 4), 1) },
      ["models or"] = { after = normal(dist.uniform(1, 3), 2) },
    } do
      fails(function() small(options):restore "tests/data/detector-2.txt" end, what)
    end
    fails(function() small({}):restore "tests/data/detector-1.txt" end, "different options")
  end)
end)
