local compile = require "onset.compile"
local helpers = require "helpers"
local onset = require "onset"

local close, fails, line = helpers.close, helpers.fails, helpers.line

local function model(f, dim) return onset.model { log_density = f, dim = dim } end

local function same_as_lua(f, points)
  local kernel = compile(f, { input = 0 })
  assert(kernel.compiled, kernel.reason)
  for _, x in ipairs(points or { -2.5, -1.0, 0.0, 0.3, 1.0, 2.0, 7.0 }) do
    close(f(x), kernel.native:at(x), 1e-13 * (1 + math.abs(f(x))))
  end
end

describe("the compiler", function()
  it("follows == on x", function()
    same_as_lua(function(x) return x == 0 and 5 or x ~= 1 and 6 or 7 end)
  end)

  it("merges fifty branches instead of multiplying them", function()
    same_as_lua(function(x)
      local total = 0
      for i = 1, 50 do
        if x * i % 3 > 1 then total = total + i end
      end
      return total
    end)
  end)

  it("looks tables and arrays up by x", function()
    local list, array = { [0] = 0.1, 0.2, 0.3, 0.4 }, onset.array { 5, 6, 7 }
    local nested = { { 1, 2 }, { 3, 4 } }
    same_as_lua(function(x) return (list[x] or -1) + (array[x] or -2) end)
    same_as_lua(function(x) return nested[x][3 - x] end, { 1.0, 2.0 })
    local square = onset.dist
      .multivariate_normal({ 0, 0, 0 }, { { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } })
      :draw(100)
      :totable()
    same_as_lua(function(x) return square[x][x % 3 + 1] end, { 1.0, 50.0, 100.0 })
  end)

  it("follows other models, even those made from x", function()
    local dist, fixed = onset.dist, onset.dist.gamma(2, 3)
    same_as_lua(function(x)
      local mixture = math.exp(dist.normal(x, 2):log_density(1)) + math.exp(fixed:log_density(x))
      return math.log(mixture) + dist.poisson(1 + x ^ 2):log_density(3)
    end)
  end)

  it("reads long constant lists and jumps", function()
    local terms = {}
    for i = 1, 700 do
      terms[i] = i + 0.5
    end
    same_as_lua(
      load(
        ("local x = ... local t = { %s } return t[1] + t[700] * x"):format(
          table.concat(terms, ",\n")
        )
      )
    )
  end)

  it("gives NaN just where Lua raises an error", function()
    local kernel = compile(function(x)
      if x < 0 then error("negative: " .. x) end
      return 7 // (x > 5 and 0 or 2)
    end, { input = 0 })
    assert.are.equal(3, kernel.native:at(1))
    assert.is_true(onset.is_missing(kernel.native:at(-1)))
    assert.is_true(onset.is_missing(kernel.native:at(6)))
  end)

  it("does not fold away a NaN or an infinity", function()
    local kernel = compile(function(x) return 0 * math.log(x) + (1 / x - 1 / x) end, { input = 0 })
    assert.are.equal(0, kernel.native:at(2))
    assert.is_true(onset.is_missing(kernel.native:at(0)))
  end)

  it("hoists what depends on the parameters alone", function()
    local function cost(f) return compile(f, { input = 0, parameters = 2 }).native:cost() end
    local function dear(x, p) return x * math.exp(math.sin(p[1]) / math.log(p[2])) end
    assert.are.equal(cost(function(x, p) return x * p[1] end), cost(dear))
    local kernel = compile(dear, { input = 0, parameters = 2 })
    kernel:bind { 0.3, 4 }
    close(dear(2, { 0.3, 4 }), kernel.native:map(onset.array { 2 })[1], 1e-14)
  end)
end)

describe("a function that the compiler refuses", function()
  local count = 0
  local function halved(x) return x < 1 and x or halved(x / 2) end
  local function shrink(x)
    while x > 1 do
      x = x / 2
    end
    return x
  end
  local cases = {
    ["math.random"] = function(x) return -x ^ 2 + 0 * math.random() end,
    ["outside the function"] = function(x)
      count = count + 1
      return -x ^ 2
    end,
    ["bounds are not fixed"] = function(x)
      local total = 0
      for _ = 1, x do
        total = total + 0
      end
      return total - x ^ 2
    end,
    ["length depends on x"] = function(x) return 0 * shrink(x) - x ^ 2 end,
    ["recurses"] = function(x) return 0 * halved(x) - x ^ 2 end,
    ["bitwise"] = function(x) return (math.floor(x) & 0) - x ^ 2 end,
    ["may overflow"] = function(x) return 0 * ((x > 0 and 3 or 5) * math.maxinteger) - x ^ 2 end,
    ["string that depends on x"] = function(x) return 0 * #tostring(x) - x ^ 2 end,
  }
  for reason, f in pairs(cases) do
    it("runs as a callback, and says: " .. reason, function()
      local explanation = model(f):explain()
      assert.is_false(explanation.compiled)
      assert.matches(reason, explanation.reason, 1, true)
      assert.matches("^[^:]*compile_spec.lua:%d+: ", explanation.reason)
      close(-3, model(f):gradient(1.5), 1e-7)
      close(-2, model(f):laplacian(1.5), 1e-6)
    end)
  end

  it("has the very line named", function()
    local where = line(3)
    local noisy = model(function(x)
      local square = x ^ 2
      return square + math.random()
    end)
    assert.matches(where, noisy:explain().reason, 1, true)
  end)

  it("has none of its effects while it is traced", function()
    local calls = 0
    model(function(x)
      calls = calls + 1
      return x
    end):explain()
    assert.are.equal(0, calls)
  end)
end)

describe("derivatives", function()
  local exp, log, sin, cos, sqrt = math.exp, math.log, math.sin, math.cos, math.sqrt
  local x = 0.6
  -- A function, and its first and second derivatives at x.
  local cases = {
    { function(v) return exp(2 * v) end, 2 * exp(2 * x), 4 * exp(2 * x) },
    { function(v) return v * log(v) end, log(x) + 1, 1 / x },
    {
      function(v) return log(v, 2) + log(v, 10) end,
      (1 / log(2) + 1 / log(10)) / x,
      -(1 / log(2) + 1 / log(10)) / x ^ 2,
    },
    { function(v) return sin(v) * cos(v) end, cos(2 * x), -2 * sin(2 * x) },
    { math.tan, 1 / cos(x) ^ 2, 2 * sin(x) / cos(x) ^ 3 },
    {
      function(v) return math.asin(v) - math.acos(v) end,
      2 / sqrt(1 - x * x),
      2 * x / (1 - x * x) ^ 1.5,
    },
    {
      function(v) return math.atan(v) - math.atan(1, v) end,
      2 / (1 + x * x),
      -4 * x / (1 + x * x) ^ 2,
    },
    {
      function(v) return sqrt(v) + v ^ 2.5 end,
      0.5 / sqrt(x) + 2.5 * x ^ 1.5,
      -0.25 / x ^ 1.5 + 3.75 * sqrt(x),
    },
    { function(v) return v ^ v end, x ^ x * (log(x) + 1), x ^ x * ((log(x) + 1) ^ 2 + 1 / x) },
    {
      function(v) return 1 / (1 + v) - v ^ -3 end,
      -(1 + x) ^ -2 + 3 * x ^ -4,
      2 / (1 + x) ^ 3 - 12 * x ^ -5,
    },
    { function(v) return math.abs(v - 1) ^ 3 + 2 % v end, -3 * (1 - x) ^ 2 - 3, 6 * (1 - x) },
    {
      function(v) return onset.math.log1p(v) + onset.math.expm1(v) end,
      1 / (1 + x) + exp(x),
      exp(x) - (1 + x) ^ -2,
    },
    { function(v) return onset.math.lgamma(v + 1) - onset.math.lgamma(v) end, 1 / x, -1 / x ^ 2 },
    {
      function(v) return onset.math.tanh(v) end,
      4 / (exp(x) + exp(-x)) ^ 2,
      -8 * (exp(x) - exp(-x)) / (exp(x) + exp(-x)) ^ 3,
    },
  }

  it("are exact when compiled, and close by callback", function()
    helpers.both_ways(function(wrap, way)
      for i, case in ipairs(cases) do
        local m, tolerance =
          model(wrap(function(v) return case[1](v) end)), way == "compiled" and 1e-12 or 1e-6
        close(case[2], m:gradient(x), tolerance * (1 + math.abs(case[2])), way .. " gradient " .. i)
        close(
          case[3],
          m:laplacian(x),
          tolerance * (1 + math.abs(case[3])),
          way .. " laplacian " .. i
        )
      end
    end)
  end)

  it("do not leak NaN from a branch that is not taken", function()
    local m = model(function(v)
      local root = sqrt(v)
      return (v > 0 and root or -v ^ 2) + sqrt(math.max(v, 0)) + math.max(v, 0) ^ 1.5
    end)
    assert.is_true(m:explain().compiled)
    assert.are.same({ 4, -2 }, { m:gradient(-2), m:laplacian(-2) })
  end)

  it("hold where a density has all but underflowed", function()
    local m = model(function(v) return log(exp(-v ^ 2 / 2) / 2 + exp(-(v - 3) ^ 2 / 2) / 2) end)
    close(-33, m:gradient(36), 1e-9)
    close(-1, m:laplacian(36), 1e-9)
  end)

  it("are right where the kinks of abs and max cancel", function()
    for i, f in ipairs {
      function(v) return -math.abs(v) ^ 2 / 4 end,
      function(v) return -math.abs(v) - 2 * log(1 + exp(-math.abs(v))) end,
      function(v) return v - 2 * (math.max(v, 0) + log(1 + exp(-math.abs(v)))) end,
      function(v) return -v - 2 * (math.max(0, -v) + log(1 + exp(-math.abs(-v)))) end,
      function(v) return 2 * math.min(v, 0) - v - 2 * log(1 + exp(-math.abs(v))) end,
    } do
      close(0, model(f):gradient(0), 1e-15, i)
      close(-0.5, model(f):laplacian(0), 1e-15, i)
    end
    close(
      -2,
      model(function(v) return -sqrt(v[1] ^ 2 + v[2] ^ 2) ^ 2 / 2 end, 2):laplacian { 0, 0 },
      1e-6
    )
  end)

  it("by callback do not depend on the units", function()
    for _, case in ipairs { { 1e-7, 3e-7 }, { 1, 1e6 }, { 1e8, 0 } } do
      local sd, centre = table.unpack(case)
      local m =
        model(helpers.uncompilable(function(v) return -log(1 + ((v - centre) / sd) ^ 2) end))
      close(-0.8, m:gradient(centre + sd / 2) * sd, 1e-5)
      close(-0.96, m:laplacian(centre + sd / 2) * sd ^ 2, 1e-5)
    end
  end)

  it("by callback stay modest on a kink", function()
    local m = model(helpers.uncompilable(function(v) return -math.abs(v) end))
    close(0, m:laplacian(0), 1e-3)
  end)

  it("follow a change of upvalue or field", function()
    local centre, config = 1, { sd = 1 }
    local m = model(function(v) return -(v - centre) ^ 2 / (2 * config.sd ^ 2) end)
    assert.are.equal(1, m:gradient(0))
    centre = 3
    assert.are.equal(3, m:gradient(0))
    config.sd = 2
    assert.are.equal(0.75, m:gradient(0))
  end)

  it("raise the model's own error", function()
    local m = model(function(v) return helpers.builtin_assert(v > 0, "must be positive") and -v end)
    assert.are.equal(-1, m:gradient(1))
    fails(function() m:gradient(-1) end, "must be positive")
    fails(function()
      model(function(v) return log(v) end):gradient(-1)
    end, helpers.HERE, "returned NaN")
    fails(function()
      model(function() return nil end):gradient(1)
    end, helpers.HERE, "returned nil")
  end)
end)
