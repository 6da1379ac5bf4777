local seconds = require("onset.native").seconds

local timing = {}

--- The least wall time of each action, taking turns for about a second each, so that a busy
--- moment does not fall on one alone.
function timing.best(...)
  local best, deadline = {}, seconds() + select("#", ...)
  repeat
    for i, action in ipairs { ... } do
      collectgarbage()
      local started = seconds()
      action()
      best[i] = math.min(best[i] or math.huge, seconds() - started)
    end
  until seconds() > deadline
  return table.unpack(best)
end

--- The least CPU time of some repeats.
function timing.cpu(action, repeats)
  local best = math.huge
  for _ = 1, repeats or 5 do
    collectgarbage()
    local started = os.clock()
    action()
    best = math.min(best, os.clock() - started)
  end
  return best
end

function timing.show(time)
  for _, unit in ipairs { { 1, "s" }, { 1e-3, "ms" }, { 1e-6, "us" }, { 1e-9, "ns" } } do
    if time >= unit[1] or unit[1] == 1e-9 then
      return ("%.3g %s"):format(time / unit[1], unit[2])
    end
  end
end

--- Prints a row. Without a baseline, `against` is the target.
function timing.row(task, time, against, baseline)
  local ratio = baseline and ("%.2fx"):format(baseline / time) or ""
  local other = baseline and ("%s: %s"):format(against, timing.show(baseline)) or against or ""
  print(("| %-52s | %9s | %-28s | %7s |"):format(task, timing.show(time), other, ratio))
end

function timing.folder()
  local path = io.popen("mktemp -d"):read "l"
  return setmetatable({ path = path }, { __close = function() os.execute("rm -r " .. path) end })
end

return timing
