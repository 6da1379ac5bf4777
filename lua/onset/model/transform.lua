-- The coordinates in which a parameter is sampled: unconstrained for a real prior, and whole numbers
-- for a discrete one or a pool.
local exp, log, huge = math.exp, math.log, math.huge

---@class onset.Transform
---@field size integer of the coordinates
---@field dim? integer of the value, which is a number without it
---@field is_whole boolean
---@field encode fun(prior: any, value: onset.Point): number[]
---@field constrain fun(prior: any, u: number[]): onset.Point, number the value, and the log Jacobian

---@param prior onset.Model
---@param u number[]
---@return onset.Point, number
local function constrain_real(prior, u)
  local value, log_jacobian = prior.space:constrain(u)
  return value, log_jacobian
end

---@param prior onset.Model
---@param value onset.Point
---@return number[]
local function encode_real(prior, value) return prior.space:unconstrain(value) end

--- The coordinates are the logs of each share over the last.
---@param u number[]
---@return number[], number
local function constrain_shares(_, u)
  local top, total, shares, log_jacobian = math.max(0, table.unpack(u)), 0, {}, 0
  for i = 1, #u + 1 do
    shares[i] = exp((u[i] or 0) - top)
    total, log_jacobian = total + shares[i], log_jacobian + (u[i] or 0) - top
  end
  for i = 1, #shares do
    shares[i] = shares[i] / total
  end
  return shares, log_jacobian - #shares * log(total)
end

---@param shares number[]
---@return number[]
local function encode_shares(_, shares)
  local u, last = {}, math.max(shares[#shares], 1e-100)
  for i = 1, #shares - 1 do
    u[i] = log(math.max(shares[i], 1e-100) / last)
  end
  return u
end

--- A spin's coordinate is 0 or 1.
---@param prior onset.Model
---@param u number[]
---@return onset.Point, number
local function constrain_whole(prior, u)
  local list = {}
  for i, whole in ipairs(u) do
    list[i] = prior.space.kind == "spin" and 2 * whole - 1 or whole
  end
  return prior.space:from_list(list), 0
end

---@param prior onset.Model
---@param value onset.Point
---@return number[]
local function encode_whole(prior, value)
  local u = {}
  for i, whole in ipairs(prior.space:to_list(value)) do
    u[i] = prior.space.kind == "spin" and (whole + 1) / 2 or whole
  end
  return u
end

--- The coordinate is a row's number, so it has no `encode`, and its Jacobian is 0 out of range.
---@param pool onset.Pool
---@return onset.Transform
local function of_pool(pool)
  local dim, columns = pool.rows:width(), {}
  for j = 1, dim or 1 do
    columns[j] = dim and pool.rows:column(j) or pool.rows:sorted()
  end
  local function constrain(_, u)
    local row, is_inside = {}, 1 <= u[1] and u[1] <= #pool.rows
    for j, column in ipairs(columns) do
      row[j] = assert(column[is_inside and u[1] or 1])
    end
    return dim and row or row[1], is_inside and 0 or -huge
  end
  return { size = 1, dim = dim, is_whole = true, constrain = constrain, encode = error }
end

---@param prior onset.Model|onset.Pool with known parameters
---@return onset.Transform
return function(prior)
  if prior.rows then
    return of_pool(prior --[[@as onset.Pool]])
  end
  local space = prior.space
  local found = { size = space.size, dim = space.dim, is_whole = space.kind ~= "real" }
  if found.is_whole then
    found.encode, found.constrain = encode_whole, constrain_whole
  elseif prior.definition.sums_to_one and space.size > 1 then
    found.size, found.encode, found.constrain = space.size - 1, encode_shares, constrain_shares
  else
    found.encode, found.constrain = encode_real, constrain_real
  end
  return found
end
