-- Draws from a posterior, with their summary, diagnostics and plots. Any sampler may give one.
local errors = require "onset.errors"
local format = require "onset.format"
local options = require "onset.options"
local summarise = require "onset.sample.summary"

---@class onset.Fit
---@field variables string[]
---@field seed integer
---@field chains onset.Array[] of one length, with a row of the variables for each draw
---@field heading string what was run
---@field troubles string[] what the sampler itself saw go wrong
---@field statistics? { names: string[], chains: onset.Array[] } the sampler's own, for Stan CSV
---@field private places table<string, integer>
---@field private estimates? onset.Estimate[]
local Fit = {}
Fit.__index = Fit

local MOST_RHAT, LEAST_ESS, MOST_ROWS = 1.01, 100, 60
local FIELDS = {
  "name",
  "mean",
  "sd",
  "mcse",
  "hpd_lower",
  "median",
  "hpd_upper",
  "ess_bulk",
  "ess_tail",
  "rhat",
}

---@generic T
---@param parts table with variables, seed, chains and heading, and any of the other fields
---@param class? T one that inherits from this
---@return T|onset.Fit
function Fit.new(parts, class)
  parts.places, parts.troubles = {}, parts.troubles or {}
  for j, name in ipairs(parts.variables) do
    parts.places[name] = j
  end
  return setmetatable(parts, class or Fit)
end

---@param self any
---@return onset.Fit
function Fit.check(self)
  if type(self) ~= "table" or not rawget(self, "places") then
    errors.raise "call a fit's methods with a colon, as in fit:summary()"
  end
  return self
end

--- The variables that a name stands for: itself, or all its elements.
---@param name any
---@param owner string
---@return string[]
function Fit:expand(name, owner)
  if self.places[options.argument(owner, "name", name, options.string)] then return { name } end
  local found = {}
  for _, variable in ipairs(self.variables) do
    if variable:sub(1, #name + 1) == name .. "[" then found[#found + 1] = variable end
  end
  if #found > 0 then return found end
  return errors.raise(
    "%s: there is no variable '%s' (did you mean '%s'?)",
    owner,
    name,
    options.nearest(name, self.variables)
  )
end

--- A series for each chain. Those of a whole vector have a row for each draw.
---@param name string
---@return onset.Array[]
function Fit:draws(name)
  local names, series = Fit.check(self):expand(name, "draws"), {}
  for k, chain in ipairs(self.chains) do
    local columns = {}
    for j, variable in ipairs(names) do
      columns[j] = chain:column(self.places[variable])
    end
    series[k] = self.places[name] and columns[1] or require("onset.native").join(columns)
  end
  return series
end

---@private
---@return onset.Estimate[]
function Fit:estimate()
  if not self.estimates then
    local estimates = summarise(self.chains)
    for j, estimate in ipairs(estimates) do
      estimate.name = self.variables[j]
    end
    self.estimates = estimates
  end
  return self.estimates
end

---@param estimates onset.Estimate[]
---@param most number rows
---@return string
local function tabulate(estimates, most)
  local rows = {}
  for j = 1, math.min(#estimates, most) do
    local estimate = estimates[j]
    rows[j] = setmetatable({
      median = estimate.quantiles[3],
      mcse = tonumber(("%.2g"):format(estimate.mcse)) or estimate.mcse,
      ess_bulk = estimate.ess_bulk // 1,
      ess_tail = estimate.ess_tail // 1,
      rhat = estimate.rhat == estimate.rhat and ("%.3f"):format(estimate.rhat) or nil,
    }, { __index = estimate })
  end
  local rest = #estimates > #rows
      and ("\n... and %d more; print(fit:summary()) shows all"):format(#estimates - #rows)
    or ""
  return format.estimates(rows, FIELDS, { "mean", "hpd_lower", "median", "hpd_upper" }) .. rest
end

--- Each variable's estimates and diagnostics, by name.
---@return table<string, onset.Estimate>
function Fit:summary()
  local estimates, by_name = Fit.check(self):estimate(), {}
  for _, estimate in ipairs(estimates) do
    by_name[estimate.name] = estimate
  end
  return setmetatable(
    by_name,
    { __tostring = function() return tabulate(estimates, math.huge) end }
  )
end

---@param names string[]
---@return string
local function listed(names)
  return table.concat(names, ", ", 1, math.min(#names, 4))
    .. (#names > 4 and (" and %d more"):format(#names - 4) or "")
end

--- Each reason to distrust the draws, in a sentence. There are none for a fit that has converged.
---@return string[]
function Fit:warnings()
  local estimates, apart, slow, broken = Fit.check(self):estimate(), {}, {}, {}
  -- Among many variables, a few pass the usual limit by chance.
  local most_rhat = MOST_RHAT + 0.002 * math.log(math.max(#estimates / 10, 1))
  local least_ess = LEAST_ESS * math.min(#self.chains, 4)
  for _, estimate in ipairs(estimates) do
    if estimate.sd ~= estimate.sd and #self.chains[1] > 1 then
      table.insert(broken, estimate.name)
    elseif estimate.rhat > most_rhat or (estimate.rhat ~= estimate.rhat and estimate.sd ~= 0) then
      table.insert(apart, estimate.name)
    elseif estimate.ess_bulk < least_ess or estimate.ess_tail < least_ess then
      table.insert(slow, estimate.name)
    end
  end
  local warnings = {}
  local function warn(names, text, ...)
    if #names > 0 then warnings[#warnings + 1] = text:format(listed(names), ...) end
  end
  warn(
    apart,
    "The chains have not converged: they disagree about %s (R-hat is above %.3g). "
      .. "Do not use these estimates; run for longer, or change the model.",
    most_rhat
  )
  warn(
    slow,
    "The estimates have not converged for %s: there are under %d effective draws. Run for longer.",
    least_ess
  )
  warn(broken, "Some draws of %s are NaN or infinite.")
  return table.move(self.troubles, 1, #self.troubles, #warnings + 1, warnings)
end

---@param path? string
---@param given? onset.FitPlotOptions
function Fit:plot(path, given) require "onset.plot.fit"(Fit.check(self), path, given) end

--- Writes a Stan CSV file for each chain: PREFIX_1.csv and so on.
---@param prefix string
---@return string[] paths
function Fit:write_csv(prefix)
  return require "onset.sample.stan_csv"(
    Fit.check(self),
    options.argument("write_csv", "prefix", prefix, options.path)
  )
end

---@return string
function Fit:__tostring()
  local lines =
    { ("%s, seed %d"):format(self.heading, self.seed), tabulate(self:estimate(), MOST_ROWS) }
  for _, warning in ipairs(self:warnings()) do
    lines[#lines + 1] = "Warning: " .. warning
  end
  return table.concat(lines, "\n")
end

return Fit
