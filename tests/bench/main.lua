-- ./dev bench [PART...]
package.path = package.path .. ";tests/?.lua"
local native = require "onset.native"
local onset = require "onset"

local PARTS = {
  "studies",
  "series",
  "particles",
  "sampling",
  "events",
  "mixture",
  "vlmc",
  "setup",
  "commands",
}

local threads = onset.threads()
print(("%s, %d cores; the best of repeated runs\n"):format(native.instruction_set(), threads))
print(("| %-52s | %9s | %-28s | %7s |"):format("Task", "onset", "Against", "Ratio"))
print "| --- | --: | --- | --: |"
for _, name in ipairs(#arg > 0 and arg or PARTS) do
  onset.threads(threads)
  require("bench." .. name)
end
