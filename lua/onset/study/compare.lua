-- onset.compare: several studies side by side.
local Study = require "onset.study.result"
local errors = require "onset.errors"
local format = require "onset.format"
local options = require "onset.options"

--- Its rows are those of all the studies, each with a `name`.
---@class onset.Comparison: { [integer]: onset.StudyRow }
---@field names string[] in order
---@field studies table<string, onset.Study>
local Comparison = {}
Comparison.__index = Comparison

---@param all? boolean also those that seldom say anything
---@return string[]
function Comparison:fields(all)
  local fields, seen = { "name" }, {}
  for _, name in ipairs(self.names) do
    for _, field in ipairs(self.studies[name]:fields(all)) do
      if not seen[field] then fields[#fields + 1] = field end
      seen[field] = true
    end
  end
  return fields
end

--- Draws delay, or time, against false alarms, with a line for each study.
---@param path? string
---@param given? onset.StudyPlotOptions
function Comparison:plot(path, given)
  local named = {}
  for i, name in ipairs(self.names) do
    named[i] = { name = name, study = self.studies[name] }
  end
  require "onset.plot.study"(named, path, given)
end

---@return string
function Comparison:__tostring() return format.table(self, self:fields()) end

---@param studies table<string, onset.Study>
---@return onset.Comparison
return function(studies)
  local comparison = { studies = {} }
  for name, study in pairs(options.argument("onset.compare", "studies", studies, options.table)) do
    if type(name) ~= "string" or getmetatable(study) ~= Study then
      errors.raise "onset.compare: expected { name = study, ... }, with studies from onset.simulate"
    end
    comparison.studies[name] = study
  end
  comparison.names = options.sorted_keys(comparison.studies)
  if #comparison.names == 0 then errors.raise "onset.compare: there are no studies to compare" end
  for _, name in ipairs(comparison.names) do
    for _, row in ipairs(studies[name]) do
      local named = { name = name }
      for field, value in pairs(row) do
        named[field] = value
      end
      comparison[#comparison + 1] = named
    end
  end
  return setmetatable(comparison, Comparison)
end
