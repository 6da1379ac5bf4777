-- Observations as the sampler takes them: without gaps, and in units that lose no digits.
local errors = require "onset.errors"
local native = require "onset.native"

--- See src/mixture/survey.h.
---@class onset.MixtureSurvey
---@field ordered onset.Array
---@field median number
---@field commonest number
---@field ties integer
---@field step number

---@class onset.MixtureData
---@field values onset.Array each is (y - centre) / unit
---@field centre number
---@field unit number
---@field range number
---@field middle number of the range
---@field resolution number the step that the data are taken to be rounded to, or 0
---@field commonest number
---@field ties integer how often that value occurs

local OWNER, MOST_OBSERVATIONS, WIDEST = "onset.mixture", 1e7, 1e100

--- Ties show that the data were rounded. Taken as exact, they would make the likelihood unbounded.
---@param survey onset.MixtureSurvey
---@return number
local function apparent_resolution(survey)
  if survey.ties == 1 then return 0 end
  -- An offset such as 1e9 leaves noise in the last digits of a decimal step.
  local round = tonumber(("%.2g"):format(survey.step)) or survey.step
  return math.abs(round - survey.step) <= 1e-3 * round and round or survey.step
end

---@param y onset.Array
---@param resolution? number found from the ties by default
---@return onset.MixtureData
return function(y, resolution)
  if #y > MOST_OBSERVATIONS then
    errors.raise("%s: %d observations are more than the limit of 10 million", OWNER, #y)
  end
  if #y == y:count_missing() then
    errors.raise(
      "%s: %s",
      OWNER,
      #y == 0 and "there are no observations" or "every value is missing"
    )
  end
  local survey = errors.check(OWNER, native.mixture_survey(y))
  local range = survey.step > 0 and y:max() - y:min() or 0
  if y:max() - y:min() > WIDEST or (range > 0 and range < 1 / WIDEST) then
    errors.raise("%s: the range of the data must be from 1e-100 to 1e100; rescale them", OWNER)
  end
  if resolution and range > 0 and resolution > 2 * range then
    errors.raise("%s: 'resolution' is wider than the data, whose range is %g", OWNER, range)
  end
  local unit = range > 0 and range or 1
  return {
    values = (survey.ordered - survey.median) / unit,
    centre = survey.median,
    unit = unit,
    range = range,
    middle = y:min() + range / 2,
    resolution = resolution or apparent_resolution(survey),
    commonest = survey.commonest,
    ties = survey.ties,
  }
end
