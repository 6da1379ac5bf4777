-- One call of a Lua function, with all its paths. A branch on x parks one path and follows the other.
-- The path that is earliest in the code always runs next, so paths meet where the branches do, and
-- are merged there: fifty `if`s in a row make fifty merges, not 2^50 paths.
local bytecode = require "onset.compile.bytecode"
local guards = require "onset.compile.guard"
local registers = require "onset.compile.registers"
local values = require "onset.compile.values"

---@class onset.compile.Path
---@field pc integer
---@field registers onset.compile.Registers
---@field guard onset.compile.Guard

---@class onset.compile.Frame
---@field trace onset.compile.Trace
---@field caller? onset.compile.Frame
---@field depth integer
---@field prototype onset.compile.Prototype
---@field cells onset.compile.Cell[]
---@field arguments table
---@field registers onset.compile.Registers of the running path
---@field pc number its next instruction, or infinity once it has ended or been parked
---@field top integer the end of an open list of values
---@field entry_guard onset.compile.Guard
---@field parked table<number, onset.compile.Path> by place in the order
---@field earliest number the least such place
---@field results? table of the paths that have returned
---@field loop_guard? onset.compile.Guard at the last backward jump
---@field shrinking_turns integer
local Frame = {}
Frame.__index = Frame

local DEEPEST, MOST_SHRINKING_TURNS = 80, 1000
local STOPPED = math.huge

---@param trace onset.compile.Trace
---@param closure onset.compile.Closure
---@param arguments table
---@return onset.compile.Frame
function Frame.new(trace, closure, arguments)
  local depth = trace.frame and trace.frame.depth + 1 or 1
  if depth > DEEPEST then trace:refuse "recurses too deeply, or to a depth that depends on x" end
  return setmetatable({
    trace = trace,
    caller = trace.frame,
    depth = depth,
    prototype = closure.prototype,
    cells = closure.cells,
    arguments = arguments,
    registers = table.move(arguments, 1, closure.prototype.parameter_count, 0, {}),
    pc = 1,
    top = 0,
    entry_guard = trace.guard,
    parked = {},
    earliest = STOPPED,
    shrinking_turns = 0,
  }, Frame)
end

---@param place number
---@param path onset.compile.Path
function Frame:park(place, path)
  local trace, waiting = self.trace, self.parked[place]
  -- Paths that break out of different turns of a loop hold different locals in one register.
  local next_instruction = self.prototype.code[path.pc]
  if next_instruction.name == "CLOSE" then registers.close(path.registers, next_instruction.a) end
  if waiting then
    local guard, condition = guards.join(trace, path.guard, waiting.guard)
    path.registers = registers.merge(self, condition, path, waiting)
    path.guard = guard
  end
  self.parked[place], self.earliest = path, math.min(self.earliest, place)
end

--- Takes up the earliest parked path.
---@return onset.compile.Guard
function Frame:resume()
  local path = self.parked[self.earliest]
  self.parked[self.earliest], self.earliest = nil, STOPPED
  for place in pairs(self.parked) do
    self.earliest = math.min(self.earliest, place)
  end
  self.pc, self.registers = path.pc, path.registers
  local guard = guards.widen(path.guard)
  if self.earliest ~= STOPPED or self.results then return guard end
  if guard ~= guards.widen(self.entry_guard) then guard.heir = self.entry_guard end
  return self.entry_guard
end

--- Where the jump at `pc` leads, and its place in the order. A path that goes round a loop again
--- waits for the others in that loop's body.
---@param pc integer
---@param guard onset.compile.Guard
---@return integer target, number place
function Frame:destination(pc, guard)
  local target = bytecode.jump_target(self.prototype.code, pc)
  if target > pc then return target, target end
  if guard.node ~= (self.loop_guard or guard).node then
    self.shrinking_turns = self.shrinking_turns + 1
  end
  if self.shrinking_turns > MOST_SHRINKING_TURNS then
    self.trace:refuse "has a loop whose length depends on x"
  end
  self.loop_guard = guard
  return target, self.prototype.loop_end[target] + 0.5
end

--- Takes the jump at `pc`.
---@param pc integer
function Frame:jump(pc)
  local guard = self.trace.guard
  local target, place = self:destination(pc, guard)
  self.pc = target
  if place < self.earliest then return end
  self:park(place, { pc = target, registers = self.registers, guard = guard })
  self.pc = STOPPED
end

--- Takes the jump that follows a test where the condition holds, and skips it elsewhere.
---@param condition integer
---@param on_path? fun(file: onset.compile.Registers, jumped: boolean) adjusts each path's registers
function Frame:branch(condition, on_path)
  local trace, jump = self.trace, self.pc --[[@as integer]]
  if condition ~= values.NEVER and condition ~= values.ALWAYS then
    local jumping, staying = guards.split(trace, condition)
    local target, place = self:destination(jump, jumping)
    local file = registers.copy(trace, self.registers)
    trace.guard = jumping
    if on_path then on_path(file, true) end
    self:park(place, { pc = target, registers = file, guard = jumping })
    trace.guard = staying
  end
  if on_path then on_path(self.registers, condition == values.ALWAYS) end
  if condition == values.ALWAYS then return self:jump(jump) end
  self.pc = jump + 1
end

--- Merges two lists of results. A shorter one is padded with nil, as nearly every use of it would be.
---@param trace onset.compile.Trace
---@param condition integer
---@param yes table
---@param no table
---@return table
function Frame.merge_results(trace, condition, yes, no)
  local merged = { n = math.max(yes.n, no.n), uneven = yes.uneven or no.uneven or yes.n ~= no.n }
  for i = 1, merged.n do
    merged[i] = values.merge(trace, condition, yes[i], no[i])
  end
  return merged
end

--- Ends the running path with a return.
---@param results table
function Frame:finish(results)
  local earlier = self.results
  if earlier then
    local condition = guards.relative(guards.widen(self.trace.guard), self.entry_guard)
    results = Frame.merge_results(self.trace, condition, results, earlier)
  end
  self.results, self.pc = results, STOPPED
end

--- Runs the current path until it ends or another one is due.
---@param instructions table<string, fun(frame: onset.compile.Frame, instruction: onset.compile.Instruction)>
function Frame:advance(instructions)
  local trace, code = self.trace, self.prototype.code
  while self.pc < self.earliest do
    local instruction = code[self.pc]
    self.pc, trace.fuel = self.pc + 1, trace.fuel - 1
    if trace.fuel < 0 then trace:refuse "runs too long to compile" end
    instructions[instruction.name](self, instruction)
  end
  if self.pc ~= STOPPED then
    self:park(self.pc, {
      pc = self.pc --[[@as integer]],
      registers = self.registers,
      guard = trace.guard,
    })
  end
end

---@param instructions table
---@return table results
function Frame:run(instructions)
  local trace = self.trace
  trace.frame = self
  local _, death = trace:attempt(self.entry_guard, self.advance, self, instructions)
  while self.earliest ~= STOPPED do
    _, death = trace:attempt(self:resume(), self.advance, self, instructions)
  end
  trace.frame, trace.guard = self.caller, self.entry_guard
  return self.results or error(death, 0)
end

return Frame
