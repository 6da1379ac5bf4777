-- The samplers against enumeration, closed forms and their own priors.
local helpers = require "helpers"
local onset = require "onset"

local close, lgamma = helpers.close, onset.math.lgamma

local function poisson(n, rate) return math.exp(n * math.log(rate) - rate - lgamma(n + 1)) end

local function log_negative_binomial(n, shape, rate)
  local ways = lgamma(n + shape) - lgamma(shape) - lgamma(n + 1)
  return ways + shape * math.log(rate / (1 + rate)) - n * math.log(1 + rate)
end

local NO_EVENTS = { { 1e12, 1e-6 }, { 1e12, 1e-6 } }

describe("forward filtering and backward sampling", function()
  local MOVES = { { 0.7, 0.2, 0.1 }, { 0.3, 0.6, 0.1 }, { 0.35, 0.15, 0.5 } }

  --- The probability of the counts, and of each state in each bin, over all paths.
  local function enumerate(counts, rate, event)
    local likelihoods, shares, total = {}, {}, 0
    for t, n in ipairs(counts) do
      local burst, drop = 0, 0
      for i = 0, n == n and 1500 or -1 do
        local own = math.exp(log_negative_binomial(i, event.shape, event.rate))
        burst = burst + (i <= n and own * poisson(n - i, rate) or 0)
        drop = drop + own * poisson(n + i, rate)
      end
      likelihoods[t] = n == n and { poisson(n, rate), burst, drop } or { 1, 1, 1 }
      shares[t] = { 0, 0, 0 }
    end
    for code = 0, 3 ^ #counts - 1 do
      local weight, path = 1, { [0] = 1 }
      for t = 1, #counts do
        path[t] = math.floor(code / 3 ^ (t - 1)) % 3 + 1
        weight = weight * MOVES[path[t - 1]][path[t]] * likelihoods[t][path[t]]
      end
      total = total + weight
      for t = 1, #counts do
        shares[t][path[t]] = shares[t][path[t]] + weight
      end
    end
    return total, shares, likelihoods
  end

  for _, case in ipairs {
    { rate = 6, event = { shape = 3, rate = 0.6 }, counts = { 5, 12, 14, 0 / 0, 2, 0, 7 } },
    { rate = 6, event = { shape = 0.4, rate = 0.1 }, counts = { 9, 30, 6, 1, 0, 11 } },
    { rate = 900, event = { shape = 4, rate = 0.05 }, counts = { 905, 990, 960, 820, 0 / 0, 700 } },
  } do
    it(("match enumeration at rate %g, shape %g"):format(case.rate, case.event.shape), function()
      -- Priors this firm make the parameters known.
      local given = {
        period = 1,
        model = "classic",
        prior = {
          base = { shape = 1e8 * case.rate, rate = 1e8 },
          event = case.event,
          transitions = (onset.array(MOVES) * 1e8):totable(),
        },
        chains = 2,
        draws = 10000,
        seed = 1,
      }
      local total, shares, likelihoods = enumerate(case.counts, case.rate, case.event)
      local found = onset.events(case.counts, given)
      for t, share in ipairs(shares) do
        for state, name in pairs { [2] = "burst", [3] = "drop" } do
          local p = share[state] / total
          close(p, found[name][t], 4 * math.sqrt(p * (1 - p) / 20000) + 1e-4, name .. t)
        end
      end
      assert(#found.events > 0)
      for _, event in ipairs(found.events) do
        local evidence = 0
        for t = event.first, event.last do
          local own = likelihoods[t][event.kind == "burst" and 2 or 3]
          evidence = evidence + math.log(own / likelihoods[t][1])
        end
        close(evidence, event.evidence, 1e-3, "evidence")
      end
      given.draws, given.share = 500, { days = "separate" }
      close(math.log(total), onset.events.compare(case.counts, given)[1].log_marginal, 5e-3)
    end)
  end
end)

describe("the classic sampler", function()
  -- Parameters from the prior and counts from them have the same joint distribution as those counts
  -- and parameters from the posterior. Discarding by the counts alone keeps that true.
  it("passes a joint-distribution test", function()
    local prior = {
      base = { shape = 12, rate = 1.5 },
      event = { shape = 3, rate = 0.8 },
      concentration = { 3, 4 },
      transitions = { { 6, 2, 1 }, { 2, 3, 1 }, { 3, 1, 2 } },
    }
    local rng, bins, gap = onset.rng(5), 11, 6
    local function from_prior()
      local base, days = rng:gamma(12, 1.5), rng:dirichlet { 4, 4 }
      local truth = { base = base, rates = {}, moves = {}, bursts = 0, drops = 0 }
      for day = 1, 2 do
        for _, share in ipairs(rng:dirichlet { 3, 3 }) do
          table.insert(truth.rates, 4 * base * days[day] * share)
        end
      end
      for from, row in ipairs(prior.transitions) do
        truth.moves[from] = rng:dirichlet(row)
      end
      local counts, state = {}, 1
      for t = 1, bins do
        state = rng:categorical(truth.moves[state])
        truth.bursts = truth.bursts + (state == 2 and 1 or 0)
        truth.drops = truth.drops + (state == 3 and 1 or 0)
        local own = ({ 0, 1, -1 })[state] * rng:poisson(rng:gamma(3, 0.8))
        counts[t] = t == gap and 0 / 0 or rng:poisson(truth.rates[(t - 1) % 4 + 1]) + own
        if counts[t] < 0 then return from_prior() end
      end
      return truth, counts
    end
    local function features(p, counts)
      return {
        p.base,
        p.base ^ 2,
        p.rates[2],
        p.rates[4] ^ 2,
        (counts[1] - p.rates[1]) ^ 2,
        (counts[8] - p.rates[4]) * p.bursts,
        p.bursts,
        p.drops,
        p.moves[1][2] * p.bursts,
        p.moves[2][2],
        p.moves[3][3] * p.drops,
      }
    end
    local differences = {}
    for run = 1, 2000 do
      local truth, counts = from_prior()
      local found = onset.events(counts, {
        period = { 2, 2 },
        model = "classic",
        prior = prior,
        chains = 1,
        warmup = 60,
        draws = 1,
        seed = run,
      })
      local drawn = {
        base = found.effects.base,
        rates = found.profile,
        moves = found.transitions,
        bursts = found.burst:sum(),
        drops = found.drop:sum(),
      }
      differences[run] = onset.array(features(drawn, counts)) - onset.array(features(truth, counts))
    end
    for k = 1, #differences[1] do
      helpers.mean_is(0, differences, function(row) return row[k] end, "feature " .. k)
    end
  end)

  local week =
    onset.events.simulate({ period = { 4, 7 }, cycles = 3, events = {}, seed = 2 }).counts
  local sums = {}
  for t, n in ipairs(week) do
    sums[(t - 1) % 28 + 1] = (sums[(t - 1) % 28 + 1] or 0) + n
  end
  local function without_events(period, concentration, share)
    return {
      period = period,
      model = "classic",
      drops = false,
      share = share,
      prior = { transitions = NO_EVENTS, concentration = concentration },
      draws = 1000,
      seed = 3,
    }
  end

  it("is one flat Dirichlet when each node's weight is the sum of its parts'", function()
    local total = week:sum()
    local evidence = lgamma(1 + total) - (1 + total) * math.log(1 + #week) + total * math.log(28)
    evidence = evidence + lgamma(28 * 0.5) - lgamma(28 * 0.5 + total)
    for _, n in ipairs(week) do
      evidence = evidence - lgamma(n + 1)
    end
    for _, sum in ipairs(sums) do
      evidence = evidence + lgamma(0.5 + sum) - lgamma(0.5)
    end
    local given = without_events(
      { 2, 2, 7 },
      { 0.5, 1, 2 },
      { days = "separate", profiles = "separate" }
    )
    local found = onset.events(week, given)
    for cell, sum in ipairs(sums) do
      local mean = (1 + total) / (1 + #week) * 28 * (0.5 + sum) / (14 + total)
      close(mean, found.profile[cell], 4 * found.profile_sd[cell] / math.sqrt(4000), "rate")
    end
    given.prior.transitions = { { 1e7, 1 }, { 1, 1 } }
    close(evidence, onset.events.compare(week, given)[1].log_marginal, 1e-3, "evidence")
  end)

  it("pools the counts and pseudo-counts of tied days", function()
    local found = onset.events(
      week,
      without_events({ 4, 7 }, { 1, 5 }, { days = "weekend", profiles = "common" })
    )
    local total, weekend, first_slot = week:sum(), 0, 0
    for cell, sum in ipairs(sums) do
      weekend = weekend + (cell > 20 and sum or 0)
      first_slot = first_slot + (cell % 4 == 1 and sum or 0)
    end
    local day = 7 / 2 * (10 + weekend) / (35 + total)
    local mean = (1 + total) / (1 + #week) * day * 4 * (7 + first_slot) / (28 + total)
    close(mean, found.profile[21], 4 * found.profile_sd[21] / math.sqrt(4000))
    close(found.profile[21], found.profile[25], 1e-9)
    close(found.effects[1][1], found.effects[1][25], 1e-3)
  end)

  it("is not biased by a last cycle that is cut short", function()
    local counts = {}
    for t = 1, 7 * 2 + 3 do
      counts[t] = 1000
    end
    local given = without_events(7, 1)
    given.prior.base = { rate = 1e-3 }
    for _, rate in ipairs(onset.events(counts, given).profile) do
      close(1000, rate, 4)
    end
  end)

  it("finds how days share by marginal likelihood", function()
    local rates = {}
    for cell = 0, 6 * 7 - 1 do
      rates[cell + 1] = cell < 30 and 5 + 4 * (cell % 6) or 9 - cell % 6
    end
    local made = onset.events.simulate { period = { 6, 7 }, rate = rates, cycles = 30, seed = 4 }
    local ranked = onset.events.compare(made.counts, { period = { 6, 7 }, chains = 2, seed = 1 })
    assert.are.same({ days = "weekend", profiles = "weekend" }, ranked.best)
    assert.are.equal(9, #ranked)
    assert(ranked[1].probability > 0.9 and tostring(ranked):find "log_marginal")
    -- From a Wednesday, the weekend comes two days sooner.
    local given = { period = { 6, 7 }, chains = 2, first_day = "Wednesday", seed = 1 }
    assert.are.same(ranked.best, onset.events.compare(made.counts:slice(13), given).best)
  end)
end)

describe("the overdispersed sampler", function()
  for _, mean in ipairs { 6, 3000 } do
    it("matches quadrature at a mean of " .. mean, function()
      local counts = onset.events.simulate({
        rate = { mean },
        cycles = 30,
        shape = 4,
        events = {},
        seed = 6,
      }).counts
      local scale, total, rates, log_shapes, peak = counts:mean(), 0, 0, 0, nil
      local function log_density(rate, shape)
        local sum = math.log(rate) - rate / scale
        for _, n in ipairs(counts) do
          sum = sum + log_negative_binomial(n, shape, shape / rate)
        end
        peak = peak or sum
        return sum - peak
      end
      log_density(scale, 4)
      for i = -20, 20 do
        for j = 0.5, 40 do
          local rate, shape = scale * math.exp(i / 25), 0.5 * 100 ^ (j / 40)
          local weight = math.exp(log_density(rate, shape))
          total, rates = total + weight, rates + weight * rate
          log_shapes = log_shapes + weight * math.log(shape)
        end
      end
      local fit = onset.events(counts, {
        period = 1,
        drops = false,
        prior = { transitions = NO_EVENTS, shape = { lower = 0.5, upper = 50 } },
        draws = 5000,
        seed = 1,
      }).fit
      close(rates / total, fit:summary().base.mean, 4 * fit:summary().base.mcse, "rate")
      local logs, sum = fit:draws "shape", 0
      for _, chain in ipairs(logs) do
        for i, shape in ipairs(chain) do
          chain[i] = math.log(shape)
        end
        sum = sum + chain:mean() / #logs
      end
      close(log_shapes / total, sum, 4 * onset.diagnostics.mcse(logs), "log shape")
    end)
  end
end)
