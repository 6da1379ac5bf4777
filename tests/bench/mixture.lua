-- onset.mixture on one thread, in CPU time. Green's Nmix is not packaged, so the baseline is its
-- algorithm in plain C: tests/bench/mixture_baseline.c.
local onset = require "onset"
local timing = require "bench.timing"

local BASELINE = "Richardson-Green in C"
local folder <close> = timing.folder()
local program, file = folder.path .. "/baseline", folder.path .. "/data.csv"
local compile =
  "cc -O3 -march=native tests/bench/mixture_baseline.c -o %s $(pkg-config --cflags --libs gsl)"
assert(os.execute(compile:format(program)))
onset.threads(1)

local function timed(action, ...)
  collectgarbage()
  local started = os.clock()
  local result = action(...)
  return os.clock() - started, result
end

--- The seconds that the baseline took, and its trace of k.
local function baseline(y, sweeps)
  onset.write_csv(file, { y = y })
  local process <close> = assert(io.popen(("tail -n +2 %s | %s %d"):format(file, program, sweeps)))
  local seconds, sizes = process:read "n", {}
  for i = 1, sweeps do
    sizes[i] = process:read "n"
  end
  return seconds, onset.array(sizes)
end

local function simulate(n, draw)
  local rng, y = onset.rng(1), {}
  for i = 1, n do
    y[i] = draw(rng, rng:uniform())
  end
  return onset.array(y)
end

local function three_groups(rng, u)
  return u < 0.3 and rng:normal(-4, 1) or u < 0.8 and rng:normal(0, 1) or rng:normal(3, 0.5)
end

local function command(y, flags)
  onset.write_csv(file, { y = y })
  local line = ("exec '%s' mixture %s %s > /dev/null"):format(arg[-1], file, flags)
  return timing.best(function() assert(os.execute(line)) end)
end

-- Warm-up is charged to both, and one estimator gives both effective sizes.
local galaxy = dofile "experiments/galaxy_velocities.lua"
local seconds, effective = 0, 0
for seed = 1, 4 do
  local taken, result = timed(onset.mixture, galaxy, { seed = seed })
  seconds, effective = seconds + taken, effective + onset.diagnostics.ess_basic(result:trace())
end
local plain_seconds, sizes = baseline(galaxy, 1000000)
sizes = sizes:slice(10001)
assert(math.abs(sizes:mean() - 6.4) < 0.15, "the baseline has the wrong posterior")
timing.row(
  "mixture: an effective draw of k, galaxy data",
  seconds / effective,
  BASELINE,
  plain_seconds / onset.diagnostics.ess_basic(sizes)
)

local study = simulate(
  100,
  function(rng, u) return u < 0.3 and rng:normal(0, 1) or rng:normal(2, 3) end
)
local prior =
  { mean = 0, mean_variance = 5, precision_shape = 2.5, precision_rate = 2.5, weights = { 2, 1 } }
timing.row(
  "mixture: 110,000 sweeps, one or two components",
  (timed(onset.mixture, study, { prior = prior, chains = 1, warmup = 1e4, draws = 1e5, seed = 1 })),
  "target 200 ms"
)

-- The difference between two runs leaves out their warm-up. The baseline starts near the posterior.
for _, n in ipairs { 10000, 100000, 1000000 } do
  local y, sweeps = simulate(n, three_groups), 100000000 // n
  local function run(draws)
    return (timed(onset.mixture, y, { chains = 1, warmup = 20, draws = draws, seed = 1 }))
  end
  timing.row(
    ("mixture: a sweep of %d points, for each point"):format(n),
    (run(10 + sweeps) - run(10)) / (sweeps * n),
    BASELINE,
    baseline(y, sweeps // 4) / (sweeps // 4 * n)
  )
end

timing.row("onset mixture, galaxy data (wall time)", command(galaxy, ""))
timing.row("onset mixture, 100,000 rows (wall time)", command(simulate(100000, three_groups), ""))
