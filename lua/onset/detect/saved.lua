-- A detector's state in a file. docs/detection.md describes the format.
local checksum = require "onset.checksum"
local errors = require "onset.errors"
local explain = require "onset.model.explain"
local files = require "onset.files"
local native = require "onset.native"
local options = require "onset.options"
local rules = require "onset.detect.rules"

local saved = {}

local TITLE, NO_SUCH_FILE = "onset detector", 2
local KNOWN_MODELS, PARTICLES, CHAINS = 1, 2, 3 -- the formats

-- Numbers are stored as their bits, which neither rounding nor the locale can touch.

---@param numbers number[]|onset.Array
---@return string
local function encode(numbers)
  local words = {}
  for i, number in ipairs(numbers) do
    words[i] = ("%016x"):format(string.unpack("i8", string.pack("d", number)))
  end
  return table.concat(words, " ")
end

---@param text string
---@return number[]
local function decode(text)
  local numbers = {}
  for word in text:gmatch "%x+" do
    numbers[#numbers + 1] = string.unpack("d", string.pack("i8", tonumber(word, 16)))
  end
  return numbers
end

---@param kernel onset.Kernel?
---@param points number[][]|number[]
---@return number[]
local function values_at(kernel, points)
  local found = {}
  if not kernel then return found end
  for i, point in ipairs(points) do
    found[i] = kernel.native:at(point) or (0 / 0)
  end
  return found
end

--- Each side's prior and fit, at points that are made from the observations and so belong to no cloud.
---@param rule onset.ParticleRule
---@param observations onset.Point[]
---@return number[]
local function fingerprint(rule, observations)
  local found = {}
  for _, name in ipairs { "before", "after" } do
    local family = rule.families[name]
    for k, x in ipairs(observations) do
      local point = {}
      for j, is_whole in ipairs(family.parts.is_whole) do
        local turn = (k + j) % 5
        point[j] = is_whole == 1 and turn or 0.7 * turn - 1.3
      end
      local values =
        family:fingerprint(point, type(x) == "number" and { x } or x --[[@as number[] ]])
      table.move(values, 1, #values, #found + 1, found)
    end
  end
  return found
end

--- What makes two detectors the same. Functions are compared by their values at given points.
---@param inner onset.DetectorInner
---@param points number[] observations, end to end
---@return table<string, number[]>
local function identity(inner, points)
  local rule, scale, observations = inner.rule, inner.scale, {}
  local size, chosen, particles = math.max(inner.width, 1), inner.options, inner.particles
  if particles then scale = chosen.scale end
  for first = 1, #points - size + 1, size do
    table.insert(
      observations,
      inner.width == 0 and points[first] or table.move(points, first, first + size - 1, 1, {})
    )
  end
  return {
    dim = { inner.width },
    change = { rule.lower or 0, rule.p or 0, rule.upper or 0 },
    step = { rule.start or 0, table.unpack(values_at(rule.kernel, rules.PROBES)) },
    scale = type(scale) == "table" and { scale.before, scale.after } or { scale or 0, scale or 0 },
    threshold = { inner.threshold },
    models = particles and fingerprint(particles, observations)
      or values_at(inner.increment, observations),
    particles = particles and {
      chosen.particles,
      chosen.ess,
      chosen.seed >> 48,
      chosen.seed >> 32 & 0xffff,
      chosen.seed >> 16 & 0xffff,
      chosen.seed & 0xffff,
    } or {},
  }
end

local COMPARED = { "dim", "change", "step", "scale", "particles", "models", "threshold" }

---@param inner onset.DetectorInner
---@return string
local function rule_name(inner)
  local rule = inner.options.rule
  return type(rule) == "string" and rule or "custom"
end

---@param inner onset.DetectorInner
---@return number[] # observations, end to end, at which to compare the models
local function probe_points(inner)
  local particles, points = inner.particles, {}
  if inner.chains then return points end
  local space = (particles and particles.families.before.side.model or inner.options.before).space
  for _, probe in ipairs(space:probes()) do
    table.move(space:to_list(probe), 1, space.size, #points + 1, points)
  end
  -- Models in other units may differ only further out or further in. A callback may loop up to x.
  for _, factor in
    ipairs(explain.kernels(inner:kernels()).compiled and { 1e-9, 1e3, 1e6, 1e12 } or { 1e-9, 1e3 })
  do
    for i = 1, space.kind == "real" and space.size or 0 do
      points[#points + 1] = points[i] * factor
    end
  end
  return points
end

---@param inner onset.DetectorInner
---@param path string
function saved.write(inner, path)
  local particles, chains, points = inner.particles, inner.chains, probe_points(inner)
  local lines = {
    ("%s %d"):format(TITLE, chains and CHAINS or particles and PARTICLES or KNOWN_MODELS),
    "rule " .. rule_name(inner),
    "points " .. encode(points),
  }
  local facts = identity(inner, points)
  for _, name in ipairs(COMPARED) do
    if #facts[name] > 0 then lines[#lines + 1] = name .. " " .. encode(facts[name]) end
  end
  if particles then lines[#lines + 1] = "filter " .. encode(inner.core:export()) end
  if chains then
    lines[#lines + 1] = ("chains %s\npast %s"):format(
      chains:fingerprint(),
      table.concat(chains:past(), " ")
    )
  end
  local time, change, alarm, linear, value, evidence = inner.core:state()
  lines[#lines + 1] = ("state %d %d %d %d %s\n"):format(
    time,
    change,
    alarm and 1 or 0,
    linear and 1 or 0,
    encode { value, evidence }
  )
  files.write(path, checksum.seal(table.concat(lines, "\n")))
end

--- Close enough for a build or a processor whose last digits differ.
---@param a number[]
---@param b number[]
---@return boolean
local function alike(a, b)
  local same = #a == #b
  for i = 1, same and #a or 0 do
    local x, y = a[i], b[i]
    same = same
      and (
        x == y
        or (x ~= x and y ~= y)
        or math.abs(x - y) <= 1e-10 + 1e-7 * math.min(math.abs(x), math.abs(y))
      )
  end
  return same
end

---@param text string
---@param path string
---@return table<string, string>
local function parse(text, path)
  local version = text:match("^" .. TITLE .. " (%d+)\n")
  if not version then errors.raise("restore: %s is not a saved detector", path) end
  if tonumber(version) < KNOWN_MODELS or tonumber(version) > CHAINS then
    errors.raise(
      "restore: %s is in format %s, and this version of onset reads formats 1 to 3",
      path,
      version
    )
  end
  local body = checksum.unseal(text) or errors.raise("restore: %s is damaged or incomplete", path)
  local fields = setmetatable({}, { __index = function() return "" end })
  for name, rest in body:gmatch "(%a+) ([^\n]*)\n" do
    fields[name] = rest
  end
  return fields
end

---@param inner onset.DetectorInner
---@param path string
---@return true?, string?
function saved.read(inner, path)
  local text, message, code = files.read(path)
  if code == NO_SUCH_FILE then return nil, message end
  if not text then return errors.raise("restore: %s", message) end
  local fields = parse((text:gsub("\r\n", "\n")), path)

  local function differs(what)
    errors.raise("restore: %s was saved by a detector with different options (%s)", path, what)
  end
  if fields.rule ~= rule_name(inner) then differs "rule" end
  if fields.chains ~= (inner.chains and inner.chains:fingerprint() or "") then differs "chains" end
  local facts = identity(inner, decode(fields.points))
  for _, name in ipairs(COMPARED) do
    if not alike(decode(fields[name]), facts[name]) then
      differs(name == "models" and "models or score" or name)
    end
  end

  local time, change, alarm, linear, rest =
    fields.state:match "^(%d+) (%d+) ([01]) ([01]) (%x+ %x+)$"
  local count = options.integer(0, 2 ^ 62)
  time, change = count(tonumber(time or "")), count(tonumber(change or ""))
  if not (time and change) then errors.raise("restore: %s is damaged or incomplete", path) end
  if inner.particles and not inner.core:import((native.array(decode(fields.filter)))) then
    errors.raise("restore: %s is damaged or incomplete", path)
  end
  if inner.chains then
    local past, is_code = {}, options.integer(0, #inner.chains.alphabet.states)
    for word in fields.past:gmatch "%S+" do
      past[#past + 1] = is_code(tonumber(word))
        or errors.raise("restore: %s is damaged or incomplete", path)
    end
    inner.chains:set_past(past)
  end
  inner.core:set_state(time, change, alarm == "1", linear == "1", table.unpack(decode(rest)))
  return true
end

return saved
