-- What each instruction of the Lua 5.4 virtual machine does to a traced frame. See lopcodes.h for
-- the meaning of the fields.
local op = require("onset.native").op
local operators = require "onset.compile.operators"
local registers = require "onset.compile.registers"
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"

---@type table<string, fun(frame: onset.compile.Frame, i: onset.compile.Instruction)>
local on = {}

local WIDE_BIAS, BYTE_BIAS = (1 << 16) - 1, 127

---@param frame onset.compile.Frame
---@return onset.compile.Instruction
local function take_next(frame)
  frame.pc = frame.pc + 1
  return frame.prototype.code[frame.pc - 1]
end

--- Defines instructions that only compute register A.
---@param computations table<string, fun(frame: onset.compile.Frame, i: onset.compile.Instruction): any>
local function assigning(computations)
  for name, compute in pairs(computations) do
    on[name] = function(frame, i) frame.registers[i.a] = compute(frame, i) end
  end
end

-- Values and upvalues

---@param frame onset.compile.Frame
---@param index integer
---@return any
local function upvalue(frame, index) return frame.trace:get(frame.cells[index + 1]) end

assigning {
  MOVE = function(frame, i) return frame.registers[i.b] end,
  LOADI = function(_, i) return i.bx - WIDE_BIAS end,
  LOADF = function(_, i) return i.bx - WIDE_BIAS + 0.0 end,
  LOADK = function(frame, i) return frame.prototype.constants[i.bx] end,
  LOADKX = function(frame) return frame.prototype.constants[take_next(frame).ax] end,
  LOADFALSE = function() return false end,
  LOADTRUE = function() return true end,
  LFALSESKIP = function(frame) return not take_next(frame) end,
  GETUPVAL = function(frame, i) return upvalue(frame, i.b) end,
}

function on.LOADNIL(frame, i)
  for index = i.a, i.a + i.b do
    frame.registers[index] = nil
  end
end

function on.SETUPVAL(frame, i) frame.trace:set(frame.cells[i.b + 1], frame.registers[i.a]) end

function on.CLOSURE(frame, i)
  local prototype, cells = frame.prototype.children[i.bx], {}
  for j, capture in ipairs(prototype.captures) do
    cells[j] = capture.in_stack
        and registers.capture(frame.trace, frame.registers, capture.index, frame.trace.guard)
      or frame.cells[capture.index + 1]
  end
  frame.registers[i.a] = setmetatable({ prototype = prototype, cells = cells }, values.Closure)
end

function on.CLOSE(frame, i) registers.close(frame.registers, i.a) end

function on.TBC(frame) frame.trace:refuse "has a to-be-closed variable" end

-- Tables

---@param frame onset.compile.Frame
---@param i onset.compile.Instruction
---@return any
local function operand_c(frame, i)
  return (i.k and frame.prototype.constants or frame.registers)[i.c]
end

assigning {
  GETTABUP = function(frame, i)
    return tables.index(frame.trace, upvalue(frame, i.b), frame.prototype.constants[i.c])
  end,
  GETTABLE = function(frame, i)
    return tables.index(frame.trace, frame.registers[i.b], frame.registers[i.c])
  end,
  GETI = function(frame, i) return tables.index(frame.trace, frame.registers[i.b], i.c) end,
  GETFIELD = function(frame, i)
    return tables.index(frame.trace, frame.registers[i.b], frame.prototype.constants[i.c])
  end,
  NEWTABLE = function(frame) return take_next(frame) and tables.new(frame.trace) end,
  LEN = function(frame, i) return tables.length(frame.trace, frame.registers[i.b]) end,
}

function on.SELF(frame, i)
  local object = frame.registers[i.b]
  frame.registers[i.a] = tables.index(frame.trace, object, operand_c(frame, i))
  frame.registers[i.a + 1] = object
end

function on.SETTABUP(frame, i)
  tables.assign(
    frame.trace,
    upvalue(frame, i.a),
    frame.prototype.constants[i.b],
    operand_c(frame, i)
  )
end

function on.SETTABLE(frame, i)
  tables.assign(frame.trace, frame.registers[i.a], frame.registers[i.b], operand_c(frame, i))
end

function on.SETI(frame, i)
  tables.assign(frame.trace, frame.registers[i.a], i.b, operand_c(frame, i))
end

function on.SETFIELD(frame, i)
  tables.assign(
    frame.trace,
    frame.registers[i.a],
    frame.prototype.constants[i.b],
    operand_c(frame, i)
  )
end

function on.SETLIST(frame, i)
  local offset = i.c + (i.k and take_next(frame).ax * 256 or 0)
  for j = 1, i.b > 0 and i.b or frame.top - i.a - 1 do
    tables.raw_set(frame.trace, frame.registers[i.a], offset + j, frame.registers[i.a + j])
  end
end

-- Operators

local FIRST_EVENT = 6 -- TM_ADD in ltm.h
local EVENTS =
  { "add", "sub", "mul", "mod", "pow", "div", "idiv", "band", "bor", "bxor", "shl", "shr" }

-- The compiler rewrites `x - 1` as `x + -1`, and swaps operands. The metamethod instruction that
-- follows each of these keeps the operator and the order as they were written.
local function binary(frame, i)
  local written = take_next(frame)
  local a, b = frame.registers[written.a], written.b - BYTE_BIAS
  if written.name == "MMBIN" then b = frame.registers[written.b] end
  if written.name == "MMBINK" then b = frame.prototype.constants[written.b] end
  if written.k then
    a, b = b, a
  end
  frame.registers[i.a] = operators.apply(frame.trace, EVENTS[written.c - FIRST_EVENT + 1], a, b)
end

for _, event in ipairs(EVENTS) do
  on[event:upper()], on[event:upper() .. "K"], on[event:upper() .. "I"] = binary, binary, binary
end

assigning {
  UNM = function(frame, i)
    return operators.apply(frame.trace, "unm", frame.registers[i.b], frame.registers[i.b])
  end,
  BNOT = function(frame, i)
    return operators.apply(frame.trace, "bnot", frame.registers[i.b], frame.registers[i.b])
  end,
  NOT = function(frame, i)
    return values.truth(
      frame.trace:apply(op.NOT, values.where_true(frame.trace, frame.registers[i.b]))
    )
  end,
  CONCAT = function(frame, i)
    local text = frame.registers[i.a + i.b - 1]
    for index = i.a + i.b - 2, i.a, -1 do
      text = operators.apply(frame.trace, "concat", frame.registers[index], text)
    end
    return text
  end,
}

-- Tests, each followed by a jump that is taken when the outcome equals k

---@param frame onset.compile.Frame
---@param i onset.compile.Instruction
---@param outcome any
---@param on_path? fun(file: onset.compile.Registers, jumped: boolean)
local function branch_on(frame, i, outcome, on_path)
  local condition = values.where_true(frame.trace, outcome)
  frame:branch(i.k and condition or frame.trace:apply(op.NOT, condition), on_path)
end

---@param name string
---@param operand fun(frame: onset.compile.Frame, i: onset.compile.Instruction): any
---@param swapped? boolean
---@return fun(frame: onset.compile.Frame, i: onset.compile.Instruction)
local function comparison(name, operand, swapped)
  local compare = name == "eq" and operators.equal or operators.apply
  return function(frame, i)
    local a, b = frame.registers[i.a], operand(frame, i)
    if swapped then
      a, b = b, a
    end
    branch_on(frame, i, compare(frame.trace, name, a, b))
  end
end

local function register_b(frame, i) return frame.registers[i.b] end
local function constant_b(frame, i) return frame.prototype.constants[i.b] end
local function immediate_b(_, i) return i.b - BYTE_BIAS + (i.c == 1 and 0.0 or 0) end

on.EQ, on.EQK, on.EQI =
  comparison("eq", register_b), comparison("eq", constant_b), comparison("eq", immediate_b)
on.LT, on.LTI, on.GTI =
  comparison("lt", register_b), comparison("lt", immediate_b), comparison("lt", immediate_b, true)
on.LE, on.LEI, on.GEI =
  comparison("le", register_b), comparison("le", immediate_b), comparison("le", immediate_b, true)

-- Each path learns the outcome, so that after `c and 1 or 2` the register is plainly a number.
function on.TEST(frame, i)
  local tested = frame.registers[i.a]
  branch_on(
    frame,
    i,
    tested,
    getmetatable(tested) == values.Choice
        and function(file, jumped) file[i.a] = values.given(frame.trace, tested, jumped == i.k) end
      or nil
  )
end

function on.TESTSET(frame, i)
  local tested = frame.registers[i.b]
  branch_on(frame, i, tested, function(file, jumped)
    if jumped then file[i.a] = values.given(frame.trace, tested, i.k) end
  end)
end

function on.JMP(frame) frame:jump(frame.pc - 1) end

-- Calls. A count of -1 means a list that is open, and ends at frame.top.

---@param frame onset.compile.Frame
---@param first integer
---@param count integer
---@return table
local function gather(frame, first, count)
  if count < 0 then count = frame.top - first end
  return table.move(frame.registers, first, first + count - 1, 1, { n = count })
end

---@param frame onset.compile.Frame
---@param first integer
---@param count integer
---@param list table
local function scatter(frame, first, count, list)
  if count < 0 then
    if list.uneven then frame.trace:refuse "passes on a number of results that depends on x" end
    count, frame.top = list.n, first + list.n
  end
  table.move(list, 1, count, first, frame.registers)
end

local function call(frame, i)
  return frame.trace:call(frame.registers[i.a], gather(frame, i.a + 1, i.b - 1))
end

function on.CALL(frame, i) scatter(frame, i.a, i.c - 1, call(frame, i)) end
function on.TAILCALL(frame, i) frame:finish(call(frame, i)) end
function on.RETURN(frame, i) frame:finish(gather(frame, i.a, i.b - 1)) end
function on.RETURN0(frame) frame:finish { n = 0 } end
function on.RETURN1(frame, i) frame:finish(gather(frame, i.a, 1)) end
function on.VARARGPREP() end

function on.VARARG(frame, i)
  local arguments = frame.arguments
  local extra =
    table.pack(table.unpack(arguments, frame.prototype.parameter_count + 1, arguments.n))
  scatter(frame, i.a, i.c - 1, extra)
end

-- Loops. Registers A to A + 2 hold the index, the limit and the step, and A + 3 the loop's variable.

---@param frame onset.compile.Frame
---@param i onset.compile.Instruction
---@return number index, number limit, number step
local function loop_state(frame, i)
  local file = frame.registers
  for index = i.a, i.a + 2 do
    if type(file[index]) ~= "number" then
      frame.trace:refuse "has a loop whose bounds are not fixed numbers"
    end
  end
  return file[i.a], file[i.a + 1], file[i.a + 2]
end

---@param frame onset.compile.Frame
---@param i onset.compile.Instruction
---@param index number
---@return boolean
local function enter_turn(frame, i, index)
  local _, limit, step = loop_state(frame, i)
  frame.registers[i.a], frame.registers[i.a + 3] = index, index
  if step > 0 then return index <= limit end
  return index >= limit
end

function on.FORPREP(frame, i)
  local first, _, step = loop_state(frame, i)
  if step == 0 then frame.trace:raise() end
  if math.abs(first) > 2 ^ 62 or math.abs(step) > 2 ^ 32 then
    frame.trace:refuse "has a loop that may overflow"
  end
  if not enter_turn(frame, i, first + 0 * step) then frame.pc = frame.pc + i.bx + 1 end
end

function on.FORLOOP(frame, i)
  local index, _, step = loop_state(frame, i)
  if enter_turn(frame, i, index + step) then frame.pc = frame.pc - i.bx end
end

function on.TFORPREP(frame, i)
  if frame.registers[i.a + 3] then on.TBC(frame, i) end
  frame.pc = frame.pc + i.bx
end

function on.TFORCALL(frame, i)
  scatter(frame, i.a + 4, i.c, frame.trace:call(frame.registers[i.a], gather(frame, i.a + 1, 2)))
end

function on.TFORLOOP(frame, i)
  local control = frame.registers[i.a + 4]
  local ended = values.where_nil(frame.trace, control)
  if ended == values.ALWAYS then return end
  if ended ~= values.NEVER then frame.trace:refuse "has a loop whose length depends on x" end
  frame.registers[i.a + 2], frame.pc = control, frame.pc - i.bx
end

return on
