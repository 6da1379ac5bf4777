-- Random Lua functions of x[1] to x[3], for comparing the compiler with Lua itself.
local onset = require "onset"

local PRELUDE = [[
local knob, config, steps = 0.5, { weights = { 0.5, -1, 2 }, depth = 2 }, { [0] = 3, 1.5, -2, 4, 0.25 }
local Box = { __add = function(a, b) return a.v + b.v end, __lt = function(a, b) return a.v < b.v end }
Box.__index = Box
function Box:twice() return 2 * self.v end
local function box(v) return setmetatable({ v = v }, Box) end
local function clamp(v, low, high) if v < low then return low elseif v > high then return high end return v end
local function total(...) local s = 0 for i = 1, select("#", ...) do s = s + select(i, ...) end return s end
local function power(v, n) if n == 0 then return 1 end return v * power(v, n - 1) end
local function both(v) if v > 0 then return v, 1 end return -v, -1 end
local function change(k) knob, config.weights[2], steps[1] = k, -k, 2 * k config.depth = 3 end
return function(x)
local a, b, c, t = x[1], x[2], x[3], { 1, 2.5, -1 }
]]

-- E is a number, C a condition, V a variable and B a block. Products and powers are kept from
-- growing, and comparisons from depending on the last bit of an elementary function.
local LEAVES = {
  "a",
  "b",
  "c",
  "x[1]",
  "x[2]",
  "x[3]",
  "t[1]",
  "t[2]",
  "knob",
  "config.weights[2]",
  "0",
  "1",
  "2",
  "-3",
  "0.5",
  "300",
}
local NUMBERS = {
  "(E + E)",
  "(E - E)",
  "(clamp(E, -9, 9) * clamp(E, -9, 9))",
  "(E / 4)",
  "(E / (1 + math.abs(E)))",
  "(- E)",
  "(E % 3)",
  "(E % -1.5)",
  "(E // 2)",
  "math.fmod(E, 2)",
  "clamp(E, -5, 5) ^ 2",
  "math.floor(clamp(E, -99, 99))",
  "math.ceil(clamp(E, -99, 99))",
  "math.max(E, E)",
  "math.min(E, E, E)",
  "math.sqrt(math.abs(E))",
  "(C and E or E)",
  "(C and E or C and E or E)",
  "total(E, E, E)",
  "total(both(E))",
  "power(clamp(E, -2, 2), config.depth)",
  "(box(E) + box(E))",
  "box(E):twice()",
  "(steps[math.floor(E)] or E)",
  "(steps[E] or 7)",
  "({ E, E })[C and 1 or 2]",
  "(C and config or { depth = E }).depth",
  "(function() local v = E if C then v = E end return v end)()",
  "total(table.unpack(t))",
  "#t",
  "({ [true] = E, [false] = 2 })[C]",
  "(C and math.abs or math.floor)(clamp(E, -9, 9))",
}
local CONDITIONS = {
  "(E < E)",
  "(E <= E)",
  "(E == E)",
  "(E ~= E)",
  "(E > 1)",
  "(E >= 0.5)",
  "(E == 0)",
  "(E == 2.0)",
  "(C and C)",
  "(C or C)",
  "(not C)",
  "(C == C)",
  "(box(E) < box(E))",
  "((C and E or nil) == nil)",
}
local STATEMENTS = {
  "V = E",
  "V = E",
  "t[1] = E",
  "t[2], V = E, E",
  "V, V = both(E)",
  "if C then B end",
  "if C then B else B end",
  "if C then B elseif C then B else B end",
  "if C then return E end",
  "for i = 1, 3 do B V = V + i end",
  "for i = 3, 1, -1 do if C then break end B V = V - t[i] end",
  "for i = 0.5, 1.5, 0.5 do V = V + i end",
  "for i, w in ipairs(config.weights) do if C then goto skip end do B end V = V + w * i ::skip:: end",
  "do local n = 0 while n < 2 do n = n + 1 if C then B else V = E end end end",
  "do local n = 0 repeat n = n + 1 B until n >= 3 or C end",
  "do local sum = 0 local function add(v) if C then sum = sum + v end end add(E) B add(E) V = sum end",
  "do local maybe if C then maybe = E end B if maybe then V = maybe end end",
  "do local r = {} if C then r.k = E else r.k = E end V = r.k end",
  "do local r = {} for i = 1, 2 do r[#r + 1] = E end table.insert(r, E) V = r[3] - r[1] end",
  "if C and C and C then error('no: ' .. V) end",
  "assert(C or C or C, 'no')",
  "do local v = E if C then local function up() v = v + 1 end up() end V = v end",
  "for i = 1, 2 do local v = E local function get() return v end if C then break end v = E V = get() end",
}

return function(seed)
  local rng = onset.rng(seed)
  local function pick(list) return list[rng:integer(1, #list)] end
  local function expand(template, depth)
    return (
      template:gsub("%f[%w][ECVB]%f[^%w]", function(symbol)
        if symbol == "V" then return pick { "a", "b", "c" } end
        if symbol == "B" then
          return "do " .. expand(depth > 1 and pick(STATEMENTS) or "V = E", depth - 1) .. " end"
        end
        if symbol == "C" then
          return expand(CONDITIONS[rng:integer(1, depth > 0 and #CONDITIONS or 8)], depth - 1)
        end
        return (depth <= 0 or rng:uniform() < 0.4) and pick(LEAVES)
          or expand(pick(NUMBERS), depth - 1)
      end)
    )
  end
  local text = PRELUDE
    .. expand("B B B B return math.exp(clamp(a, -3, 3)) + E + b - c + t[1]\nend, change", 4)
  local f, change = assert(load(text, "=program " .. seed))()
  return f, change, text
end
