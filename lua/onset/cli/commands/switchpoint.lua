local switchpoint = require "onset.switchpoint"

local PRIOR_NAMES = "shape, rate, a, b, mean, weight"

---@type onset.Command
return {
  description = "The exact posterior of one change in each column.",
  example = "coal.csv --column disasters --plot coal.svg",

  add_flags = function(parser, number)
    parser
      :option("--family", "Of the data; by default, chosen from them.")
      :convert(string.lower)
      :choices(switchpoint.FAMILIES)
    parser
      :option("--prior", "Part of the prior, such as shape=1,rate=1.")
      :argname("NAME=X,...")
      :convert(function(text)
        local prior = {}
        for part in text:gmatch "[^,]+" do
          local name, value = part:match "^%s*(%a+)%s*=(.*)$"
          if not (name and number(value)) then
            return nil, ("'%s' is not NAME=NUMBER"):format(part)
          end
          if not PRIOR_NAMES:find(("%%f[%%a]%s%%f[%%A]"):format(name)) then
            return nil, ("a prior has no '%s'; choose among %s"):format(name, PRIOR_NAMES)
          end
          prior[name] = number(value)
        end
        return prior
      end)
  end,

  analyse = function(column, flags, file)
    return switchpoint.find(
      column,
      { family = flags.family, prior = flags.prior, time = file.timeline }
    )
  end,

  fields = function(result)
    local line, imputed = result.timeline, {}
    for row = 1, result.series:count_missing() > 0 and #result.series or 0 do
      if result.series[row] ~= result.series[row] then
        local gap = line:locate(row)
        gap.mean, gap.sd = result.level[row], result.spread[row]
        imputed[#imputed + 1] = gap
      end
    end
    return {
      { "change", line:locate(result.change) },
      { "lower", line:locate(result.lower) },
      { "upper", line:locate(result.upper) },
      { "no_change", result.no_change },
      { "before", result.before },
      { "after", result.after },
      { "family", result.family },
      { "prior", result.prior },
      { "log_evidence", result.log_evidence },
      { "imputed", imputed },
      { "probability", result.probability },
    }
  end,
}
