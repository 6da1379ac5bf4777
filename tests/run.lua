-- Runs busted inside the onset program, so that the specs test the very binary that was built.
assert(_VERSION == "Lua 5.4")
package.path = package.path .. ";tests/?.lua"
table.insert(arg, 1, "--no-auto-insulate")
require "busted.runner" { standalone = false }
