-- A side under a score, as src/detect/particles/family.h has it.
local errors = require "onset.errors"
local native = require "onset.native"

--- How a side is scored.
---@class onset.Scoring
---@field fit fun(model: onset.Model, x: onset.Point): number minus the score, up to the offset
---@field offset? fun(model: onset.Model): number
---@field role "none"|"offset"|"scale"

---@class onset.Solver
---@field kernel onset.native.Function
---@field levels onset.Nodes[]
---@field probe fun(model: onset.Model) raises the error behind a NaN
---@field is_continuous? boolean
---@field is_random? boolean
---@field cap? number
---@field noise? number
---@field anchors? integer

---@class onset.Family
---@field side onset.Side
---@field scoring onset.Scoring
---@field fit onset.Kernel
---@field parts table
local Family = {}
Family.__index = Family

---@param side onset.Side
---@param scoring onset.Scoring
---@return onset.native.Function
local function decoder(side, scoring)
  return side:compile(function(point)
    local values, log_prior = side:values_at(point)
    local model = side.unknowns:bind(values)
    return table.move(
      values,
      1,
      #values,
      3,
      { log_prior, scoring.offset and scoring.offset(model) or 0 }
    )
  end, { input = side.size, output = side.width + 2 }).native
end

--- Says why a particle could not score an observation.
---@param side onset.Side
---@param scoring onset.Scoring
---@return onset.native.Function
local function witness(side, scoring)
  local space = side.model.space
  local function complain(both)
    local values = side:values_at(both)
    local x = space:from_list(table.move(both, side.size + 1, #both, 1, {}))
    local ok, problem = errors.try(scoring.fit, side.unknowns:bind(values), x)
    if not ok and type(problem) ~= "string" then error(problem, 0) end
    local particle = side.is_known and ""
      or (", where '%s' has %s"):format(side.name, side.unknowns:describe(values))
    error(
      ("%s (at %s%s)"):format(ok and "the score is undefined" or problem, errors.show(x), particle),
      0
    )
  end
  return native.callback {
    input = side.size + space.size,
    output = 0,
    parameters = 0,
    witness = true,
    plain = complain,
  }
end

---@param side onset.Side
---@param scoring onset.Scoring
---@return onset.Family
function Family.new(side, scoring)
  local space = side.model.space
  local fit = side:compile(
    function(values, x) return scoring.fit(side.model_at(values), space:from_list(x)) end,
    {
      input = side.width,
      parameters = space.size,
      staged = true,
      probes = { side.example },
      example = space:to_list(space:probes()[1]),
    },
    side.reason
  )
  local parts = {
    decode = decoder(side, scoring),
    features = fit.features,
    fit = fit.native,
    witness = witness(side, scoring),
    is_whole = native.array(side.is_known and { 0 } or side.unknowns.is_whole),
    role = scoring.role,
  }
  return setmetatable({ side = side, scoring = scoring, fit = fit, parts = parts }, Family)
end

--- The family in C, and the constant of each particle, which is NaN where it is invalid.
---@param points onset.Array
---@param solver? onset.Solver
---@return onset.native.Family, onset.Array
function Family:try(points, solver)
  local parts = setmetatable({ solver = solver }, { __index = self.parts })
  local made = errors.check("onset.detector", native.family(parts, points))
  return made, made:constants()
end

--- The same for the side's own particles, each of which must be valid.
---@param solver? onset.Solver
---@return onset.native.Family, onset.Array
function Family:open(solver)
  local side, offset = self.side, self.scoring.offset
  local made, constants = self:try(side.points, solver)
  for i = 1, constants:count_missing() > 0 and #constants or 0 do
    if constants[i] ~= constants[i] then
      local values, log_prior = side:values_at(side.points[i]:totable())
      side:attempt(values, function(model)
        if not (math.abs(log_prior) < math.huge) then -- luacheck: ignore 581
          error(("its own log density there is %s"):format(errors.show(log_prior)), 0)
        end
        if offset then offset(model) end
        if solver then solver.probe(model) end
        error("its mass is spread too far to sum; give log_normalizer, or narrow the prior", 0)
      end)
    end
  end
  return made, constants
end

--- A point's log prior, offset and values, and its fit at an observation, by which to recognise this family.
---@param point number[]
---@param x number[]
---@return number[]
function Family:fingerprint(point, x)
  local parts = self.parts
  local decoded = parts.decode:at(point)
  local values = table.move(decoded, 3, #decoded, 1, {})
  self.fit:bind(x)
  table.insert(decoded, (parts.fit:at(parts.features and parts.features:at(values) or values)))
  return decoded
end

return Family
