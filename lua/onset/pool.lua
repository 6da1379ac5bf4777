-- A series as a source of draws.
local array = require "onset.array"
local errors = require "onset.errors"
local native = require "onset.native"
local options = require "onset.options"
local rng = require "onset.rng"

---@class onset.Pool
---@field rows onset.Array
local Pool = { is_pool = true }
Pool.__index = Pool

---@param generator onset.Rng
---@return onset.Point
function Pool:sample(generator)
  local row =
    self.rows[options.argument("sample", "rng", generator, rng.check):integer(1, #self.rows)]
  if type(row) == "number" then return row end
  return table.move(row, 1, #row, 1, {})
end

--- A series resampled with replacement, and the seed that it used.
---@param count integer
---@param given? { seed?: integer }
---@return onset.Array, integer seed
function Pool:draw(count, given)
  count = options.argument("draw", "n", count, options.integer(0, 1e9))
  local seed = options.read("draw", given, { seed = options.seed }).seed or native.fresh_seed()
  return errors.check(nil, native.table(self.rows):draw(count, seed, rng.salt.series)), seed
end

---@return string
function Pool:__tostring() return ("pool of %d observations"):format(#self.rows) end

--- Missing observations are left out.
---@param series onset.Series
---@return onset.Pool
function Pool.new(series)
  local rows = array.from(series, nil, "onset.pool"):slice()
  if rows:count_missing() > 0 or rows:max() == math.huge or rows:min() == -math.huge then
    local present = {}
    for position, row in ipairs(rows) do
      local values = type(row) == "number" and native.array { row } or row
      if values:max() == math.huge or values:min() == -math.huge then
        errors.raise("onset.pool: observation %d is infinite", position)
      end
      if values:count_missing() == 0 then present[#present + 1] = row end
    end
    rows = array.from(present)
  end
  if #rows == 0 then errors.raise "onset.pool: the series has no observations" end
  return setmetatable({ rows = rows }, Pool)
end

return Pool
