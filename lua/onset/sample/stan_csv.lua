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

--- Stan's form of each name: theta.3 for theta[3]. Anything that a reader or a spreadsheet could act on
--- becomes an underscore.
---@param variables string[]
---@return string[]
local function column_names(variables)
  local names, taken = {}, {}
  for j, variable in ipairs(variables) do
    local stem, index = variable:match "^(.+)%[(%d+)%]$"
    stem = (stem or variable):gsub("[^%w_]", "_"):gsub("^[%d_]", "v%0"):gsub("__$", "_")
    local suffix = index and "." .. index or ""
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
