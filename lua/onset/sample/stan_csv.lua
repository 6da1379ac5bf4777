-- A fit as CmdStan would write it. Readers take the layout from the comments, so those are needed too.
local files = require "onset.files"
local native = require "onset.native"

local PREAMBLE = [[
# stan_version_major = 2
# stan_version_minor = 36
# stan_version_patch = 0
# model = onset_model
# method = sample (Default)
#   sample
#     num_samples = %d
#     num_warmup = 0
#     save_warmup = 0 (Default)
#     thin = 1 (Default)
#     adapt
#       engaged = 0
#     algorithm = %s
#     num_chains = 1 (Default)
# id = %d
# random
#   seed = %d
# num_threads = 1 (Default)
]]

local NUTS = [[
hmc (Default)
#       hmc
#         engine = nuts (Default)
#           nuts
#             max_depth = %d
#         metric = diag_e (Default)]]

local CLOSING = [[
#
#  Elapsed Time: 0 seconds (Warm-up)
#                0 seconds (Sampling)
#                0 seconds (Total)
#
]]

--- The names whose elements do not run from 1 in adjacent columns, as imputed ones seldom do. Readers
--- would fill the others with zeros.
---@param variables string[]
---@return table<string, true>
local function with_gaps(variables)
  local found = {}
  for j, variable in ipairs(variables) do
    local stem, index = variable:match "^(.+)%[(%d+)%]$"
    if stem and index ~= "1" and variables[j - 1] ~= ("%s[%d]"):format(stem, index - 1) then
      found[stem] = true
    end
  end
  return found
end

--- Stan's form of each name: theta.3 for theta[3]. Anything that a reader or a spreadsheet could act on
--- becomes an underscore.
---@param variables string[]
---@return string[]
local function column_names(variables)
  local names, taken, has_gaps = {}, {}, with_gaps(variables)
  for j, variable in ipairs(variables) do
    local stem, index = variable:match "^(.+)%[(%d+)%]$"
    local suffix = index and (has_gaps[stem] and "_" or ".") .. index or ""
    stem = (stem or variable):gsub("[^%w_]", "_"):gsub("^[%d_]", "v%0"):gsub("__$", "_")
    while taken[stem .. suffix] do
      stem = stem .. "x"
    end
    names[j], taken[stem .. suffix] = stem .. suffix, true
  end
  return names
end

---@param fit onset.Fit
---@param prefix string
---@return string[] paths
return function(fit, prefix)
  local statistics, paths = fit.statistics, {}
  local header = (statistics and table.concat(statistics.names, ",") or "lp__")
    .. ","
    .. table.concat(column_names(fit.variables), ",")
  local depth = rawget(fit, "max_depth")
  for k, chain in ipairs(fit.chains) do
    local rows =
      native.join { statistics and statistics.chains[k] or native.filled(#chain, 0), chain }
    local layout = ("%.17g\t"):rep(rows:width() or 1)
    local lines = {
      PREAMBLE:format(
        #chain,
        depth and NUTS:format(depth) or "fixed_param",
        k,
        fit.seed & 0x7fffffff
      ) .. header,
    }
    for _, row in ipairs(rows) do
      -- The locale may have given decimal commas.
      lines[#lines + 1] = layout
        :format(table.unpack(row))
        :sub(1, -2)
        :gsub("[,\t]", { [","] = ".", ["\t"] = "," })
        :gsub("%-nan", "nan")
    end
    paths[k] = ("%s_%d.csv"):format(prefix, k)
    files.write(paths[k], table.concat(lines, "\n") .. "\n" .. CLOSING)
  end
  return paths
end
