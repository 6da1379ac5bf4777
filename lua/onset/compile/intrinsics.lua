-- Functions that the compiler knows by identity, instead of following their code.
local values = require "onset.compile.values"

local intrinsics = {}

--- Takes the trace and the call's arguments, and returns the call's results.
---@alias onset.compile.Intrinsic fun(trace: onset.compile.Trace, ...: any): ...

---@type table<function, onset.compile.Intrinsic>
intrinsics.handlers = setmetatable({}, { __mode = "k" })

--- Has the compiler follow `twin` wherever `original` is called. The two give the same results, but
--- the original may use caches and kernels.
---@param original function
---@param twin function
function intrinsics.twin(original, twin)
  intrinsics.handlers[original] = function(trace, ...)
    local results = trace:call(twin, table.pack(...))
    return table.unpack(results, 1, results.n)
  end
end

--- Has the compiler call a function of one outside object, and take the result for a constant.
---@param original fun(subject: any): number
function intrinsics.constant(original)
  intrinsics.handlers[original] = function(trace, subject)
    if trace.owners[subject] or values.is_symbolic(subject) then
      trace:refuse "integrates a model that it makes itself"
    end
    trace:concretely(original, subject)
    return trace:observe(original, subject)
  end
end

--- Has the compiler leave out a function's checks, where its arguments have passed them already.
---@param original function
---@param twin function to follow instead
function intrinsics.trusted(original, twin)
  intrinsics.handlers[original] = function(trace, ...)
    local fault = trace.fault
    local results = trace:call(twin, table.pack(...))
    trace.fault = fault
    return table.unpack(results, 1, results.n)
  end
end

--- Has the compiler really call an __index function that loads a missing field.
---@param load_field fun(subject: table, key: any): any
function intrinsics.loader(load_field)
  intrinsics.handlers[load_field] = function(trace, subject, key)
    load_field(subject, key)
    local seen = trace.has_read[rawget]
    if seen then seen[subject][key].value = rawget(subject, key) end
    return rawget(subject, key)
  end
end

return intrinsics
