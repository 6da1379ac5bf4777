-- The registers of one path, indexed from 0. Once a closure captures a local, its value moves to a
-- cell, and a metatable forwards the register there. So a path can leave the local's scope, or
-- return, while others still share the cell.
local op = require("onset.native").op
local values = require "onset.compile.values"

local registers = {}

---@alias onset.compile.Registers table<integer, any>

local NO_CELLS = {}

---@param file onset.compile.Registers
---@return table<integer, onset.compile.Cell>
local function cells_of(file)
  local forwarding = getmetatable(file)
  return forwarding and forwarding.cells or NO_CELLS
end

---@param trace onset.compile.Trace
---@param file onset.compile.Registers
---@param index integer
---@param cell onset.compile.Cell
local function forward(trace, file, index, cell)
  if not getmetatable(file) then
    local cells = {}
    setmetatable(file, {
      cells = cells,
      __index = function(_, i) return cells[i] and trace:get(cells[i]) end,
      __newindex = function(_, i, value)
        if cells[i] then return trace:set(cells[i], value) end
        rawset(file, i, value)
      end,
    })
  end
  rawset(file, index, nil)
  cells_of(file)[index] = cell
end

---@param trace onset.compile.Trace
---@param file onset.compile.Registers
---@param index integer
---@param guard onset.compile.Guard of the path
---@return onset.compile.Cell
function registers.capture(trace, file, index, guard)
  if not cells_of(file)[index] then
    forward(trace, file, index, { owner = guard, lanes = guard.node, value = file[index] })
  end
  return cells_of(file)[index]
end

--- Ends the scope of the locals from `first` up.
---@param file onset.compile.Registers
---@param first integer
function registers.close(file, first)
  local cells = cells_of(file)
  for index in pairs(cells) do
    if index >= first then cells[index] = nil end
  end
end

---@param trace onset.compile.Trace
---@param file onset.compile.Registers
---@return onset.compile.Registers
function registers.copy(trace, file)
  local copy = {}
  for index, value in next, file do
    copy[index] = value
  end
  for index, cell in pairs(cells_of(file)) do
    forward(trace, copy, index, cell)
  end
  return copy
end

--- Makes one cell of two that hold the same local in different lanes.
---@param trace onset.compile.Trace
---@param kept onset.compile.Cell
---@param other onset.compile.Cell
---@param owner onset.compile.Guard one that covers every path that may hold either
---@return onset.compile.Cell
local function unite(trace, kept, other, owner)
  kept, other = trace:resolve(kept), trace:resolve(other)
  if kept ~= other then
    kept.value = values.merge(trace, other.lanes, other.value, kept.value)
    kept.lanes, kept.owner = trace:apply(op.OR, kept.lanes, other.lanes), owner
    other.alias = kept
  end
  return kept
end

--- The registers of two paths that meet.
---@param frame onset.compile.Frame
---@param condition integer holds on the first path
---@param yes onset.compile.Path
---@param no onset.compile.Path
---@return onset.compile.Registers
function registers.merge(frame, condition, yes, no)
  local trace, merged = frame.trace, {}
  local yes_cells, no_cells = cells_of(yes.registers), cells_of(no.registers)
  for index = 0, frame.prototype.register_count - 1 do
    if yes_cells[index] or no_cells[index] then
      local first = registers.capture(trace, yes.registers, index, yes.guard)
      local second = registers.capture(trace, no.registers, index, no.guard)
      forward(trace, merged, index, unite(trace, first, second, frame.entry_guard))
    else
      rawset(
        merged,
        index,
        values.merge(trace, condition, yes.registers[index], no.registers[index])
      )
    end
  end
  return merged
end

return registers
