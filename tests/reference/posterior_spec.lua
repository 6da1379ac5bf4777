-- Diagnostics, switchpoints and posteriors against the expected values in $ONSET_REFERENCE.
local helpers = require "helpers"
local json = require "dkjson"
local onset = require "onset"
local posteriors = require "posteriors"

local close, diagnostics = helpers.close, onset.diagnostics

local function path(name) return os.getenv "ONSET_REFERENCE" .. "/" .. name end
local function expected(name) return json.decode(helpers.read(path(name)), 1, 0 / 0) end

local function agrees(wanted, found, what)
  if wanted ~= wanted then return assert(found ~= found, what .. " should be undefined") end
  close(wanted, found, 1e-6 * math.abs(wanted) + 1e-12, what)
end

for name in
  ("well_mixed ar95 stuck heavy_tails discrete constant odd_length one_chain"):gmatch "%S+"
do
  it("has the diagnostics of " .. name, function()
    local reference = expected("diagnostics/" .. name .. ".expected.json")
    local data, length =
      onset.read_csv(path("diagnostics/" .. name .. ".csv")), reference.iterations
    for variable, wanted in pairs(reference.variables) do
      local chains = {}
      for k = 1, reference.chains do
        chains[k] = data[variable]:slice((k - 1) * length + 1, k * length)
      end
      local summary = require "onset.sample.summary"(chains)[1]
      local found = { mean = summary.mean, sd = summary.sd, mcse_mean = diagnostics.mcse(chains) }
      for _, field in ipairs { "rhat", "rhat_basic", "ess_bulk", "ess_tail", "ess_basic" } do
        found[field] = diagnostics[field](chains)
      end
      found.gelman_point, found.gelman_upper = diagnostics.gelman_rubin(chains)
      for field, value in pairs(found) do
        agrees(wanted[field], value, variable .. " " .. field)
      end
      for k, probability in ipairs(reference.quantile_probs) do
        if summary.quantiles[probability] then
          agrees(wanted.quantiles[k], summary.quantiles[probability], variable .. " quantile")
        end
      end
      for field, mass in pairs { hpd95 = 0.95, hpd80 = 0.8 } do
        for k, value in ipairs { diagnostics.hpd(data[variable], mass) } do
          agrees(wanted[field][k], value, variable .. " " .. field)
        end
      end
      for k, chain in ipairs(chains) do
        agrees(wanted.geweke_z[k], diagnostics.geweke(chain), variable .. " geweke")
        for i, lag in ipairs(reference.acf_lags) do
          agrees(wanted.acf[k][i], diagnostics.autocorrelation(chain, 20)[lag], variable .. " acf")
        end
      end
    end
  end)
end

for case, file in pairs { complete = "coal.csv", with_missing = "coal_missing.csv" } do
  local reference, data =
    expected("switchpoint/expected.json")[case], onset.read_csv(path("switchpoint/" .. file))

  it("has the exact switchpoint of " .. file, function()
    local found = onset.switchpoint(
      data.disasters,
      { family = "poisson", prior = { shape = 1, rate = 1 }, time = data.year }
    )
    assert.are.same(
      { reference.s.mode + 2, reference.s.mode_year + 1 },
      { found.change, found.time }
    )
    for i = 2, 111 do
      close(reference.s.pmf[i - 1], found.probability[i], 1e-9)
      close(reference.rate_mean_by_index[i], found.level[i], 1e-9)
    end
    for side, rate in pairs { before = reference.early_rate, after = reference.late_rate } do
      close(rate.mean, found[side].mean, 1e-9)
      close(rate.sd, found[side].sd, 1e-9)
    end
    close(reference.log_evidence, found.log_evidence + math.log(110 / 112), 1e-9)
    for _, gap in ipairs(reference.missing or {}) do
      close(gap.mean, found.imputed[gap.index + 1], 1e-9)
      close(gap.sd, found.spread[gap.index + 1], 1e-9)
    end
  end)
end

for case, file in pairs { complete = "coal.csv", with_missing = "coal_missing.csv" } do
  it("samples the switchpoint of " .. file, function()
    local reference = expected("switchpoint/expected.json")[case]
    local summary = onset
      .sample({ model = posteriors.coal, data = onset.read_csv(path("switchpoint/" .. file)), seed = 1 })
      :summary()
    local means = {
      early = reference.early_rate.mean,
      late = reference.late_rate.mean,
      start = reference.s.mean + 1852,
    }
    for _, gap in ipairs(reference.missing or {}) do
      means[("disasters[%d]"):format(gap.index + 1)] = gap.mean
    end
    for name, mean in pairs(means) do
      close(mean, summary[name].mean, 4 * summary[name].mcse, name)
    end
  end)
end

for _, name in ipairs { "eight_schools", "kidiq", "ar5" } do
  it("has the posterior of " .. name, function()
    local data = onset.read_csv(path("posteriors/" .. name .. ".csv"))
    local summary =
      onset.sample({ model = posteriors[name], data = data, draws = 5000, seed = 1 }):summary()
    for variable, wanted in pairs(expected("posteriors/" .. name .. ".expected.json").parameters) do
      close(wanted.mean, summary[variable].mean, 4 * summary[variable].mcse, variable)
      close(wanted.sd, summary[variable].sd, 0.05 * wanted.sd, variable)
    end
  end)
end
