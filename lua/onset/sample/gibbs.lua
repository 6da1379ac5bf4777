-- Plans the updates of the whole coordinates. See src/mcmc/gibbs.h.
local native = require "onset.native"

local op = native.op
local gibbs = {}

local FEW_CHOICES, AFFORDABLE_WORK, MOST_SWITCHES, SPARE_CHOICES, CHOICES_A_ROW =
  12, 1e6, 30, 1e4, 10
local STRIDES = { 1, 2, 3, 4, 5, 8, 16 }

---@class onset.Member
---@field coordinate integer from 1
---@field range number[]
---@field is_fixed boolean whether the range is the same for all parameters

---@param members onset.Member[]
---@param choices number
---@return table
local function step_of(members, choices)
  local rows = {}
  for k, member in ipairs(members) do
    rows[k] = { member.coordinate - 1, member.range[1], member.range[2] }
  end
  return { members = native.array(rows), choices = math.floor(choices) }
end

--- The coordinates in groups that have one range.
---@param layout onset.Layout
---@param moving_bounds table<string, true>
---@return onset.Member[][]
local function group_members(layout, moving_bounds)
  local groups, by_range = {}, {}
  for _, parameter in ipairs(layout.parameters) do
    for i, range in ipairs(parameter.ranges) do
      local is_fixed = not moving_bounds[parameter.name]
      local key = is_fixed and ("%a %a"):format(range[1], range[2]) or parameter
      by_range[key] = by_range[key] or {}
      if #by_range[key] == 0 then table.insert(groups, by_range[key]) end
      table.insert(
        by_range[key],
        { coordinate = parameter.first + i - 1, range = range, is_fixed = is_fixed }
      )
    end
  end
  return groups
end

---@param member onset.Member
---@return number
local function choices_of(member)
  return member.is_fixed and member.range[2] - member.range[1] + 1 or math.huge
end

--- A callback's ranges may depend on the parameters, so only Metropolis steps are safe.
---@param layout onset.Layout
---@return table[]
function gibbs.for_callback(layout)
  local steps = {}
  for _, group in ipairs(group_members(layout, {})) do
    for _, member in ipairs(group) do
      steps[#steps + 1] = step_of({ member }, 0)
    end
  end
  return steps
end

---@param assembly onset.Assembly
---@param members onset.Member[]
---@return onset.Array of_terms, onset.Array of_exports
local function readers_of(assembly, members)
  local leaves = {}
  for k, member in ipairs(members) do
    leaves[k] = assembly.leaves[member.coordinate]
  end
  return assert(assembly.graph:readers(assembly.terms, leaves)),
    assert(assembly.graph:readers(assembly.exports, leaves))
end

--- Which member each term reads, or nil if any reads two.
---@param assembly onset.Assembly
---@param members onset.Member[]
---@return onset.Array?
local function readers_by_term(assembly, members)
  local of_terms, of_exports = readers_of(assembly, members)
  local readers, by_export = of_terms:totable(), of_exports:totable()
  local function merged(reader, export)
    local other = by_export[export + 1]
    return (reader == 0 or reader == other) and other or other == 0 and reader or -1
  end
  for _, plate in ipairs(assembly.plates) do
    local common = 0
    for _, export in ipairs(plate.shared) do
      common = merged(common, export)
    end
    for row = 1, plate.rows do
      local reader = common
      for at = row, #plate.lists, plate.rows do
        reader = merged(reader, plate.lists[at])
      end
      readers[#readers + 1] = reader
    end
  end
  local found = native.array(readers)
  return found:min() >= 0 and found or nil
end

--- Steps that each move every so many of the members at once, as a chain of states needs.
---@param assembly onset.Assembly
---@param members onset.Member[]
---@param stride integer
---@param choices number
---@return table[]?
local function in_classes(assembly, members, stride, choices)
  local steps = {}
  for first = 1, stride do
    local class = {}
    for k = first, #members, stride do
      class[#class + 1] = members[k]
    end
    steps[first] = step_of(class, choices)
    steps[first].readers = readers_by_term(assembly, class)
    if not steps[first].readers then return nil end
  end
  return steps
end

--- The one comparison through which a plate reads some exports: nil if it does not read them, and false
--- if it does so in any other way.
---@param plate onset.Plate
---@param readers onset.Array by export
---@return onset.Comparison|false|nil, integer? export
local function sole_comparison(plate, readers)
  for _, export in ipairs(plate.lists) do
    if readers[export + 1] ~= 0 then return false end
  end
  local found, threshold
  for export, uses in pairs(plate.uses) do
    if readers[export + 1] ~= 0 then
      if found or #uses ~= 1 or not uses[1] then return false end
      found, threshold = uses[1], export
    end
  end
  return found, threshold
end

---@param plate onset.Plate
---@param comparison onset.Comparison
---@return table? # nil if a key is missing
local function cut_of(plate, comparison)
  local keys, sides = plate.features:column(comparison.feature), {}
  for k, is_below in ipairs { true, false } do
    local truth = is_below ~= comparison.is_reversed and 1 or 0
    sides[k] = assert(plate.graph:substitute({ plate.root }, { comparison.node }, { truth }))[1]
  end
  local order = keys:order()
  if #order < #keys then return nil end
  return {
    sides = plate:lower(sides),
    keys = keys[order],
    rows = order - 1,
    is_inclusive = comparison.is_inclusive,
  }
end

---@param assembly onset.Assembly
---@param member onset.Member
---@return table? # nil unless the coordinate is a switch
local function switch_step(assembly, member)
  local graph, step, roots = assembly.graph, step_of({ member }, choices_of(member)), { 0 }
  local of_terms, of_exports = readers_of(assembly, { member })
  step.cuts = {}
  for k, plate in ipairs(assembly.plates) do
    local comparison, export = sole_comparison(plate, of_exports)
    local cut = comparison and cut_of(plate, comparison)
    if comparison ~= nil and not cut then return nil end
    if cut then
      cut.plate, step.cuts[#step.cuts + 1], roots[#roots + 1] = k, cut, assembly.exports[export + 1]
    end
  end
  for k, term in ipairs(assembly.terms) do
    if of_terms[k] ~= 0 then roots[1] = assert(graph:apply(op.ADD, roots[1], term)) end
  end
  roots = assert(
    graph:substitute(
      roots,
      { assembly.leaves[member.coordinate] },
      { graph:leaf("input", 0, true) }
    )
  )
  step.candidates =
    graph:lower(roots, { input = 0, output = #roots, parameters = #assembly.leaves })
  return step
end

---@param assembly onset.Assembly
---@param members onset.Member[]
---@return table[]
local function steps_for_group(assembly, members)
  local choices, steps = choices_of(members[1]), {}
  local is_affordable = choices <= FEW_CHOICES
    or choices * assembly.target:cost() <= AFFORDABLE_WORK
  local most_choices = SPARE_CHOICES
  for _, plate in ipairs(assembly.plates) do
    most_choices = most_choices + CHOICES_A_ROW * plate.rows
  end
  local may_switch = #members <= MOST_SWITCHES and choices > FEW_CHOICES and choices <= most_choices
  for _, stride in ipairs(STRIDES) do
    local classes = not may_switch
      and 2 * stride <= #members
      and in_classes(assembly, members, stride, is_affordable and choices or 0)
    if classes then return classes end
  end
  for k, member in ipairs(members) do
    steps[k] = may_switch and switch_step(assembly, member)
      or step_of({ member }, is_affordable and choices or 0)
  end
  return steps
end

---@param assembly onset.Assembly
---@param layout onset.Layout
---@param moving_bounds table<string, true>
---@return table[]
function gibbs.for_assembly(assembly, layout, moving_bounds)
  local steps = {}
  for _, members in ipairs(group_members(layout, moving_bounds)) do
    local more = steps_for_group(assembly, members)
    table.move(more, 1, #more, #steps + 1, steps)
  end
  return steps
end

return gibbs
