local helpers = require "helpers"
local onset = require "onset"

local vlmc, same, close, fails = onset.vlmc, assert.are.same, helpers.close, helpers.fails

--- Letters that tend to repeat an earlier one, with "." for a gap.
local function random_text(rng, length, states)
  local letters = {}
  for t = 1, length do
    letters[t] = rng:uniform() < 0.02 and "."
      or rng:uniform() < 0.5 and letters[t - 2]
      or string.char(96 + rng:integer(1, states))
  end
  return "ab" .. table.concat(letters)
end

local function with_gaps(text)
  local list = {}
  for t = 1, #text do
    list[t] = text:sub(t, t) == "." and onset.missing or text:sub(t, t)
  end
  return list
end

--- The counts of each word that pruning keeps, straight from the definitions.
local function naive_tree(text, given)
  local words = {}
  for t = 1, #text do
    for first = t, math.max(t - given.max_depth, 1), -1 do
      if text:sub(first, first) == "." then break end
      local word, symbol = text:sub(first, t - 1), text:sub(t, t)
      local counts = words[word] or { total = 0 }
      words[word], counts[symbol], counts.total =
        counts, (counts[symbol] or 0) + 1, counts.total + 1
    end
  end
  local kept = { [""] = words[""] }
  for word, counts in pairs(words) do
    local above, gain = words[word:sub(2)], 0
    for symbol, count in pairs(counts) do
      gain = gain
        + (
          #symbol == 1 and count * math.log(count / counts.total / (above[symbol] / above.total))
          or 0
        )
    end
    for first = 1, counts.total >= given.min_size and math.max(gain, 0) >= given.cutoff and #word or 0 do
      kept[word:sub(first)] = words[word:sub(first)]
    end
  end
  return kept
end

local function agrees_with_naive(text, given)
  local model, kept, count, sum = vlmc.fit(with_gaps(text), given), naive_tree(text, given), 0, 0
  for word, counts in pairs(kept) do
    for symbol, found in pairs(model:find(word).counts) do
      assert((counts[symbol] or 0) == found, word)
    end
    count = count + 1
  end
  same(count, model.node_count)
  for t in text:gmatch "()[^.]" do
    local first, smoothing = t, given.smoothing or 0
    while first > 1 and kept[text:sub(first - 1, t - 1)] do
      first = first - 1
    end
    local counts = kept[text:sub(first, t - 1)]
    sum = sum
      + math.log((counts[text:sub(t, t)] + smoothing) / (counts.total + smoothing * #model.states))
  end
  close(sum, model:log_likelihood { initial = "extended" }, 1e-9)
  close(sum, model:log_likelihood { initial = "extended", data = with_gaps(text) }, 1e-9)
end

describe("a variable length Markov chain", function()
  it("has the counts and likelihood of a naive counter", function()
    local rng = onset.rng(1)
    for trial = 1, 60 do
      agrees_with_naive(random_text(rng, rng:integer(1, 250), rng:integer(1, 6)), {
        min_size = rng:integer(1, 4),
        max_depth = rng:integer(0, 14),
        cutoff = trial % 5 == 0 and 0 or rng:uniform(0.1, 4),
        smoothing = trial % 2 / 2,
      })
    end
  end)

  it("has them too where long runs call for the suffix array", function()
    local run = ("a"):rep(150)
    agrees_with_naive(
      run .. "b" .. run .. "b." .. run .. "cab" .. run,
      { min_size = 2, max_depth = 200, cutoff = 0.3 }
    )
  end)

  it("takes thousands of states, with or without long runs", function()
    for _, run in ipairs { 0, 20000 } do
      local x = {}
      for t = 1, 30000 + run do
        x[t] = t <= run and -1 or t % 5000 * 7
      end
      local model = vlmc.fit(onset.array(x), { cutoff = 2, max_depth = 1000 })
      same(6, model:find({ 2100 }).counts[2107])
      same(2107, model:predict({ 2100 })[2])
      same({ 7, 14, 21 }, (model:simulate(3, { init = { 7 } })))
      close(model:log_likelihood(), model:log_likelihood { data = x }, 1e-8)
    end
  end)

  it("scores each candidate as its own pruning would", function()
    local x = with_gaps(random_text(onset.rng(2), 600, 3))
    for _, initial in ipairs { "specific", "extended" } do
      local results = vlmc.tune(x, { initial = initial }).results
      assert(#results > 5)
      for _, row in ipairs(results) do
        close(vlmc.fit(x, { cutoff = row.cutoff }):bic { initial = initial }, row.criterion, 1e-8)
      end
    end
  end)

  it("is not tuned on the remnant that truncation leaves of short sequences", function()
    local truth, short = vlmc.fit(("aab"):rep(9), { smoothing = 20 }), {}
    for i = 1, 300 do
      short[i] = truth:simulate(8, { seed = 1000 + i })
    end
    local tuned, long = vlmc.tune(short), vlmc.tune((truth:simulate(2400, { seed = 1 })))
    same({ "extended", 2, 3 }, { tuned.initial, tuned.model.depth, tuned.model.context_number })
    assert(tostring(tuned):find "note: the truncated likelihood would leave out")
    same({ "truncated", {} }, { long.initial, long.notes })
    same("truncated", vlmc.tune(short, { initial = "truncated" }).initial)
  end)

  it("says when a result may mislead", function()
    assert(tostring(vlmc.tune(("aaab"):rep(30), { max_depth = 1 })):find "note: .*'max_depth'")
    assert(tostring(vlmc.fit { "ACGT", "GGA", "ACCA" }):find "warning +the states are over half")
    for count = 5, 40 do
      assert(vlmc.fit(("aab"):rep(count)):log_likelihood() <= 0)
    end
  end)

  it("prunes a step at a time on either scale", function()
    local model = vlmc.fit(random_text(onset.rng(3), 300, 3))
    local alphas, size = model:cutoffs { scale = "quantile" }, model.node_count
    for i, cutoff in ipairs(model:cutoffs()) do
      assert(model:prune({ cutoff = cutoff }).node_count < size)
      size = model:prune({ cutoff = cutoff }).node_count
      same(size, model:prune({ alpha = alphas[i] }).node_count)
    end
    same(1, size)
    local single = vlmc.fit(("aab"):rep(9), { max_depth = 1 })
    same(0, single:prune({ alpha = single:cutoffs({ scale = "alpha" })[1] }).depth)
  end)

  it("finds words with their relatives and positions, and keeps sequences apart", function()
    local tree = vlmc.context_tree({ sequences = { "abéab", "éab" } }, { max_depth = 2 })
    local node = tree:find("éa", { positions = true })
    same({ { 4, 8 }, { 1, 4, 8 } }, { node.positions, node:parent().positions })
    same({ "é", "a" }, node:parent():children()[1].sequence)
    same({ "a", "é" }, tree:find("aé", { reverse = true }).sequence)
    same(nil, tree:find "b")
    same(
      "* (0.5, 0.5) n = 20\n+-- a (0, 1) n = 10\n'-- b (1, 0) n = 9",
      vlmc.fit(("ab"):rep(10)):tree()
    )
  end)

  it("handles constant, periodic and very deep sequences", function()
    same(0, vlmc.tune(("a"):rep(1e5)).model:log_likelihood())
    same(2, vlmc.tune(("aab"):rep(3e4)).model.depth)
    same(99998, vlmc.context_tree(("a"):rep(1e5), { max_depth = 1e6 }).depth)
    same(5000, vlmc.tune((("a"):rep(5000) .. "b"):rep(20)).results[1].depth)
  end)

  it("draws from each context's law, repeatably", function()
    for _, states in ipairs { 2, 3, 6 } do
      local model =
        vlmc.fit(random_text(onset.rng(4), 3000, states), { max_depth = 2, smoothing = 1 })
      local drawn = model:simulate(5e4, { seed = 1, as = "string" })
      same(drawn:sub(11, 30), table.concat((model:simulate(20, { seed = 1, burnin = 10 }))))
      local found, law =
        vlmc.context_tree(drawn, { max_depth = 2 }):find "ab",
        model:predict("ab", { type = "probabilities" })[3]
      for code, state in ipairs(model.states) do
        close(law[code], found.probabilities[state], 4 * math.sqrt(law[code] / found.total))
      end
    end
  end)

  it("names what is wrong with its input", function()
    local model = vlmc.fit(("ab"):rep(20))
    same(-math.huge, model:log_likelihood { data = "abba" })
    fails(function() model:predict "abz" end, helpers.HERE, "position 3", '"z"')
    fails(function() vlmc.fit { 1, 2.5 } end, "position 2", "2.5")
    fails(function() vlmc.fit { sequences = { "ab" }, alpha = 0.1 } end, "'alpha'", "options go")
    fails(function() vlmc.fit { weather = { "sun" } } end, "'weather'", "one column")
    fails(function() vlmc.fit { 1, true } end, "true is not a symbol")
    fails(function() vlmc.fit { onset.missing } end, "no symbols")
    fails(function() vlmc.fit("ab", { cutof = 1 }) end, "'cutoff'")
    fails(function() vlmc.fit(require("onset.array").sequence(70000)) end, "more than 65535")
  end)

  it("is saved and loaded whole, and refused when damaged", function()
    local folder <close> = helpers.folder()
    local path, x = folder.path .. "/chain", {}
    for t, letter in ipairs(with_gaps(random_text(onset.rng(5), 400, 4))) do
      x[t] = ({ a = 1, b = "1", c = "two\nwords %41", d = "" })[letter] or letter
    end
    local model = vlmc.fit(x, { smoothing = 0.1, max_depth = 3 })
    model:save(path)
    local loaded, text = vlmc.load(path), helpers.read(path)
    same(
      { model.states, model:tree(), model:bic(), model:cutoffs() },
      { loaded.states, loaded:tree(), loaded:bic(), loaded:cutoffs() }
    )
    local orphan =
      require("onset.checksum").seal((text:gsub("\nnode 0 1", "\nnode 9 1"):gsub("checksum.*", "")))
    for _, damaged in ipairs { text:sub(1, -30), text:gsub("0%.1", "0.2"), orphan } do
      fails(function() vlmc.load(helpers.write(path, damaged)) end, "damaged")
    end
    fails(
      function() vlmc.load(helpers.write(path, (text:gsub("vlmc 1", "vlmc 2")))) end,
      "format 2"
    )
    same({ a = 0, b = 10 }, vlmc.load("tests/data/vlmc-1.txt"):find("aa").counts)
  end)

  it("is plotted with its symbols as plain text", function()
    local folder <close> = helpers.folder()
    local tuned = vlmc.tune(("`$%"):rep(30))
    tuned:plot(folder.path .. "/tuning.svg")
    tuned.model:plot(folder.path .. "/tree.svg", { title = "`echo x`" })
    assert(helpers.read(folder.path .. "/tree.svg"):find("`echo x`", 1, true))
    assert(helpers.read(folder.path .. "/tuning.svg"):find "BIC")
  end)

  it("is read by the command from lines, a column, text and FASTA", function()
    local folder <close> = helpers.folder()
    for _, text in ipairs {
      ("A\nA\nC\n"):rep(30),
      "base\r\n" .. ("A\r\nA\r\nC\r\n"):rep(30),
      "site,base\n" .. ("x,A\nx,A\nx,C\n"):rep(30),
      ("AAC"):rep(30),
      ("A A C "):rep(30) .. "\n",
      ("AAC"):rep(20) .. "\n" .. ("AAC"):rep(10) .. "\n",
      ";comment\n>one\n" .. ("AAC"):rep(15) .. "RyX" .. ("AAC"):rep(15),
      ">one\n" .. ("aac\n"):rep(10) .. ">two, more\n" .. ("AAC"):rep(10) .. "NN" .. ("AAC"):rep(10),
    } do
      local output, status =
        helpers.shell("ONSET vlmc - --json < " .. helpers.write(folder.path .. "/x", text))
      local found = require("dkjson").decode(output:match "([^\n]*)\n$")
      same({ 0, { "A", "C" }, 90, 2 }, { status, found.states, found.n, found.depth }, output)
    end
    same(2, select(2, helpers.shell "ONSET vlmc x --alpha 2"))
  end)

  it("is given by the command the symbols that the file means", function()
    local folder <close> = helpers.folder()
    local function run(text, flags)
      return helpers.shell(
        ("ONSET vlmc %s %s 2>&1"):format(helpers.write(folder.path .. "/x", text), flags)
      )
    end
    for _, case in ipairs {
      { ("01\n1\n1e0\n"):rep(9), "", "states +01, 1, 1e0\n" },
      { ("1\n1.0\n2.0e+00\n"):rep(9), "", "states +1, 2\n" },
      { ("ab?"):rep(9), "--missing '?'", "states +a, b\n" },
      { ">peptide\nMKRNSWDA", "", "states +A, D, K, M, N, R, S, W\n" },
      { "sky,rain\n" .. ("sun,0.5\nfog,1\n"):rep(9), "", "fractions: rain\n.*states +fog, sun" },
    } do
      local output, status = run(case[1], case[2])
      assert(status == 0 and output:find(case[3]), output)
    end
    assert(run(">x\nACGT", "--column x"):find "are for tables")
    assert(run(">x\nACGT", "--kind criterion"):find "needs %-%-plot")
  end)

  it("is recovered by its experiment", function()
    local folder <close> = helpers.folder()
    local output, status = helpers.shell("ONSET experiments/vlmc.lua " .. folder.path)
    assert(status == 0 and output:find "== Tuned\na chain of depth 3 with 4 contexts", output)
  end)
end)
