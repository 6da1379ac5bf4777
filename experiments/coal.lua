-- Explosions in British coal mines that killed ten or more, by year from 1851 to 1961 (Jarrett, 1979).
-- When did they grow rare, and can the chains that say so be trusted?
--
--   ./dev run experiments/coal.lua [FOLDER for the plots]
local onset = require "onset"

local diagnostics, dist, folder = onset.diagnostics, onset.dist, arg[1] or "."
local coal = onset.read_csv((arg[0]:gsub("coal%.lua$", "coal.csv")))

---@param m onset.Context
---@param data table<string, onset.Array>
local function model(m, data)
  local early = m:param("early", dist.exponential(1))
  local late = m:param("late", dist.exponential(1))
  local start = m:param("start", dist.discrete_uniform(1852, 1963))
  m:observe("disasters", dist.poisson(onset.switch(data.year, start, early, late)), data.disasters)
end

--- Samples, and prints each estimate beside its exact value.
---@param data table<string, onset.Array>
---@return onset.SampleFit, onset.Switchpoint
local function analyse(data)
  local fit = onset.sample { model = model, data = data, seed = 1 }
  local exact =
    onset.switchpoint(data.disasters, { time = data.year, prior = { shape = 1, rate = 1 } })
  local means = {
    early = exact.before.mean,
    late = exact.after.mean,
    start = exact.probability:dot(data.year),
  }
  print(fit)
  print(("\n%-14s %10s %8s %10s"):format("mean of", "sampled", "mcse", "exact"))
  for _, name in ipairs(fit.variables) do
    local found, truth =
      fit:summary()[name], means[name] or exact.imputed[tonumber(name:match "%d+")]
    print(("%-14s %10.3f %8.3f %10.3f"):format(name, found.mean, found.mcse, truth))
  end
  return fit, exact
end

local fit, exact = analyse(coal)
print(("\nExactly, %s"):format(exact))
print(
  ("\nThe joint log density near the mode is %.2f."):format(
    fit:log_density { early = 3, late = 1, start = 1892 }
  )
)

print(("\n%-14s %12s %10s %10s"):format("convergence", "Gelman-Rubin", "Geweke z", "lag 1"))
for _, name in ipairs(fit.variables) do
  local chains = fit:draws(name)
  print(
    ("%-14s %12.3f %10.2f %10.2f"):format(
      name,
      diagnostics.gelman_rubin(chains),
      diagnostics.geweke(chains[1]),
      diagnostics.autocorrelation(chains[1], 1)[1]
    )
  )
end

exact:plot(folder .. "/coal.svg", { title = "British coal-mining disasters", ylabel = "disasters" })
for kind in ("trace histogram windows autocorrelation geweke predictive"):gmatch "%a+" do
  fit:plot(("%s/coal-%s.svg"):format(folder, kind), { kind = kind })
end
fit:plot(folder .. "/coal-forest.svg", { kind = "forest", variables = { "early", "late" } })
onset.plot {
  y = fit:predict("disasters", { prior = true, draws = 200 }):column(1),
  kind = "histogram",
  title = "A year's disasters, from the priors alone",
  path = folder .. "/coal-prior.svg",
}

print "\nWithout the counts for 1890 and 1934:"
local gapped = { year = coal.year, disasters = coal.disasters:slice() }
gapped.disasters[40], gapped.disasters[84] = onset.missing, onset.missing
analyse(gapped):plot(folder .. "/coal-imputed.svg", { variables = "disasters" })
print(("\nWrote coal.svg and coal-*.svg in %s"):format(folder))
