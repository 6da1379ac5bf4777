-- Whole commands, from the shell's point of view.
local timing = require "bench.timing"

local folder <close> = timing.folder()

local function command(arguments)
  return function() assert(os.execute(("exec '%s' %s > /dev/null"):format(arg[-1], arguments))) end
end

timing.row(
  "start-up: onset -e 'return onset.version'",
  timing.best(command "-e 'return onset.version'"),
  "target 10 ms"
)
timing.row(
  "start-up, and a first detector",
  timing.best(
    command "-e 'local n = onset.dist.normal; onset.detector { before = n(0, 1), after = n(1, 1) }'"
  )
)
for _, name in ipairs { "quartic", "rbm", "nile" } do
  local script = ("experiments/%s.lua"):format(name)
  timing.row(
    script .. ", with plots",
    timing.best(command(script .. " " .. folder.path)),
    "target 1 s"
  )
end
