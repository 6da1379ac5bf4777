-- Reads the output of string.dump, whose layout is that of ldump.c and lopcodes.h in Lua 5.4.
local bytecode = {}

---@class onset.compile.Instruction
---@field name string
---@field a integer
---@field b integer
---@field c integer
---@field k boolean
---@field bx integer
---@field ax integer

---@class onset.compile.Prototype
---@field source string
---@field parameter_count integer
---@field register_count integer
---@field code onset.compile.Instruction[]
---@field constants any[] from 0
---@field captures { in_stack: boolean, index: integer }[] one for each upvalue
---@field children onset.compile.Prototype[] from 0
---@field lines integer[]
---@field loop_end table<integer, integer> for the target of a backward jump, the last such jump

local NAMES = {}
for name in
  ([[MOVE LOADI LOADF LOADK LOADKX LOADFALSE LFALSESKIP LOADTRUE LOADNIL GETUPVAL SETUPVAL GETTABUP
  GETTABLE GETI GETFIELD SETTABUP SETTABLE SETI SETFIELD NEWTABLE SELF ADDI ADDK SUBK MULK MODK POWK
  DIVK IDIVK BANDK BORK BXORK SHRI SHLI ADD SUB MUL MOD POW DIV IDIV BAND BOR BXOR SHL SHR MMBIN
  MMBINI MMBINK UNM BNOT NOT LEN CONCAT CLOSE TBC JMP EQ LT LE EQK EQI LTI LEI GTI GEI TEST TESTSET
  CALL TAILCALL RETURN RETURN0 RETURN1 FORLOOP FORPREP TFORPREP TFORCALL TFORLOOP SETLIST CLOSURE
  VARARG VARARGPREP EXTRAARG]]):gmatch "%S+"
do
  NAMES[#NAMES + 1] = name
end

local HEADER = "\27Lua\x54\0\x19\x93\r\n\x1a\n\4\8\8" .. string.pack("jn", 0x5678, 370.5)
local JUMP_BIAS = (1 << 24) - 1
local ABSOLUTE_LINE = -0x80

---@class onset.compile.Reader
---@field bytes string
---@field position integer
local Reader = {}
Reader.__index = Reader

---@param format string
---@return any
function Reader:unpack(format)
  local value
  value, self.position = string.unpack(format, self.bytes, self.position)
  return value
end

--- Seven bits a byte, highest first; the last byte has its top bit set.
---@return integer
function Reader:size()
  local value = 0
  repeat
    local byte = self:unpack "B"
    value = value << 7 | byte & 0x7f
  until byte >= 0x80
  return value
end

---@return string?
function Reader:string()
  local length = self:size() - 1
  return length >= 0 and self:unpack("c" .. length) or nil
end

---@param first integer
---@param read fun(): ...
---@return any[]
function Reader:list(first, read)
  local list = {}
  for i = first, first + self:size() - 1 do
    list[i] = read()
  end
  return list
end

---@return any
function Reader:constant()
  local tag = self:unpack "B"
  if tag == 0x03 then return self:unpack "j" end
  if tag == 0x13 then return self:unpack "n" end
  if tag & 0x0f == 0x04 then return self:string() end
  if tag ~= 0 then return tag == 0x11 end
  return nil
end

---@return onset.compile.Instruction
function Reader:instruction()
  local word = self:unpack "I4"
  return {
    name = NAMES[(word & 0x7f) + 1],
    a = word >> 7 & 0xff,
    k = word >> 15 & 1 == 1,
    b = word >> 16 & 0xff,
    c = word >> 24,
    bx = word >> 15,
    ax = word >> 7,
  }
end

--- Reads the debug information, of which only the lines matter.
---@param line integer where the function starts
---@return integer[]
function Reader:lines(line)
  local lines = self:list(1, function() return self:unpack "b" end)
  local absolute = {}
  self:list(1, function()
    local pc = self:size() + 1
    absolute[pc] = self:size()
  end)
  for pc, step in ipairs(lines) do
    line = step == ABSOLUTE_LINE and absolute[pc] or line + step
    lines[pc] = line
  end
  self:list(1, function() return self:string(), self:size(), self:size() end) -- locals
  self:list(1, function() return self:string() end) -- upvalues
  return lines
end

--- Where the jump at `pc` leads.
---@param code onset.compile.Instruction[]
---@param pc integer
---@return integer
function bytecode.jump_target(code, pc) return pc + 1 + code[pc].ax - JUMP_BIAS end

---@param parent_source string
---@return onset.compile.Prototype
function Reader:prototype(parent_source)
  local prototype = { source = self:string() or parent_source, loop_end = {} }
  local first_line = self:size()
  self:size() -- the last line
  prototype.parameter_count = self:unpack "B"
  prototype.register_count = self:unpack "xB"
  prototype.code = self:list(1, function() return self:instruction() end)
  prototype.constants = self:list(0, function() return self:constant() end)
  prototype.captures = self:list(
    1,
    function() return { in_stack = self:unpack "B" == 1, index = self:unpack "Bx" } end
  )
  prototype.children = self:list(0, function() return self:prototype(prototype.source) end)
  prototype.lines = self:lines(first_line)
  for pc, instruction in ipairs(prototype.code) do
    local target = instruction.name == "JMP" and bytecode.jump_target(prototype.code, pc)
    if target and target <= pc then prototype.loop_end[target] = pc end
  end
  return prototype
end

local by_bytes = setmetatable({}, { __mode = "v" })
local by_function = setmetatable({}, { __mode = "k" })

---@param lua_function function
---@return onset.compile.Prototype? # nil for a bytecode version other than 5.4's
function bytecode.read(lua_function)
  if not by_function[lua_function] then
    local bytes = string.dump(lua_function)
    if bytes:sub(1, #HEADER) ~= HEADER then return nil end
    local reader = setmetatable({ bytes = bytes, position = #HEADER + 2 }, Reader)
    local prototype = by_bytes[bytes] or reader:prototype "=?"
    by_bytes[bytes], by_function[lua_function] = prototype, prototype
  end
  return by_function[lua_function]
end

return bytecode
