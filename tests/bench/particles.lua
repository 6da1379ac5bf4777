-- The particle rule: one step against its peers, and whole studies.
local examples = require "examples"
local onset = require "onset"
local timing = require "bench.timing"

local dist, gaussian, threads = onset.dist, examples.gaussian, onset.threads()
local folder <close> = timing.folder()

local function detector(options)
  options.before, options.after = options.before or gaussian.before, options.after or gaussian.after
  return onset.detector(options)
end

local function write_floats(name, values)
  local file <close> = assert(io.open(folder.path .. "/" .. name, "wb"))
  for _, value in ipairs(values) do
    file:write(string.pack("d", value))
  end
  return folder.path .. "/" .. name
end

local function by_hand(stream, means, sds)
  local exp, count, mass, total = math.exp, #means, {}, 0
  for _, x in ipairs(stream) do
    local base, squares = 0.6 * (x * x / 2 - 1), 0
    total = 0
    for i = 1, count do
      local precision = 1 / (sds[i] * sds[i])
      local slope = (x - means[i]) * precision
      local next = ((mass[i] or 0) + 1 / count) * exp(base + 0.6 * (precision - slope * slope / 2))
      mass[i], total, squares = next, total + next, squares + next * next
    end
  end
  return math.log(total)
end

local peers, python = { folder.path .. "/fused" }, os.getenv "ONSET_PEER_PYTHON"
assert(os.execute(("cc -Ofast -march=native tests/bench/fused.c -o %s -lm"):format(peers[1])))
if python and io.open(python) then
  peers[2] = ("'%s' tests/bench/particle_peers.py"):format(python)
end

-- With no moves, the peers can take the very same particles, and must give the same statistic.
for _, count in ipairs { 200, 1000, 20000 } do
  local fixed = detector { scale = 0.6, ess = 0, particles = count, arl = 1e9 }
  local side, means, sds = fixed.inner.particles.families.after.side, {}, {}
  for i, point in ipairs(side.points:totable()) do
    means[i], sds[i] = table.unpack((side:values_at(point)))
  end
  local stream = dist.normal(0, 1):draw(2e7 // count, { seed = 1 })
  local task, work = ("a particle-step, %d particles"):format(count), #stream * count
  local time = timing.best(function() fixed:statistics(stream) end) / work
  local paths = table.concat(
    { write_floats("x", stream), write_floats("means", means), write_floats("sds", sds) },
    " "
  )
  for _, peer in ipairs(peers) do
    for line in io.popen(peer .. " " .. paths):lines() do
      local name, seconds, result = line:match "(.*)\t(.*)\t(.*)"
      assert(math.abs(tonumber(result) - fixed.statistic) < 1e-6, name .. " disagrees")
      timing.row(task, time, name, tonumber(seconds) / work)
    end
  end
  if count == 1000 then
    local rows = stream:slice(1, 1000):totable()
    local loop, updates = timing.best(function() by_hand(rows, means, sds) end, function()
      for _, x in ipairs(rows) do
        fixed:update(x)
      end
    end)
    timing.row(task .. ", by d:update", updates / 1e6, "Lua loop", loop / 1e6)
  end
end

local RUNS = 4000
for _, case in ipairs {
  { "Hyvärinen at 0.6", { scale = 0.6 } },
  { "automatic scales", {} },
  { "integrated normalisers", { score = "log" } },
} do
  case[2].change, case[2].alpha = gaussian.change, 0.1
  local function study(count)
    return function()
      onset.threads(count)
      onset.simulate {
        detector = detector(case[2]),
        after = dist.normal(2, 2),
        runs = RUNS,
        seed = 1,
        progress = false,
      }
    end
  end
  local one, two = timing.best(study(1), study(2))
  timing.row("a Gaussian run, " .. case[1], one / RUNS, "target", 0.16e-3)
  timing.row("a Gaussian run, " .. case[1] .. ", 2 threads", two / RUNS, "1 thread", one / RUNS)
end
onset.threads(threads)

local wide = gaussian.family { mean = dist.uniform(-2, 2), sd = dist.uniform(0.4, 2) }
local quiet = dist.normal(0, 1):draw(200000, { seed = 1 })
for name, options in pairs {
  ["a wide prior"] = { after = wide },
  ["both sides unknown"] = { before = wide, after = wide },
} do
  local watching = detector(options)
  timing.row(
    "a quiet step with its moves, " .. name,
    timing.best(function() watching:statistics(quiet) end) / #quiet
  )
end

-- Ten million quiet observations, of which the first and the last million are timed.
local endless, tenths = detector { after = wide, arl = 1e12 }, {}
for part = 1, 10 do
  local series = dist.normal(0, 1):draw(1e6, { seed = part })
  tenths[part] = timing.best(function()
    for t = 1, #series do
      assert(not endless:update(series[t]))
    end
  end)
end
timing.row(
  "d:update, the tenth million of a quiet stream",
  tenths[10] / 1e6,
  "the first",
  tenths[1] / 1e6
)

local ising = require "onset.models.ising"
for _, case in ipairs {
  { "Gaussian, automatic scales", {} },
  { "Gaussian, integrated normalisers", { score = "log" } },
  {
    "50 spins, automatic scales",
    {
      before = ising { size = 50, coupling = 0.2 },
      after = ising { size = 50, coupling = dist.uniform(0, 1) },
    },
  },
} do
  timing.row("particle detector, " .. case[1], timing.best(function() detector(case[2]) end))
end
