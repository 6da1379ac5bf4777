-- onset.simulate against Numba and JAX on the same studies, and on two threads against one.
local examples = require "examples"
local onset = require "onset"
local timing = require "bench.timing"

local SIZES = { 1000, 200000 }
local folder <close> = timing.folder()

local alphas = {}
for k = 1, 20 do
  alphas[k] = 0.05 + 0.85 * (k - 1) / 19
end

-- As in the source, observations are resampled from a pool on each side of the change.
local function pooled(name, size, scale)
  local example, options = examples[name], { alpha = alphas }
  for seed, side in ipairs { "before", "after" } do
    local draws, columns = example[side]:draw(size, { seed = seed }), {}
    for j = 1, draws:width() do
      columns["x" .. j] = draws:column(j)
    end
    onset.write_csv(("%s/%s-%s.csv"):format(folder.path, name, side), columns)
    options[side] = onset.pool(draws)
  end
  options.detector = onset.detector {
    before = example.before,
    after = example.after,
    change = example.change,
    scale = scale,
  }
  return options
end

local normal = onset.dist.normal
local studies = {
  { name = "quartic", options = pooled("quartic", 10000, 0.121), result = "add" },
  { name = "rbm", options = pooled("rbm", 20000, 1.393), result = "add" },
  {
    name = "cusum",
    options = {
      detector = onset.detector { before = normal(0, 1), after = normal(1, 1), threshold = 4 },
    },
    result = "arl",
  },
}

local peers, python = {}, os.getenv "ONSET_PEER_PYTHON"
if python and io.open(python) then
  local command = ("'%s' tests/bench/peers.py %s %s"):format(
    python,
    folder.path,
    table.concat(SIZES, " ")
  )
  local process = io.popen(command)
  for line in process:lines() do
    local peer, name, runs, seconds, result = line:match "(.*)\t(.*)\t(.*)\t(.*)\t(.*)"
    table.insert(peers, { peer, name, tonumber(runs), tonumber(seconds), tonumber(result) })
  end
  assert(process:close())
end

local function simulation(options, runs, threads)
  return function()
    onset.threads(threads)
    options.runs, options.seed, options.progress = runs, 1, false
    return onset.simulate(options)
  end
end

for _, study in ipairs(studies) do
  for _, runs in ipairs(SIZES) do
    local single, task =
      simulation(study.options, runs, 1), ("simulate %s, %d runs"):format(study.name, runs)
    local time, double = timing.best(single, simulation(study.options, runs, 2))
    local row = single()[1]
    for _, entry in ipairs(peers) do
      local peer, name, peer_runs, seconds, result = table.unpack(entry)
      if name == study.name and peer_runs == runs then
        assert(
          math.abs(result - row[study.result]) < 6 * row[study.result .. "_se"],
          peer .. " disagrees"
        )
        timing.row(task, time, peer, seconds)
      end
    end
    timing.row(task .. ", 2 threads", double, "1 thread", time)
  end
end

-- With no pools, the truth is the bare density itself.
for _, name in ipairs { "quartic", "rbm" } do
  local options = { detector = onset.detector(examples[name]), alpha = alphas }
  local runs = SIZES[#SIZES]
  timing.row(
    ("simulate %s from its density, %d runs"):format(name, runs),
    timing.best(simulation(options, runs, 1))
  )
end
