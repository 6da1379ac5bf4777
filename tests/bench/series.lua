-- d:statistics and d:update against the loop that one would write by hand in Lua.
local examples = require "examples"
local onset = require "onset"
local timing = require "bench.timing"

local quartic, SCALE, P = examples.quartic, 0.121, 0.001
local exp, log = math.exp, math.log
local detector = onset.detector {
  before = quartic.before,
  after = quartic.after,
  scale = SCALE,
  change = onset.change.geometric { p = P },
}

-- The derivatives are worked out by hand, and nothing is a call but exp and log.
local function by_hand(rows)
  local statistics, odds = {}, 0
  for t = 1, #rows do
    local row = rows[t]
    local x, y = row[1], row[2]
    local gx, gy = -2 * x * y * y - 2 * x, -2 * x * x * y - 2 * y
    local hx, hy = gx + y, gy + x
    odds = (odds + P) / (1 - P) * exp(SCALE * (gx * gx + gy * gy - hx * hx - hy * hy) / 2)
    statistics[t] = log(odds)
  end
  return statistics
end

local function by_update(rows)
  detector:reset()
  for t = 1, #rows do
    detector:update(rows[t])
  end
end

for _, count in ipairs { 1000, 1000000 } do
  local array = quartic.before:draw(count, { seed = 1 })
  local rows = array:totable()
  assert(math.abs(by_hand(rows)[count] - detector:statistics(array)[count]) < 1e-9)
  local function statistics(series, threads)
    return function()
      onset.threads(threads)
      detector:statistics(series)
    end
  end
  local loop, two, one, from_list, updates = timing.best(
    function() by_hand(rows) end,
    statistics(array, 2),
    statistics(array, 1),
    statistics(rows, 2),
    function() by_update(rows) end
  )
  timing.row(("d:statistics, %d rows, array, 2 threads"):format(count), two, "Lua loop", loop)
  timing.row(("d:statistics, %d rows, array, 1 thread"):format(count), one, "Lua loop", loop)
  timing.row(
    ("d:statistics, %d rows, Lua list, 2 threads"):format(count),
    from_list,
    "Lua loop",
    loop
  )
  timing.row(
    ("d:update, each of %d rows"):format(count),
    updates / count,
    "Lua loop's body",
    loop / count
  )
end
