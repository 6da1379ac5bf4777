-- Holds a flag to the check of an option, so that a value which the function would refuse is a usage error.
local errors = require "onset.errors"

---@param check onset.Check
---@param parse? fun(text: string): any by default, a number if the text is one
---@return fun(text: string): any, string? # for argparse's `convert`
return function(check, parse)
  return function(text)
    local ok, value, expected = errors.try(check, parse and parse(text) or tonumber(text) or text)
    if not ok then return nil, (value:gsub("^onset%.%a+: ", "")) end
    return value, expected and ("'%s' is not %s"):format(text, expected)
  end
end
