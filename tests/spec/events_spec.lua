local helpers = require "helpers"
local json = require "dkjson"
local onset = require "onset"

local close, fails, simulate = helpers.close, helpers.fails, onset.events.simulate

local WEEK = { 48, 7 }
local MONDAY, HOUR = 1709510400, 3600 -- 4 March 2024

--- With short chains.
local function find(counts, given)
  given = given or { period = WEEK }
  given.chains, given.draws, given.seed = given.chains or 2, given.draws or 60, given.seed or 1
  return onset.events(counts, given)
end

local function overlapping(found, planted)
  for _, event in ipairs(found.events) do
    if event.first <= planted.last and event.last >= planted.first then return event end
  end
end

local function date(seconds) return os.date("!%Y-%m-%dT%H:%M:%S", seconds) end

local function hours(count, start)
  local times = {}
  for i = 1, count do
    times[i] = date((start or MONDAY) + (i - 1) * HOUR)
  end
  return times
end

local BURST = { first = 348, last = 351, factor = 3 }
local hourly = simulate { period = { 24, 7 }, cycles = 5, rate = 60, events = { BURST }, seed = 1 }

describe("onset.events", function()
  local planted = {
    { first = 358, last = 363, factor = 4 },
    { first = 1030, last = 1040, factor = 0.05 },
    { first = 2135, last = 2140, factor = 4 },
    { first = 3090, last = 3102, factor = 0 },
  }
  for _, case in ipairs { { 4 }, { 8, 10 }, { 200, 40 }, { 15000, 100 }, { 1e12, 100 } } do
    it(("finds planted bursts and drops at a mean of %g"):format(case[1]), function()
      local made = simulate { rate = case[1], shape = case[2], events = planted, seed = 2 }
      local found = find(made.counts)
      for _, truth in ipairs(made.events) do
        local event = assert(overlapping(found, truth))
        close(truth.size, event.size, 0.15 * math.abs(truth.size), "size")
        assert(event.lower < event.size and event.size < event.upper)
        assert(event.probability > 0.95 and event.evidence > 8)
        assert.are.equal(truth.size > 0 and "burst" or "drop", event.kind)
      end
      assert(#found.events <= #planted + 5)
      for rank = 2, #found.events do
        assert(math.abs(found.events[rank].size) <= math.abs(found.events[rank - 1].size))
      end
      if case[2] then close(0, math.log(found.shape / case[2]), 0.25, "shape") end
    end)

    it(("is quiet for twelve weeks at a mean of %g"):format(case[1]), function()
      local made = simulate { rate = case[1], shape = case[2], events = {}, seed = 3 }
      assert(#find(made.counts).events <= 5)
    end)
  end

  it("takes low, overdispersed counts for noise", function()
    for seed = 1, 6 do
      local found = find(simulate({ rate = 5, shape = 5, events = {}, seed = seed }).counts)
      assert(#found.events <= 5 and found.noise == "white")
    end
  end)

  it("brings out small events that hide in the noise, unless told not to", function()
    local small = {}
    for first = 20, 3900, 35 do
      small[#small + 1] = { first = first, last = first + 7, factor = 1.6 }
    end
    local counts = simulate({ rate = 5, shape = 8, events = small, seed = 1 }).counts
    local found = find(counts)
    assert(found.noise == "clustered" and tostring(found):find "floor")
    local lifted = find(counts, { period = WEEK, prior = { shape = { lower = 1 } } })
    assert(#lifted.events < #found.events and #lifted.notes == 0)
  end)

  it("does not cut a wandering level into events", function()
    local rng, level, counts = onset.rng(1), 0, {}
    for t, rate in ipairs(simulate({ rate = 1e4, events = {} }).rate) do
      level = 0.95 * level + 0.02 * rng:normal()
      counts[t] = rng:poisson(rate * math.exp(level))
    end
    local found = find(counts)
    assert(found.noise == "drifting" and found.flagged < 0.2)
  end)

  it("gives intervals that hold the extra count", function()
    local counts, rng, added =
      simulate({ rate = 50, shape = 30, events = {}, seed = 8 }).counts, onset.rng(1), {}
    for first = 30, #counts - 10, 41 do
      added[#added + 1] = { first = first, last = first + 3, size = 0 }
      for t = first, first + 3 do
        local extra = rng:poisson(200)
        counts[t], added[#added].size = counts[t] + extra, added[#added].size + extra
      end
    end
    local found = find(counts)
    helpers.share_is(0.95, added, function(truth)
      local event = overlapping(found, truth)
      return event.lower <= truth.size and truth.size <= event.upper
    end)
  end)

  it("learns a weekly habit of one day, and flags one wild count", function()
    local counts = simulate({ rate = 3, events = {}, seed = 3 }).counts
    for t = 4, #counts, 336 do
      counts[t] = counts[t] + 25
    end
    counts[1000] = 4e9
    local found = find(counts)
    close(26, found.rate[4], 4)
    assert(#found.events <= 2 and found.events[1].first <= 1000 and found.events[1].last >= 1000)
    close(4e9, found.excess[1000], 100)
  end)

  it("finds nothing in counts that never vary", function()
    for _, model in ipairs { "overdispersed", "classic" } do
      for _, value in ipairs { 0, 7 } do
        local found = find(0 * hourly.counts + value, { period = { 24, 7 }, model = model })
        assert.are.equal(0, #found.events)
        close(value, found.rate:mean(), 0.1)
      end
    end
  end)

  it("shares effects over a tree of any depth", function()
    local found = find(hourly.counts, {
      period = { 2, 3, 4, 7 },
      share = { days = "weekend", profiles = "common" },
      prior = { concentration = { 16, 9, 4, 1 } },
      draws = 200,
    })
    assert(overlapping(found, BURST))
    close(found.profile[5], found.profile[29], 1e-9)
    close(0.6, found.effects[4][7] / found.effects[4][1], 0.03)
    local effects = found.effects
    local product = effects.base * effects[4][2] * effects[3][5] * effects[2][15] * effects[1][30]
    close(found.profile[30], product, 1e-9)
  end)

  it("gives one result for a seed, on any number of threads", function()
    for _, model in ipairs { "overdispersed", "classic" } do
      local function run()
        return find(hourly.counts, { period = { 24, 7 }, model = model, chains = 3 })
      end
      local one, three = helpers.with_threads(1, run), helpers.with_threads(3, run)
      assert.are.same(one.events, three.events)
      assert.are.same(one.rate:totable(), three.rate:totable())
    end
  end)

  it("has the common diagnostics, and plots", function()
    local found = onset.events(hourly.counts, { time = hours(#hourly.counts), seed = 1 })
    assert(found.fit:summary().base.rhat < 1.05 and #found.fit:draws "burst_share" == 4)
    assert.are.same({}, found:warnings())
    local folder <close> = helpers.folder()
    for text, given in pairs {
      ["normal rate"] = { event = 1 },
      Sat = { kind = "profile" },
      burst_share = { kind = "trace" },
    } do
      found:plot(folder.path .. "/a.svg", given)
      assert(helpers.read(folder.path .. "/a.svg"):find(text, 1, true))
    end
    fails(function() found:plot(nil, { event = 99 }) end, "no event 99")
  end)
end)

describe("the warning of a changing level", function()
  local function warning(factor_at)
    local factors = {}
    for t = 1, 12 * 168 do
      factors[t] = { first = t, last = t, factor = factor_at(t) }
    end
    local made = simulate { period = { 24, 7 }, rate = 200, shape = 50, events = factors, seed = 1 }
    local found = find(made.counts, { period = { 24, 7 } })
    local from, to = table.concat(found:warnings()):match "level moves from (%d+)%%.- to (%d+)%%"
    return from and tonumber(to) / tonumber(from)
  end

  it("measures a trend, or a lasting change", function()
    close(1.6, warning(function(t) return 2 ^ (t / 2016) end), 0.2)
    close(0.6, warning(function(t) return t > 1600 and 0.6 or 1 end), 0.05)
  end)

  it("is not raised by noise, a spike or an outage", function()
    assert.is_nil(warning(function() return 1 end))
    assert.is_nil(warning(function(t) return t == 2000 and 5000 or t // 100 == 5 and 0 or 1 end))
  end)
end)

describe("times", function()
  it("may be milliseconds since 1970, or dates in digits", function()
    local milliseconds, digits = {}, {}
    for t = 1, #hourly.counts do
      milliseconds[t] = 1000 * (MONDAY + (t - 1) * HOUR)
      digits[t] = tonumber(os.date("!%Y%m%d", MONDAY + t * 24 * HOUR))
    end
    local found = find(hourly.counts, { time = milliseconds })
    assert.are.same({ { 24, 7 }, HOUR }, { found.period, found.width })
    assert.are.equal(milliseconds[BURST.first], found.timeline:label(found.events[1].first))
    assert.are.equal(420, #find(milliseconds, { bin = "2h" }).counts)
    assert.are.equal(840, #find(hourly.counts, { time = digits, period = 7 }).bins.counts)
  end)

  it("may be a few seconds early or late", function()
    local times, rng = {}, onset.rng(1)
    for t = 1, #hourly.counts do
      times[t] = date(MONDAY + (t - 1) * HOUR + rng:integer(0, 6) - 3)
    end
    for _, bin in ipairs { false, "1h" } do
      local found = find(hourly.counts, { time = times, bin = bin or nil })
      assert.are.same(hourly.counts:totable(), found.bins.counts:totable())
    end
  end)

  it("give the bins and cycles, from mid-week and with rows absent", function()
    local all, counts, times = hours(#hourly.counts), {}, {}
    for t = 60, #all do
      if t < 200 or t > 230 then
        counts[#counts + 1], times[#times + 1] = hourly.counts[t], all[t]
      end
    end
    local found = find(counts, { time = times })
    assert.are.same({ { 24, 7 }, HOUR, #counts }, { found.period, found.width, #found.rate })
    assert.are.equal(all[BURST.first], times[found.events[1].first])
    assert.are.equal(31, found.bins.counts:count_missing())
    close(hourly.rate[205], found.bins.imputed[205 - 59], 10)
    close(0.6, found.effects[2][6] / found.effects[2][1], 0.05, "Saturday")
  end)

  it("may be seconds since 1970, days or months", function()
    local seconds, days, months = {}, {}, {}
    for t = 1, #hourly.counts do
      seconds[t], days[t] = MONDAY + t * HOUR, date(MONDAY + t * 24 * HOUR):sub(1, 10)
      months[t] = ("%d-%02d"):format(1950 + t // 12, t % 12 + 1)
    end
    assert.are.same({ 24, 7 }, find(hourly.counts, { time = seconds }).period)
    assert.are.same({ 7 }, find(hourly.counts, { time = days }).period)
    assert.are.same({ 12 }, find(hourly.counts, { time = months }).period)
  end)

  for _, has_zone in ipairs { false, true } do
    for name, shift in pairs { repeats = -1, skips = 1 } do
      it(
        ("follow a clock that %s an hour, %s zones"):format(name, has_zone and "with" or "without"),
        function()
          local counts, times = {}, {}
          for t = 1, 830 do
            local offset = t > 483 and shift or 0 -- at 03:00 on the third Sunday
            counts[t] = hourly.counts[t + offset]
            times[t] = date(MONDAY + (t - 1 + offset) * HOUR)
              .. (has_zone and ("+%02d:00"):format(2 + offset) or "")
          end
          local found = find(counts, { time = times })
          assert(#found.events <= 2 and found.events[1].first == BURST.first)
          assert.are.equal(found.rate[8], found.rate[8 + 4 * 168 - shift])
          assert.are.equal(shift < 0 and not has_zone and 1 or 0, #found.notes)
        end
      )
    end
  end

  it("of a log are counted into bins, in any order", function()
    local small =
      simulate { period = { 24, 7 }, cycles = 4, rate = 6, events = { BURST }, seed = 1 }
    local log = {}
    for t = #small.counts, 1, -1 do
      for k = 1, small.counts[t] do
        log[#log + 1] =
          date(MONDAY + (t - 1) * HOUR + math.floor(HOUR * (k - 0.5) / small.counts[t]))
      end
    end
    local found = find(log, { bin = "1h" })
    assert.are.equal(#log, found.counts:sum())
    assert.are.equal(date(MONDAY + 347 * HOUR), found.timeline:text(found.events[1].first))
  end)

  it("of a log leave out partial bins, and the hour that a clock skips", function()
    local log, skipped = {}, MONDAY + (6 * 24 + 2) * HOUR
    for time = MONDAY + 3000, MONDAY + 15 * 24 * HOUR - 1, 120 do
      log[#log + 1] = (time < skipped or time >= skipped + HOUR) and date(time) or nil
    end
    local found = find(log, { bin = "1h" })
    assert.are.same({ 0, 2 }, { #found.events, found.counts:count_missing() })
  end)

  it("let counts be added up in wider bins", function()
    local found =
      find(hourly.counts:slice(2), { time = hours(839, MONDAY + HOUR), bin = "2 hours" })
    assert.are.same({ 12, 7 }, found.period)
    assert(onset.is_missing(found.counts[1]))
    assert.are.equal(hourly.counts[3] + hourly.counts[4], found.counts[2])
  end)
end)

describe("bad input", function()
  local function with(row, count, time)
    local counts, times = hourly.counts:slice(), hours(#hourly.counts)
    counts[row], times[row] = count or counts[row], time or times[row]
    return function() onset.events(counts, { time = times }) end
  end

  it("names the row", function()
    fails(with(9, -1), "row 9", "negative")
    fails(with(9, 2.5), "row 9", "whole number")
    fails(with(9, 1e16), "row 9", "up to")
    fails(with(9, math.huge), "9", "infinite")
    fails(with(9, nil, "2024-03-04T08:20"), "row 9", "irregular", "1 h apart")
    fails(with(9, nil, "2024-03-04T07:00"), "row 9", "repeated")
    fails(with(3, nil, "2024-03-04T01:00"), "row 3", "repeated") -- no clock changes on a Monday
    fails(with(9, nil, "2024-03-04T05:00"), "row 9", "out of order")
    fails(with(9, nil, "soon"), "row 9", "not a date")
    fails(with(840, nil, "9024-03-04T05:00"), "row 840", "over 20000000 bins")
  end)

  it("names the cause", function()
    local counts = hourly.counts
    local function given(settings)
      settings.period = settings.period or { 24, 7 }
      return function() onset.events(counts, settings) end
    end
    fails(
      function() onset.events(counts:slice(1, 300), { time = hours(300) }) end,
      helpers.HERE,
      "fewer than two cycles",
      "'period' to 24"
    )
    fails(function() onset.events(counts) end, "set 'period'")
    fails(function() onset.events({}, { period = 2 }) end, "fewer than two")
    fails(function() onset.events(counts * onset.missing, { period = 2 }) end, "fewer than two")
    fails(function() onset.events(hours(9), { bin = "0.0001s" }) end, "so short")
    fails(given { peroid = 3 }, "did you mean 'period'")
    fails(given { bin = "1h" }, "'bin' needs 'time'")
    fails(given { bin = "soon" }, "30m")
    fails(given { period = 24, share = { days = "weekend" } }, "7 days")
    fails(given { prior = { event = { shape = 2 } } }, 'model = "classic"')
    fails(given { prior = { transitions = { { 1, 1 }, { 1, 1 } } } }, "3 by 3")
    fails(given { prior = { concentration = { 1, 2, 3 } } }, "each of 2 cycles")
    fails(given { prior = { shape = { lower = 9, upper = 2 } } }, "'lower' above")
    fails(function() simulate { events = { { first = 1, last = 1e6, factor = 2 } } } end, "event 1")
    fails(function() simulate { transitions = { { 1, 1 }, { 0, 1 } } } end, "sum to 1")
  end)
end)

describe("the simulator", function()
  it("has the moments that it was asked for", function()
    local made = simulate {
      rate = { 20 },
      cycles = 20000,
      shape = 4,
      event = { shape = 2, rate = 0.1 },
      transitions = { { 0.75, 0.25 }, { 0.75, 0.25 } },
      seed = 1,
    }
    helpers.share_is(0.25, made.state, function(state) return state == 1 end)
    helpers.mean_is(20, made.counts - 20 * made.state, function(x) return x end)
    helpers.mean_is(120 + 220 / 4, made.counts - 20 - 20 * made.state, function(x) return x * x end)
  end)
end)

describe("onset events", function()
  local function run(lines, flags)
    local folder <close> = helpers.folder()
    local path = helpers.write(folder.path .. "/a.csv", table.concat(lines, "\n") .. "\n")
    return helpers.shell(("ONSET events %s --draws 40 %s"):format(path, flags or ""))
  end
  local rows = { "time,people" }
  for t, time in ipairs(hours(#hourly.counts)) do
    rows[t + 1] = ("%s,%d"):format(time, hourly.counts[t])
  end

  it("prints a table, or JSON", function()
    local output, status = run(rows)
    assert(
      status == 0 and output:find "1  burst  2024%-03%-18T11:00:00  2024%-03%-18T14:00:00",
      output
    )
    local first = json.decode((run(rows, "--json"))).events[1]
    assert.are.same({ row = 348, time = "2024-03-18T11:00:00" }, first.first)
    close(hourly.events[1].size, first.size, 60)
  end)

  it("adds up readings that skip the nights, and leaves out a day that lacks one", function()
    local open = { rows[1] }
    for t = 1, #hourly.counts do
      open[#open + 1] = (t - 1) % 24 // 8 == 1 and t ~= 12 and rows[t + 1] or nil
    end
    local found = json.decode((run(open, "--bin 1d --json")))
    assert.are.same({ "people", 1 }, { found.column, #found.events })
    assert.are.equal("burst", found.events[1].kind)
  end)

  it("plots an event of one bin, and names the days of a daily profile", function()
    local figure, days = require "onset.plot.figure", {}
    for t = 1, 70 do
      days[t] = t == 30 and 500 or 100
    end
    local found, draw, panels = find(days, { period = 7, first_day = "sunday" }), figure.draw, {}
    finally(function() figure.draw = draw end)
    rawset(figure, "draw", function(drawn) panels[#panels + 1] = drawn[1] end)
    found:plot()
    found:plot(nil, { kind = "profile" })
    assert.are.same({ "points", 500 }, { panels[1].layers[3].kind, panels[1].layers[3].y[30] })
    assert.are.equal("Sun", panels[2].x_names[1])
  end)

  it("passes on its flags", function()
    local flags = "--json --model classic --no-drops --period 2x12x7 --days weekend --prior "
      .. "event.shape=5,event.rate=0.03,concentration=1:2:5,transitions=9e9:1e9/1e9:1e9"
    local found = json.decode((run(rows, flags)))
    assert.are.same({ 2, 12, 7 }, found.period)
    close(0.1, found.transitions[1][2], 1e-3)
    assert.are.equal(9, #json.decode((run(rows, "--json --compare --chains 1"))).sharing)
    assert.are.same({ 8, 7 }, json.decode((run(rows, "--json --bin 3h"))).period)
    assert.are.equal(2, select(2, run(rows, "--bin often")))
    assert.are.equal(2, select(2, run(rows, "--prior bas=1")))
  end)

  it("counts the rows of a log, and asks for a width", function()
    local log, rng, time = { "time,status" }, onset.rng(1), MONDAY
    while time < MONDAY + 21 * 24 * HOUR do
      local is_burst = (time - MONDAY) // (2 * HOUR) == 100
      time = time + rng:integer(1, is_burst and 200 or 1800)
      log[#log + 1] = date(time) .. ",200"
    end
    local found = json.decode((run(log, "--bin 1h --json")))
    assert.are.same({ "rows", "2024-03-12T08:00:00" }, { found.column, found.events[1].first.time })
    local output, status = run(log)
    assert(status == 1 and output:find "'bin'", output)
  end)

  it("is shown by experiments/building.lua", function()
    local folder <close> = helpers.folder()
    local output, status = helpers.shell("ONSET experiments/building.lua " .. folder.path)
    local model, threshold = output:match "top +onset +threshold\n *%d+ +(%d+) +(%d+)"
    assert(status == 0 and tonumber(model) > tonumber(threshold), output)
  end)
end)
