-- The last line of a saved file, which shows whether the rest is whole and unaltered.
local checksum = {}

---@param text string
---@return string # its 64-bit FNV-1a hash
function checksum.of(text)
  local hash = 0xcbf29ce484222325
  for i = 1, #text do
    hash = (hash ~ text:byte(i)) * 0x100000001b3
  end
  return ("%016x"):format(hash)
end

---@param body string whole lines
---@return string
function checksum.seal(body) return ("%schecksum %s\n"):format(body, checksum.of(body)) end

---@param text string
---@return string? body nil if the text is damaged
function checksum.unseal(text)
  local body, stated = text:match "^(.*\n)checksum (%x+)\n$"
  return body and checksum.of(body) == stated and body or nil
end

return checksum
