-- JSON output. The usual libraries round numbers to 14 digits.
local format = require "onset.format"
local native = require "onset.native"
local options = require "onset.options"

local json = {}

local Object = {}

--- An object whose keys keep their order. A nil value is left out.
---@param entries { [1]: string, [2]: any }[]
---@return table
function json.object(entries) return setmetatable(entries, Object) end

---@param text string
---@return string
local function quoted(text)
  return '"'
    .. text:gsub(
      '[\0-\31"\\\127]',
      function(symbol)
        return symbol:find '["\\]' and "\\" .. symbol or ("\\u%04x"):format(symbol:byte())
      end
    )
    .. '"'
end

--- One line. NaN and infinities are null, other tables' keys are sorted, and an empty table is a list.
---@param value any
---@return string
function json.encode(value)
  if type(value) == "string" then return quoted(value) end
  if type(value) == "number" then
    return math.abs(value + 0.0) < math.huge and format.digits(value) or "null"
  end
  if type(value) ~= "table" and not native.is_array(value) then
    return value == nil and "null" or tostring(value)
  end
  local parts = {}
  if
    getmetatable(value) ~= Object and (#value > 0 or native.is_array(value) or next(value) == nil)
  then
    for i = 1, #value do
      parts[i] = json.encode(value[i])
    end
    return "[" .. table.concat(parts, ", ") .. "]"
  end
  for _, key in ipairs(getmetatable(value) == Object and value or options.sorted_keys(value)) do
    local entry = type(key) == "table" and key or { key, value[key] }
    if entry[2] ~= nil then
      parts[#parts + 1] = quoted(entry[1]) .. ": " .. json.encode(entry[2])
    end
  end
  return "{" .. table.concat(parts, ", ") .. "}"
end

return json
