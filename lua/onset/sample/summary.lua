-- Estimates and diagnostics for each column of some chains. See src/mcmc/summary.h.
local errors = require "onset.errors"
local native = require "onset.native"

---@class onset.Estimate
---@field name string
---@field mean number
---@field sd number
---@field mcse number of the mean
---@field quantiles table<number, number> at 2.5, 25, 50, 75 and 97.5%: as a list, and by probability
---@field hpd_lower number
---@field hpd_upper number
---@field rhat number
---@field rhat_basic number
---@field ess_bulk number
---@field ess_tail number
---@field ess_basic number

local COLUMNS = {
  "mean",
  "sd",
  "rhat",
  "rhat_basic",
  "ess_bulk",
  "ess_tail",
  "ess_basic",
  "hpd_lower",
  "hpd_upper",
}
local PLACES = { [0.025] = 1, [0.25] = 2, [0.5] = 3, [0.75] = 4, [0.975] = 5 }
local Quantiles =
  { __index = function(self, probability) return rawget(self, PLACES[probability] or 0) end }

---@param chains onset.Array[] of one shape
---@param mass? number of the HPD interval; 0.95 by default
---@return onset.Estimate[]
return function(chains, mass)
  local estimates = {}
  for j, row in ipairs(errors.check(nil, native.summarise(chains, mass or 0.95)):totable()) do
    local estimate =
      { quantiles = setmetatable(table.move(row, #COLUMNS + 1, #row, 1, {}), Quantiles) }
    for k, name in ipairs(COLUMNS) do
      estimate[name] = row[k]
    end
    estimate.mcse = estimate.sd / math.sqrt(estimate.ess_basic)
    estimates[j] = estimate
  end
  return estimates
end
