local converter = require "onset.cli.converter"
local errors = require "onset.errors"
local json = require "onset.json"
local mixture = require "onset.mixture"

---@param text string such as "mean=0,weights=2:1"
---@return table?, string?
local function parse_prior(text)
  local prior = {}
  for part in text:gmatch "[^,]+" do
    local name, numbers = part:match "^%s*([%a_]+)%s*=(.*)$"
    local list = {}
    for item in ((numbers or "") .. ":"):gmatch "(.-):" do
      if not tonumber(item) then return nil, ("'%s' is not NAME=NUMBER"):format(part) end
      list[#list + 1] = tonumber(item)
    end
    prior[name] = #list == 1 and list[1] or list
  end
  local is_valid, problem = errors.try(mixture.CHECKS.prior, prior)
  if is_valid then return prior end
  return nil, (problem:gsub("^.-onset%.mixture: ", ""))
end

---@type onset.Command
return {
  description = "The posterior of the number of normal components in each column.",
  example = "galaxies.csv --column velocity --plot galaxies.svg",

  add_flags = function(parser)
    for _, flag in ipairs {
      { "max_components", "N", "The most to consider; 30 by default." },
      { "draws", "N", "Sweeps of each chain; 25000 by default, and fewer for long columns." },
      { "warmup", "N", "Sweeps before those." },
      { "chains", "N", "4 by default." },
      { "resolution", "STEP", "What the data were rounded to; by default, found from their ties." },
    } do
      local name, argument, help = table.unpack(flag)
      parser
        :option("--" .. name:gsub("_", "-"), help)
        :argname(argument)
        :convert(converter(mixture.CHECKS[name]))
    end
    parser
      :option(
        "--prior",
        "Part of the prior, such as mean=0,precision_rate=2.5. A list has colons: components=4:2:1."
      )
      :argname("NAME=X,...")
      :convert(parse_prior)
    parser:flag("--no-likelihood", "Draw from the prior.")
    parser:flag("--membership", "With --json, give each row's probability of each component.")
  end,

  analyse = function(column, flags)
    local given = { likelihood = not flags.no_likelihood }
    for name in pairs(mixture.CHECKS) do
      if flags[name] then given[name] = flags[name] end
    end
    local result = mixture.fit(column, given)
    return rawset(result, "lists_members", flags.membership) -- `fields` sees no flags
  end,

  fields = function(result)
    local factors, run = {}, result.run
    for k, prior in ipairs(result.prior.components) do
      factors[k] = prior > 0 and result:bayes_factor(k, result.mode) or 0 / 0
    end
    return {
      { "mode", result.mode },
      { "components", result.components },
      { "mcse", result.mcse },
      { "bayes_factors", factors },
      { "occupied", result.occupied },
      { "estimates", result:estimates() },
      { "ess", result.ess },
      { "rhat", result.rhat },
      { "acceptance", next(result.acceptance) and result.acceptance or json.object {} },
      { "warnings", result:warnings() },
      { "resolution", result.resolution },
      { "prior", result.prior },
      { "chains", run.chains },
      { "draws", run.draws },
      { "warmup", run.warmup },
      { "seed", run.seed },
      { "membership", result.lists_members and result:membership() or nil },
    }
  end,
}
