-- The registers of one path, indexed from 0. Once a closure captures a local, its value moves to a
-- cell, and a metatable forwards the register there. So a path can leave the local's scope, or
-- return, while others still share the cell.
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
      __index = function(_, i) return cells[i] and cells[i].value end,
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
---@return onset.compile.Cell
function registers.capture(trace, file, index)
  if not cells_of(file)[index] then
    forward(trace, file, index, { owner = trace.guard, value = file[index] })
  end
  return cells_of(file)[index]
end

--- Ends the scope of the locals from `first` up.
---@param file onset.compile.Registers
---@param first integer
function registers.close(file, first)
  local cells = cells_of(file)
  for index, cell in pairs(cells) do
    if index >= first then
      cells[index] = nil
      rawset(file, index, cell.value)
    end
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

--- The registers of two paths that meet.
---@param trace onset.compile.Trace
---@param count integer
---@param condition integer holds on the first path
---@param yes onset.compile.Registers
---@param no onset.compile.Registers
---@param guard onset.compile.Guard of both together
---@return onset.compile.Registers
function registers.merge(trace, count, condition, yes, no, guard)
  local merged, yes_cells, no_cells = {}, cells_of(yes), cells_of(no)
  for index = 0, count - 1 do
    local cell, other = yes_cells[index], no_cells[index]
    if cell and cell == other then
      forward(trace, merged, index, cell)
    elseif cell and other then
      forward(trace, merged, index, { value = values.opaque "has closures that differ by path" })
    elseif cell or other then
      -- Only one path has captured the local, so the other's value joins it in the cell.
      cell = cell or other
      cell.value, cell.owner = values.merge(trace, condition, yes[index], no[index]), guard
      forward(trace, merged, index, cell)
    else
      rawset(merged, index, values.merge(trace, condition, yes[index], no[index]))
    end
  end
  return merged
end

return registers
