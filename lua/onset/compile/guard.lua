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
---@field heir? onset.compile.Guard one that it differs from only by dead paths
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
  local wider = guard.heir or guard.sibling and guard.sibling.dead and guard.parent
  return wider and guards.widen(wider) or guard
end

--- Adds a guard to a set, in which two halves become their parent.
---@param parts table<onset.compile.Guard, true>
---@param guard onset.compile.Guard
---@param expands_parents boolean whether a parent that is a union comes apart again
local function absorb(parts, guard, expands_parents)
  for part in pairs(guard.parts or { [guard] = true }) do
    part = guards.widen(part)
    while part.sibling and parts[part.sibling] do
      parts[part.sibling], part = nil, guards.widen(part.parent)
    end
    if part.parts and expands_parents then
      absorb(parts, part, true)
    else
      parts[part] = true
    end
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
  local parts, count
  for _, expands_parents in ipairs { false, true } do
    parts, count = {}, 0
    absorb(parts, a, expands_parents)
    absorb(parts, b, expands_parents)
    for _ in pairs(parts) do
      count = count + 1
    end
    if count == 1 then return assert(next(parts)), a.node end
  end
  local node = trace:apply(op.OR, a.node, b.node)
  return { node = node, scope = a.scope, parts = count <= MOST_PARTS and parts or nil }, a.node
end

--- The condition for a write under `guard` to something made under `owner`.
---@param guard onset.compile.Guard
---@param owner onset.compile.Guard
---@return integer
function guards.relative(guard, owner)
  if guard == owner or guards.widen(guard) == guards.widen(owner) then return values.ALWAYS end
  return guard.parent == owner and guard.condition or guard.node
end

return guards
