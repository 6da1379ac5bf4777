-- onset.sample: draws from the posterior of a model written in Lua.
local Fit = require "onset.sample.fit"
local Progress = require "onset.progress"
local SampleFit = require "onset.sample.result"
local compile = require "onset.sample.compiled"
local errors = require "onset.errors"
local gibbs = require "onset.sample.gibbs"
local native = require "onset.native"
local options = require "onset.options"
local report = require "onset.sample.report"
local starts = require "onset.sample.starts"
local strays = require "onset.sample.strays"
local troubles = require "onset.sample.troubles"

---@class onset.SampleOptions
---@field model fun(m: onset.Context, data: any)
---@field data? any
---@field chains? integer 4 by default
---@field draws? integer kept from each chain; 1000 by default
---@field warmup? integer 1000 by default
---@field thin? integer
---@field seed? integer
---@field init? table|fun(chain: integer): table values by name, or a list of those with one for each chain
---@field method? "auto"|"nuts"|"metropolis"
---@field metric? "auto"|"diagonal"|"dense"
---@field target_acceptance? number of NUTS; 0.8 by default
---@field max_depth? integer of NUTS; 10 by default
---@field progress? boolean whether to show a bar at a terminal; true by default

local CHECKS = {
  model = options.func,
  data = function(value) return value end,
  chains = options.integer(1, 1024),
  draws = options.integer(1, 1e8),
  warmup = options.integer(0, 1e8),
  thin = options.integer(1, 1e6),
  seed = options.seed,
  init = options.either(options.table, options.func),
  method = options.choice("auto", "nuts", "metropolis"),
  metric = options.choice("auto", "diagonal", "dense"),
  target_acceptance = options.fraction,
  max_depth = options.integer(1, 20),
  progress = options.boolean,
}

local DEFAULTS = {
  chains = 4,
  draws = 1000,
  warmup = 1000,
  thin = 1,
  method = "auto",
  metric = "auto",
  target_acceptance = 0.8,
  max_depth = 10,
}
local RECORDS = {
  "lp__",
  "accept_stat__",
  "stepsize__",
  "treedepth__",
  "n_leapfrog__",
  "divergent__",
  "energy__",
}
local MOST_NUMBERS, MOST_DENSE, MOST_FOR_A_WALK, AGREEMENT = 1e9, 1000, 12, 1e-6

--- NUTS, unless its gradient would be dear or misleading and a random walk can cope.
---@param chosen onset.SampleOptions
---@param layout onset.Layout
---@param compiled onset.CompiledModel?
---@return "nuts"|"metropolis"|"gibbs"
local function method_for(chosen, layout, compiled)
  if layout.dim == 0 then return "gibbs" end
  if chosen.method ~= "auto" then
    return chosen.method --[[@as "nuts"]]
  end
  return layout.dim <= MOST_FOR_A_WALK
      and (not compiled or compiled.thresholds:max() > 0)
      and "metropolis"
    or "nuts"
end

---@param chosen onset.SampleOptions
---@param layout onset.Layout
---@param compiled onset.CompiledModel?
---@param first number[] a point of finite density
---@return table[] chains, integer? restarted
local function run_chains(chosen, layout, compiled, first)
  local target = compiled and compiled.target
    or native.target {
      dim = layout.dim,
      size = layout.size,
      callback = native.callback {
        input = layout.size,
        output = 0,
        parameters = 0,
        plain = function(point) return layout:log_density(point) end,
      },
    }
  local bar <close> =
    Progress.new(compiled and "sampling" or "sampling in plain Lua", chosen.progress)
  local is_walk = method_for(chosen, layout, compiled) == "metropolis"
  local plan = setmetatable({
    steps = compiled and compiled.steps or gibbs.for_callback(layout),
    starts = starts.for_chains(layout, target, chosen, first),
    thresholds = compiled and compiled.thresholds or native.filled(layout.size, 0),
    proposals = is_walk and (compiled and 4 or 2) * layout.dim + 1 or 0,
    progress = function(done) bar:show(done) end,
  }, { __index = chosen })
  local chains = errors.check("onset.sample", native.sample(target, plan))
  if chosen.init then return chains end
  local restarts, count = strays.restarts(chains, plan.starts, layout)
  if not restarts then return chains end
  plan.starts = restarts
  return errors.check("onset.sample", native.sample(target, plan)), count
end

--- Checks the compiled model against plain Lua where the chains ended. Where it met an error, plain Lua
--- raises that.
---@param layout onset.Layout
---@param compiled onset.CompiledModel
---@param chains table[]
---@param first number[]
---@return boolean
local function agrees(layout, compiled, chains, first)
  local offset = compiled.lacks_constant
      and layout:log_density(first) - compiled.target:evaluate(first)
    or 0
  for k, chain in ipairs(chains) do
    if chain.suspect:count_missing() == 0 then layout:run(chain.suspect) end
    if k == 1 or compiled.is_approximate then
      local point = chain.points[#chain.points]
      local expected, found = layout:log_density(point), compiled.target:evaluate(point) + offset
      -- Plain Lua may round a probability to 0 or 1, where the compiled model does not.
      if
        expected > -math.huge
        and math.abs(found - expected) > AGREEMENT * (1e3 + math.abs(expected))
      then
        return false
      end
    end
  end
  return true
end

---@param fit onset.SampleFit
---@param chosen onset.SampleOptions
---@param is_dense boolean
---@return string
local function heading_of(fit, chosen, is_dense)
  local names = {
    nuts = is_dense and "NUTS with a dense metric" or "NUTS",
    metropolis = "Metropolis",
    gibbs = "Gibbs",
  }
  local layout = fit.layout
  return ("%s%s%s: %d chain%s of %d draws, after %d of warm-up%s"):format(
    fit.reason and ("Slow, since the model runs as a callback: %s\n"):format(fit.reason) or "",
    names[fit.method],
    0 < layout.dim and layout.dim < layout.size and ", and Gibbs" or "",
    chosen.chains,
    chosen.chains > 1 and "s" or "",
    chosen.draws,
    chosen.warmup,
    fit.restarted > 0
        and (" (%d stuck in a negligible mode, and started again)"):format(fit.restarted)
      or ""
  )
end

---@param given onset.SampleOptions
---@return onset.SampleOptions
local function read_options(given)
  local chosen = options.read("onset.sample", given, CHECKS, { "model" })
  for key, value in pairs(DEFAULTS) do
    chosen[key] = chosen[key] or value
  end
  chosen.seed = chosen.seed or native.fresh_seed()
  if type(chosen.init) == "table" and #chosen.init > 0 and #chosen.init ~= chosen.chains then
    errors.raise(
      "onset.sample: 'init' has %d sets of values, for %d chains",
      #chosen.init,
      chosen.chains
    )
  end
  return chosen
end

---@param given onset.SampleOptions
---@return onset.SampleFit
return function(given)
  local chosen = read_options(given)
  local layout, first, context = starts.first({ model = chosen.model, data = chosen.data }, chosen)
  if 1.0 * chosen.chains * chosen.draws * (#context.names + #RECORDS) > MOST_NUMBERS then
    errors.raise(
      "onset.sample: the draws would hold over %g numbers; ask for fewer, and use 'thin'",
      MOST_NUMBERS
    )
  end
  if chosen.metric == "dense" and layout.dim > MOST_DENSE then
    errors.raise("onset.sample: a dense metric is limited to %d dimensions", MOST_DENSE)
  end
  local compiled, reason = compile(layout)
  if compiled and compiled.target:evaluate(first) == -math.huge then
    compiled, reason = nil, "its compiled values differ from plain Lua's"
  end
  local chains, restarted = run_chains(chosen, layout, compiled, first)
  if compiled and not agrees(layout, compiled, chains, first) then
    compiled, reason = nil, "its compiled values differ from plain Lua's"
    chains, restarted = run_chains(chosen, layout, nil, first)
  end

  local fit = Fit.new({
    variables = context.names,
    observed = context.observed,
    seed = chosen.seed,
    method = method_for(chosen, layout, compiled),
    divergences = 0,
    restarted = restarted or 0,
    layout = layout,
    reason = reason,
    chains = {},
    points = {},
    statistics = { names = RECORDS, chains = {} },
  }, SampleFit) --[[@as onset.SampleFit]]
  for k, chain in ipairs(chains) do
    fit.points[k], fit.statistics.chains[k] = chain.points, chain.records
    fit.chains[k] = compiled
        and compiled.report
        and report.compiled(compiled, chain.points, #fit.variables, chosen.seed, k)
      or report.plain(layout, chain.points, fit.variables, chosen.seed, k)
  end
  fit.heading, fit.max_depth = heading_of(fit, chosen, chains[1].is_dense), chosen.max_depth
  if fit.method == "nuts" then troubles.of_nuts(fit) end
  troubles.of_frozen(fit)
  return fit
end
