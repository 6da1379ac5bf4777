-- Calls a traced value: a Lua function by following its bytecode, and others by their handlers.
local Frame = require "onset.compile.frame"
local bytecode = require "onset.compile.bytecode"
local handlers = require("onset.compile.intrinsics").handlers
local instructions = require "onset.compile.instructions"
local tables = require "onset.compile.tables"
local values = require "onset.compile.values"
require "onset.compile.builtins"
require "onset.compile.derivatives"

---@param builtin function
---@return string
local function name_of(builtin)
  for _, library in ipairs { "_G", "math", "string", "table", "io", "os", "coroutine", "debug" } do
    for name, member in pairs(package.loaded[library] or {}) do
      if member == builtin then
        return (library == "_G" and "" or library .. ".") .. tostring(name)
      end
    end
  end
  return "a C function"
end

---@param trace onset.compile.Trace
---@param real function
---@return onset.compile.Closure
local function closure_of(trace, real)
  if debug.getinfo(real, "S").what == "C" then
    trace:refuse("calls " .. name_of(real) .. ", which the compiler does not know")
  end
  local prototype = bytecode.read(real) or trace:refuse "is in an unknown version of Lua's bytecode"
  local cells = {}
  for index in ipairs(prototype.captures) do
    cells[index] = { holder = real, index = index }
  end
  trace.closures[real] = setmetatable({ prototype = prototype, cells = cells }, values.Closure)
  return trace.closures[real]
end

---@param trace onset.compile.Trace
---@param callee any
---@param arguments table as from table.pack
---@param is_followed? boolean whether to follow a Lua function even if it has a handler
---@return table results likewise
local function call(trace, callee, arguments, is_followed)
  if type(callee) == "function" then
    local handler = not is_followed and (trace.intrinsics[callee] or handlers[callee])
    if handler then return table.pack(handler(trace, table.unpack(arguments, 1, arguments.n))) end
    callee = trace.closures[callee] or closure_of(trace, callee)
  end
  local kind = values.kind(callee)
  if kind == "function" then return Frame.new(trace, callee, arguments):run(instructions) end
  if kind == "choice" then
    return trace:distribute(
      callee,
      function(one) return call(trace, one, arguments) end,
      Frame.merge_results
    )
  end
  local handler = tables.metamethod(trace, callee, "__call") or trace:raise()
  if values.kind(handler) ~= "function" then
    trace:refuse "calls through a chain of __call tables"
  end
  return call(trace, handler, table.pack(callee, table.unpack(arguments, 1, arguments.n)))
end

return call
