-- One normal component or two? The study of jacobcvt12/bm1_project: 100 points from
-- 0.3 N(0, 1) + 0.7 N(2, 9), under its priors, for its 110,000 iterations. The same is then asked of
-- 100 points from one normal, where a sampler that always answers "two" is found out.
--
--   ./dev run experiments/mixture.lua [FOLDER for the plots]
local format = require "onset.format"
local onset = require "onset"

local folder = arg[1] or "."
local rng = onset.rng(42)

---@param truth { weight: number, mean: number, sd: number }[] one component or two
---@return onset.Mixture
local function study(truth)
  local y = {}
  for i = 1, 100 do
    local component = truth[rng:uniform() < truth[1].weight and 1 or 2]
    y[i] = rng:normal(component.mean, component.sd)
  end
  local started = os.clock()
  local result = onset.mixture(y, {
    prior = {
      mean = 0,
      mean_variance = 5,
      precision_shape = 2.5,
      precision_rate = 2.5,
      weights = { 2, 1 },
    },
    draws = 25000,
    warmup = 2500,
    seed = 1,
  })
  print(
    ("True k = %d: P(k = 2) = %.3f +- %.3f, Bayes factor %.3g, in %.2f s of CPU time"):format(
      #truth,
      result.components[2],
      result.mcse[2],
      result:bayes_factor(2, 1),
      os.clock() - started
    )
  )

  local summary, rows = result:given(#truth):summary(), {}
  for j, component in ipairs(truth) do
    for _, name in ipairs { "weight", "mean", "sd" } do
      local estimate = summary[("%s[%d]"):format(name, j)]
      local row =
        { truth = component[name], ess = estimate.sd > 0 and estimate.ess_bulk // 1 or nil }
      rows[#rows + 1] = setmetatable(row, { __index = estimate })
    end
  end
  print(format.table(rows, { "name", "truth", "mean", "hpd_lower", "hpd_upper", "ess" }) .. "\n")
  return result
end

local result = study { { weight = 0.3, mean = 0, sd = 1 }, { weight = 0.7, mean = 2, sd = 3 } }
study { { weight = 1, mean = 1, sd = 1 } }

result:plot(folder .. "/mixture.svg", { k = 2, title = "0.3 N(0, 1) + 0.7 N(2, 9)" })
for k = 1, 2 do
  for _, kind in ipairs { "trace", "autocorrelation" } do
    result:plot(("%s/mixture-%s-%d.svg"):format(folder, kind, k), { kind = kind, k = k })
  end
end
print(("Wrote mixture.svg, and traces and autocorrelations for each k, in %s"):format(folder))
