-- onset.events, beside a sweep written the plain way (plain_events.c). CPU time on one thread.
local onset = require "onset"
local timing = require "bench.timing"

onset.threads(1)
local folder <close> = timing.folder()
local plain = folder.path .. "/plain"
assert(os.execute(("cc -O2 tests/bench/plain_events.c -o %s -lm"):format(plain)))

--- The difference between a long chain and a short one leaves out the setting up.
local function sweep_time(made, model, sweeps)
  local function run(draws)
    local given = {
      period = made.period,
      model = model,
      drops = model ~= "classic",
      chains = 1,
      draws = draws,
      seed = 1,
    }
    return timing.cpu(function() onset.events(made.counts, given) end, 3)
  end
  return (run(sweeps + 1) - run(1)) / sweeps
end

local function plain_time(made, model)
  local path = folder.path .. "/counts.txt"
  local file = assert(io.open(path, "w"))
  for bin, count in ipairs(made.counts) do
    file:write(("%.0f %.17g\n"):format(count, made.rate[bin]))
  end
  file:close()
  local process <close> = assert(io.popen(("%s %s < %s"):format(plain, model, path)))
  return process:read "n"
end

local minutes = { 1440, 7 }
local cases = {
  { name = "5,040 bins of mean 4", period = { 48, 7 }, cycles = 15, rate = 4 },
  { name = "50,400 bins of mean 21", period = { 288, 7 }, cycles = 25, rate = 21 },
  { name = "10,080 bins of mean 15,000", period = { 48, 7 }, cycles = 30, rate = 15000 },
}
for _, case in ipairs(cases) do
  local made = onset.events.simulate {
    period = case.period,
    cycles = case.cycles,
    rate = case.rate,
    shape = 80,
    seed = 1,
  }
  case.made = made
  for _, model in ipairs { "overdispersed", "classic" } do
    local sweeps = model == "classic" and case.rate > 1000 and 10 or 1e7 // #made.counts
    timing.row(
      ("%s sweep, %s"):format(model == "classic" and model or "default", case.name),
      sweep_time(made, model, sweeps),
      "plain C, hidden chain alone",
      plain_time(made, model)
    )
  end
end

local five_minutes, times = cases[2].made, {}
for bin = 1, #five_minutes.counts do
  times[bin] = os.date("!%Y-%m-%dT%H:%M:%S", 1704067200 + 300 * (bin - 1))
end
onset.write_csv(folder.path .. "/counts.csv", { time = times, count = five_minutes.counts })
local command = ("exec '%s' events %s/counts.csv --threads 1 > /dev/null"):format(
  arg[-1],
  folder.path
)
timing.row(
  "onset events, 50,400 rows (wall time)",
  timing.best(function() assert(os.execute(command)) end),
  "target 1 s"
)

local year = onset.events.simulate({ period = minutes, cycles = 52, shape = 80, seed = 1 }).counts
for _, years in ipairs { 1, 10 } do
  local counts =
    require("onset.native").pick(year, require("onset.array").sequence(years * #year, 0) % #year)
  timing.row(
    ("onset.events, %d x 52 weeks of minutes"):format(years),
    timing.cpu(function() onset.events(counts, { period = minutes, seed = 1 }) end, 1),
    "linear"
  )
end
