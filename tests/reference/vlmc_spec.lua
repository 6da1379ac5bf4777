-- Variable length Markov chains against the expected values in $ONSET_REFERENCE.
local helpers = require "helpers"
local json = require "dkjson"
local vlmc = require("onset").vlmc

local same = assert.are.same

local function read(name) return helpers.read(os.getenv "ONSET_REFERENCE" .. "/vlmc/" .. name) end

local function agrees(wanted, found, what)
  if type(wanted) == "table" then
    same(#wanted, #found, what)
    for i, value in ipairs(wanted) do
      agrees(value, found[i], what)
    end
  elseif wanted == "-inf" then
    same(-math.huge, found, what)
  else
    helpers.close(wanted, found, 1e-9 * math.max(1, math.abs(wanted)), what)
  end
end

local function check_contexts(wanted, model)
  local found = {}
  for _, context in ipairs(model:contexts()) do
    found[table.concat(context.sequence, " ")] = context
  end
  same(#wanted, #model:contexts())
  for _, context in ipairs(wanted) do
    local own = found[context.context]
    for code, state in ipairs(model.states) do
      same(context.counts[code], own.counts[state])
    end
    agrees(context.statistic or -1, own.cutoff or -1, "statistic")
  end
end

local function check_likelihoods(wanted, model, data)
  for _, initial in ipairs { "truncated", "specific", "extended" } do
    local row, given = wanted[initial], { initial = initial, data = data }
    if row then
      agrees({ row.value, row.df, row.nobs }, { model:log_likelihood(given) }, initial)
      if row.aic then
        agrees({ row.aic, row.bic }, { model:aic(given), model:bic(given) }, initial)
      end
    else
      helpers.fails(function() model:log_likelihood(given) end, "needs more than")
    end
  end
end

local function check_model(wanted, model, case, x)
  same(case.states, model.states)
  same(
    { wanted.depth, wanted.context_number, case.n },
    { model.depth, model.context_number, model.n }
  )
  agrees({ wanted.cutoff, wanted.alpha }, { model.cutoff, model.alpha }, "cutoff")
  agrees(wanted.cutoffs_raw, model:cutoffs { raw = true }, "raw cutoffs")
  agrees(wanted.cutoffs, model:cutoffs(), "cutoffs")
  check_contexts(wanted.contexts, model)
  check_likelihoods(wanted.loglik, model)
  check_likelihoods(wanted.loglik, model, x)
  check_likelihoods(wanted.new_loglik, model, case.new_sequence)
  agrees(wanted.new_probs, model:predict(case.new_sequence, { type = "probabilities" }), "laws")
  same(wanted.new_predicted, model:predict(case.new_sequence))
  for _, metrics in ipairs { model:metrics(), model:metrics { data = x } } do
    same(wanted.metrics.confusion, metrics.confusion)
    agrees(
      { wanted.metrics.accuracy, wanted.metrics.auc },
      { metrics.accuracy, metrics.auc },
      "metrics"
    )
  end
end

for name in ("iid3 order3_binary california_weeks sunspots dna_bnrf1 power_levels"):gmatch "%S+" do
  describe("the chains of " .. name, function()
    local case, x = json.decode(read(name .. ".json")), {}
    for symbol in read(case.sequence):gmatch "%S+" do
      x[#x + 1] = symbol
    end

    it("have its unpruned trees", function()
      for _, wanted in ipairs(case.trees) do
        local tree =
          vlmc.context_tree(x, { min_size = wanted.min_size, max_depth = wanted.max_depth })
        same({ wanted.depth, wanted.context_number }, { tree.depth, tree.context_number })
      end
    end)

    it("have its fits", function()
      for _, fit in ipairs(case.fits) do
        check_model(fit.model, vlmc.fit(x, fit.args), case, x)
      end
    end)

    it("have its tunings", function()
      for _, tune in ipairs(case.tunes) do
        local found = vlmc.tune(x, tune.args)
        for column, wanted in pairs(tune.candidates) do
          same(#wanted, #found.results)
          for i, row in ipairs(found.results) do
            agrees(wanted[i], row[column == "loglik" and "log_likelihood" or column], column)
          end
        end
        same(tune.best, found.best)
        agrees(tune.best_criterion, found.results[found.best].criterion, "best")
        check_model(tune.model, found.model, case, x)
      end
    end)
  end)
end
