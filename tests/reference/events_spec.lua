-- Known events in real counts, from $ONSET_REFERENCE/events.
local helpers = require "helpers"
local onset = require "onset"

local function read(name)
  return onset.read_csv(("%s/events/%s.csv"):format(os.getenv "ONSET_REFERENCE", name))
end

--- How many known events overlap one of the `top` largest detections. ISO dates sort as text.
local function found_among(top, result, times, known)
  local count = 0
  for k, start in ipairs(known.start) do
    local is_found = false
    for rank = 1, math.min(top, #result.events) do
      local event = result.events[rank]
      is_found = is_found or times[event.first] <= known["end"][k] and times[event.last] >= start
    end
    count = count + (is_found and 1 or 0)
  end
  return count
end

for _, case in ipairs {
  { "calit2", "in", tops = { 104, 70, 48 }, least = { 27, 27, 26 }, flagged = 0.13 },
  { "dodgers", "count", tops = { 203, 186, 134, 98 }, least = { 76, 76, 75, 72 }, flagged = 0.08 },
  { "nyc_taxi", "count", tops = { 5, 10, 20 }, least = { 3, 4, 5 }, flagged = 0.18 },
} do
  it("finds the known events of " .. case[1] .. " with no options", function()
    local data, known = read(case[1]), read(case[1] .. "_events")
    for seed = 1, 3 do
      local result = onset.events(data[case[2]], { time = data.timestamp, seed = seed })
      for k, top in ipairs(case.tops) do
        local count = found_among(top, result, data.timestamp, known)
        assert(count >= case.least[k], ("%d in the top %d, seed %d"):format(count, top, seed))
      end
      local above = 0
      for bin, burst in ipairs(result.burst) do
        above = above + (math.max(burst, result.drop[bin]) > 0.5 and 1 or 0)
      end
      assert(above / #result.burst <= case.flagged, above / #result.burst)
      assert.are.same({}, result:warnings())
    end
  end)
end

describe("the classic model on CalIt2", function()
  local data = read "calit2"
  local given = { time = data.timestamp, model = "classic", drops = false, seed = 1 }

  it("finds as many events as the authors' code", function()
    local result, known = onset.events(data["in"], given), read "calit2_events"
    for top, least in pairs { [104] = 27, [70] = 27, [48] = 26 } do
      assert(found_among(top, result, data.timestamp, known) >= least)
    end
  end)

  it("has the marginal likelihoods of the authors' code, in bits a bin", function()
    local bits = {}
    for _, row in ipairs(onset.events.compare(data["in"], given)) do
      bits[row.days .. " " .. row.profiles] = row.log_marginal / math.log(2) / #data["in"]
    end
    for name, wanted in pairs {
      ["separate separate"] = -2.316,
      ["separate weekend"] = -2.295,
      ["separate common"] = -2.330,
      ["weekend separate"] = -2.320,
      ["weekend weekend"] = -2.299,
    } do
      helpers.close(wanted, bits[name], 0.002, name)
    end
  end)
end)
