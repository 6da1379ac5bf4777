-- Whole files.
local errors = require "onset.errors"
local native = require "onset.native"

local files = {}

--- The contents, or nil, a message and an errno value.
---@param path string
---@return string?, string?, integer?
function files.read(path)
  local file <close>, message, code = io.open(path, "rb")
  if not file then return nil, message, code end
  local bytes, problem, reading_code = file:read "a"
  return bytes, problem and path .. ": " .. problem, reading_code
end

--- Replaces a file only once the new contents are safely written.
---@param path string
---@param bytes string
function files.write(path, bytes)
  io.stdout:flush() -- the path may be /dev/stdout
  local written, message = native.replace_file(path, bytes)
  if not written then errors.raise("cannot write %s", message) end
end

return files
