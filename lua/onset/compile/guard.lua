-- A guard is the condition under which a path through a function runs. Guards remember how they were
-- split, so that when all the parts of one meet again they are known for the whole, and the code
-- after an `if` is as unconditional as the code before it.
local op = require("onset.native").op
local values = require "onset.compile.values"

local guards = {}

---@class onset.compile.Guard
---@field node integer
---@field scope table shared by every guard under one root
---@field parent? onset.compile.Guard
---@field sibling? onset.compile.Guard the other half of the parent
---@field condition? integer what this half adds to the parent
---@field parts? table<onset.compile.Guard, true> of a union
---@field dead? boolean its path raised an error, so whatever else happens there does not matter

local MOST_PARTS = 64

---@return onset.compile.Guard
function guards.root() return { node = values.ALWAYS, scope = {} } end

---@param trace onset.compile.Trace
---@param condition integer
---@return onset.compile.Guard yes, onset.compile.Guard no
function guards.split(trace, condition)
  local parent = trace.guard
  local function half(test)
    local node = trace:apply(op.AND, parent.node, test)
    return { node = node, scope = parent.scope, parent = parent, condition = test }
  end
  local yes, no = half(condition), half(trace:apply(op.NOT, condition))
  yes.sibling, no.sibling = no, yes
  return yes, no
end

--- The guard, grown over any dead halves beside it.
---@param guard onset.compile.Guard
---@return onset.compile.Guard
function guards.widen(guard)
  while guard.sibling and guard.sibling.dead do
    guard = guard.parent
  end
  return guard
end

---@param parts table<onset.compile.Guard, true>
---@param guard onset.compile.Guard
local function absorb(parts, guard)
  guard = guards.widen(guard)
  if guard.parts then
    for part in pairs(guard.parts) do
      absorb(parts, part)
    end
  elseif guard.sibling and parts[guard.sibling] then
    parts[guard.sibling] = nil
    absorb(parts, guard.parent)
  else
    parts[guard] = true
  end
end

--- The union of two guards that do not overlap, and a condition that tells the first from the second.
---@param trace onset.compile.Trace
---@param a onset.compile.Guard
---@param b onset.compile.Guard
---@return onset.compile.Guard, integer
function guards.join(trace, a, b)
  a, b = guards.widen(a), guards.widen(b)
  if a.sibling == b then return a.parent, a.condition end
  local parts, count = {}, 0
  absorb(parts, a)
  absorb(parts, b)
  for _ in pairs(parts) do
    count = count + 1
  end
  if count == 1 then return next(parts), a.node end
  local node = trace:apply(op.OR, a.node, b.node)
  return { node = node, scope = a.scope, parts = count <= MOST_PARTS and parts or nil }, a.node
end

--- The condition for a write under `guard` to something made under `owner`.
---@param guard onset.compile.Guard
---@param owner onset.compile.Guard
---@return integer
function guards.relative(guard, owner)
  if guard == owner then return values.ALWAYS end
  return guard.parent == owner and guard.condition or guard.node
end

return guards
