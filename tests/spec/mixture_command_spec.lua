local helpers = require "helpers"
local json = require "dkjson"
local onset = require "onset"

local function two_groups()
  local rng, y = onset.rng(3), {}
  for i = 1, 60 do
    y[i] = rng:normal(i % 3 == 0 and 10 or 0, 1)
  end
  y[7] = onset.missing
  return y
end

local function run(columns, flags)
  local folder <close> = helpers.folder()
  onset.write_csv(folder.path .. "/data.csv", columns)
  return helpers.shell(("ONSET mixture %s/data.csv --draws 500 %s"):format(folder.path, flags))
end

describe("onset mixture", function()
  it("prints what the function gives", function()
    local output, status = run({ size = two_groups() }, "")
    assert.are.equal(0, status)
    assert.are.equal(
      ("size: %s\n"):format(onset.mixture(two_groups(), { draws = 500, seed = 1 })),
      output
    )
    assert.matches("^size: 2 normal components are likeliest.*59 observed, 1 missing", output)
  end)

  it("takes a prior, and writes JSON", function()
    local found = json.decode(
      (run({ size = two_groups() }, "--json --membership --prior components=1:0:1:1,mean=3"))
    )
    assert.are.same({ "size", 3, 3, 1 }, { found.column, found.mode, found.prior.mean, found.seed })
    assert.are.same({ 4, 0, 1 }, { #found.components, found.components[2], found.bayes_factors[3] })
    assert.are.same({ 60, 3, 3 }, { #found.membership, #found.membership[1], #found.estimates })
  end)

  it("goes on past a constant column", function()
    local output, status = run({ a = { 4, 4, 4 }, b = { 1, 2, 9 } }, "--max-components 2")
    assert.are.equal(1, status)
    assert.matches("column 'a': the data are constant.*b: %d normal", output)
  end)

  it("takes a bad flag for bad usage", function()
    for flags, complaint in pairs {
      ["--max-components 0"] = "from 1 to 100",
      ["--prior means=1"] = "did you mean 'mean'",
      ["--prior mean"] = "NAME=NUMBER",
    } do
      local output, status = run({ a = { 1, 2, 9 } }, flags)
      assert.are.equal(2, status)
      assert.matches(complaint, output, 1, true)
    end
  end)
end)

describe("a mixture's plots", function()
  local result = onset.mixture(two_groups(), { draws = 200, seed = 1 })
  for _, case in ipairs {
    { {}, "predictive density", "Monte Carlo errors", "in a colour for each chain" },
    { { kind = "density", k = 2, xlabel = "height" }, "given k = 2", "height" },
    { { kind = "membership" }, "probability of each component" },
    { { kind = "trace", k = 2 }, "mean[2]" },
    { { kind = "autocorrelation" }, "lag", "sd[1]" },
  } do
    it("include the " .. (case[1].kind or "overview"), function()
      local folder <close> = helpers.folder()
      result:plot(folder.path .. "/plot.svg", case[1])
      local picture = helpers.read(folder.path .. "/plot.svg")
      for i = 2, #case do
        assert(picture:find(case[i], 1, true), case[i])
      end
    end)
  end
end)
