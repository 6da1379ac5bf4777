-- Variable length Markov chains, in CPU time. Neither Debian nor conda-forge has R's VLMC or mixvlmc,
-- so their times are stated baselines and are not measured here.
local onset = require "onset"
local timing = require "bench.timing"

local vlmc = onset.vlmc

--- Four letters, where each word of five has a law of its own.
local function depth_five(count)
  local rng, laws, letters, word = onset.rng(1), {}, {}, 0
  for i = 0, 1023 do
    local sums = { [0] = 0 }
    for j = 1, 4 do
      sums[j] = sums[j - 1] + rng:gamma(2, 1)
    end
    laws[i] = sums
  end
  for t = 1, count do
    local sums, code = laws[word], 1
    local ticket = rng:uniform() * sums[4]
    while sums[code] < ticket do
      code = code + 1
    end
    letters[t], word = ("ACGT"):sub(code, code), (4 * word + code - 1) % 1024
  end
  return letters
end

local list = depth_five(1000000)
local text, model, tuned = table.concat(list), vlmc.fit(list), vlmc.tune(list).model
local long, short = tuned:simulate(1e7, { seed = 1, as = "string" }), text:sub(1, 100000)

local function row(task, action, against, baseline)
  timing.row("vlmc: " .. task, timing.cpu(action), against, baseline)
end

row("fit a string of 1e6", function() vlmc.fit(text) end, "VLMC, stated", 1.2)
row("fit a list of 1e6", function() vlmc.fit(list) end, "VLMC, stated", 1.2)
timing.row(
  "vlmc: fit a string of 1e7",
  timing.cpu(function() vlmc.fit(long) end, 2),
  "VLMC, stated",
  28
)
row("tune 1e5", function() vlmc.tune(short) end, "mixvlmc, stated", 9.4)
local two_fits = 2 * timing.cpu(function() vlmc.fit(text) end)
row("tune 1e6 by BIC", function() vlmc.tune(text) end, "two fits", two_fits)
row("tune 1e6 by AIC", function() vlmc.tune(text, { criterion = "aic" }) end, "two fits", two_fits)
two_fits = 2 * timing.cpu(function() vlmc.fit(text, { cutoff = 1 }) end)
row(
  "tune 1e6 by AIC",
  function() vlmc.tune(text, { criterion = "aic" }) end,
  "two fits at its cutoff",
  two_fits
)

for _, chain in ipairs { tuned, model } do
  local function per_symbol(task, action, baseline)
    local name = ("vlmc: %s, %d contexts"):format(task, chain.context_number)
    timing.row(name, timing.cpu(action) / #list, "VLMC, stated", baseline)
  end
  per_symbol("likelihood of a string", function() chain:log_likelihood { data = text } end, 44e-9)
  per_symbol("likelihood of a list", function() chain:log_likelihood { data = list } end, 44e-9)
  per_symbol("simulate a string", function() chain:simulate(#list, { as = "string" }) end, 17e-9)
  per_symbol("simulate a list", function() chain:simulate(#list) end, 17e-9)
end

for _, count in ipairs { 100000, 1000000 } do
  for _, case in ipairs {
    { "a constant", ("a"):rep(count) },
    { "a period of 4", ("abcb"):rep(count // 4) },
    { "20 long runs", (("a"):rep(count // 20 - 1) .. "b"):rep(20) },
  } do
    row(("tune %d symbols, %s"):format(count, case[1]), function() vlmc.tune(case[2]) end)
  end
end

-- The growth of a fresh process's peak memory, which Linux reports.
local folder <close> = timing.folder()
tuned:save(folder.path .. "/chain")
local MEMORY = [[
  local function peak() return 1024 * io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)" end
  local empty = peak()
  onset.vlmc.fit((onset.vlmc.load("FOLDER/chain"):simulate(1e7, { seed = 1, as = "string" })))
  local bytes = (peak() - empty) / 1e7
  print(("\nvlmc: a fit of 1e7 peaks at %.1f bytes a symbol, with its input; target 40\n"):format(bytes))
]]
io.stdout:flush()
assert(os.execute(("'%s' -e '%s'"):format(arg[-1], (MEMORY:gsub("FOLDER", folder.path)))))
