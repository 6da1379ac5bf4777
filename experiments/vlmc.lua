-- How much of its past does a sequence remember? First a chain whose answer is known, then a file.
--
--   ./dev run experiments/vlmc.lua [FOLDER for the plots] [FILE with one symbol a line]
local onset = require "onset"

local folder, vlmc = arg[1] or ".", onset.vlmc
local function show(title, value) print(("\n== %s\n%s"):format(title, value)) end

-- A binary chain of order 3 that needs only four contexts, each written oldest symbol first.
local CHANCE_OF_ONE = { ["0"] = 0.1, ["11"] = 0.3, ["001"] = 0.2, ["101"] = 0.4 }
local rng, x, past = onset.rng(1), {}, "000"
for t = 1, 30000 do
  local chance = CHANCE_OF_ONE[past:sub(3)] or CHANCE_OF_ONE[past:sub(2)] or CHANCE_OF_ONE[past]
  x[t] = rng:uniform() < chance and 1 or 0
  past = past:sub(2) .. x[t]
end

show("At the default level, chance adds many contexts", vlmc.fit(x):headline())
local large = vlmc.fit(x, { cutoff = math.log(#x) / 2 })
show("At a cutoff of log(n) / 2", large)
show("Its prunings", "cutoff   alpha      BIC")
for _, cutoff in ipairs(large:cutoffs()) do
  local pruned = large:prune { cutoff = cutoff }
  print(("%-8.4g %-10.3g %.1f  %s"):format(cutoff, pruned.alpha, pruned:bic(), pruned:headline()))
end

local tuned = vlmc.tune(x)
show("Tuned", tuned)
show("Its contexts", tuned.model:contexts())
show("The chance of a 1", "context  truth  estimate")
for _, context in ipairs(tuned.model:contexts()) do
  local word = table.concat(context.sequence)
  local truth = CHANCE_OF_ONE[word] or CHANCE_OF_ONE["0" .. word] -- 01 predicts what 101 leaves
  print(("%-8s %-6s %.3f"):format(word, truth or "none", context.probabilities[1]))
end
tuned:plot(folder .. "/vlmc-tuning.svg", { title = "A chain of order 3" })
tuned.model:plot(folder .. "/vlmc-tree.svg")

-- The same share of ones, with no memory: a change that no count of symbols would show.
local forgetful = vlmc.fit(x, { max_depth = 0 })
local detector = onset.detector { before = tuned.model, after = forgetful, arl = 1000 }
show("Detecting a loss of memory", onset.simulate { detector = detector, runs = 200, seed = 1 })

-- By default, whether each year had a disaster in a British coal mine.
local symbols = {}
if arg[2] then
  for line in io.lines(arg[2]) do
    symbols[#symbols + 1] = line:match "%S+" or onset.missing
  end
else
  for t, count in ipairs(onset.read_csv((arg[0]:gsub("vlmc%.lua$", "coal.csv"))).disasters) do
    symbols[t] = onset.is_missing(count) and count or count > 0 and "disaster" or "none"
  end
end
local found = vlmc.tune(symbols)
show(arg[2] or "Years with a mining disaster", found)
show("Likelihood", ("%.2f with %d parameters"):format(found.model:log_likelihood()))
show("On its own data", found.model:metrics())
show("Ten symbols more", table.concat(found.model:simulate(10, { seed = 1 }), " "))
found:plot(folder .. "/vlmc-file.svg")
print(("\nWrote vlmc-tuning.svg, vlmc-tree.svg and vlmc-file.svg in %s"):format(folder))
