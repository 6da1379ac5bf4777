-- A mixture in words and tables.
local format = require "onset.format"

local text = {}

local LEAST_SHOWN, MOST_RHAT, LEAST_ESS, LARGEST_ERROR = 0.001, 1.05, 100, 0.03
local MOVES = { "split", "merge", "birth", "death" }

---@param count integer
---@param draws integer
---@return string
function text.chains(count, draws)
  return ("%d chain%s of %d draws"):format(count, count == 1 and "" or "s", draws)
end

--- Rounding keeps the likelihood finite, but cannot make a spike in the data into a normal.
---@param result onset.Mixture
---@return boolean
local function has_spike(result)
  local data = result.data
  if data.ties < 5 or data.range == 0 or not result.run.likelihood then return false end
  local narrowest = math.max(result.resolution / 4, 1e-9 * data.range)
  for _, component in ipairs(result:estimates()) do
    if component.sd < narrowest then return true end
  end
  return false
end

---@param result onset.Mixture
---@return string[]
function text.warnings(result)
  local warnings, most = {}, #result.components
  local function warn(message, ...) warnings[#warnings + 1] = message:format(...) end
  local largest_error = math.max(table.unpack(result.mcse))
  if largest_error > LARGEST_ERROR and (result.rhat or 1) > MOST_RHAT then
    warn(
      "The chains have not converged: they disagree about k (R-hat is %.3g). Run for longer.",
      result.rhat
    )
  elseif largest_error > LARGEST_ERROR and (result.ess or LEAST_ESS) < LEAST_ESS then
    warn(
      "The posterior of k has not converged: it rests on under %d effective draws. Run for longer.",
      LEAST_ESS
    )
  end
  -- With only two, the user has asked for a choice between them.
  local last = result.components[most]
  if most > 2 and last > 0.05 and result.prior.components[most] < 1 and result.run.likelihood then
    warn(
      "k is at its limit of %d with probability %.2g. Raise max_components to allow more.",
      most,
      last
    )
  end
  if has_spike(result) then
    warn(
      "A component is narrower than the rounding of the data, in which %s occurs %d times. "
        .. "They may be discrete, or hold a code for missing values.",
      format.digits(result.data.commonest),
      result.data.ties
    )
  end
  return warnings
end

---@param result onset.Mixture
---@return string
local function sizes_table(result)
  local rows = {}
  for k, probability in ipairs(result.components) do
    if probability >= LEAST_SHOWN then
      rows[#rows + 1] = {
        k = k,
        probability = ("%.4f"):format(probability),
        mcse = ("%.4f"):format(result.mcse[k]),
        bayes_factor = ("%.3g"):format((result:bayes_factor(k, result.mode))),
      }
    end
  end
  return format.table(rows, { "k", "probability", "mcse", "bayes_factor" })
end

---@param result onset.Mixture
---@return string
local function run_record(result)
  local run, rates, missing = result.run, {}, result.series:count_missing()
  for _, move in ipairs(MOVES) do
    local rate = result.acceptance[move]
    rates[#rates + 1] = rate and ("%s %.1f%%"):format(move, 100 * rate)
  end
  local data = ("%d observed"):format(#result.series - missing)
    .. (missing > 0 and (", %d missing"):format(missing) or "")
    .. (result.resolution > 0 and ", rounded to " .. format.value(result.resolution) or "")
  return format.record(("%s, seed %d"):format(text.chains(run.chains, run.draws), run.seed), {
    { "data", run.likelihood and data or "ignored: these are draws from the prior" },
    {
      "mixing",
      result.ess and ("%.0f effective draws of k, R-hat %.3f"):format(result.ess, result.rhat),
    },
    { "accepted", #rates > 0 and table.concat(rates, ", ") },
  })
end

---@param result onset.Mixture
---@return string
function text.describe(result)
  local mode = result.mode
  local lines = {
    ("%d normal component%s likeliest, with probability %.3g"):format(
      mode,
      mode == 1 and " is" or "s are",
      result.components[mode]
    ),
    sizes_table(result),
    ("\nposterior medians, given k = %d"):format(mode),
    format.estimates(result:estimates(), { "component", "weight", "mean", "sd" }, { "mean" }),
    "\n" .. run_record(result),
  }
  for _, warning in ipairs(text.warnings(result)) do
    lines[#lines + 1] = "Warning: " .. warning
  end
  return table.concat(lines, "\n")
end

return text
