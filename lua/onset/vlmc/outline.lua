-- A context tree as text. Each level is one symbol further into the past.
local Alphabet = require "onset.vlmc.alphabet"
local errors = require "onset.errors"
local format = require "onset.format"
local nodes = require "onset.vlmc.nodes"

local FEW_STATES, MOST_BYTES = 8, 2e8

--- Every probability if the states are few, and else those of the likeliest.
---@param model onset.Chain
---@param index integer
---@return string
local function law_of(model, index)
  local states, parts = model.states, {}
  if #states <= FEW_STATES then
    for code, probability in ipairs(nodes.law(model, index)) do
      parts[code] = format.value(probability)
    end
    return table.concat(parts, ", ")
  end
  local codes, counts = model.native:successors(index)
  local total, order = select(5, model.native:node(index)) + model.smoothing * #states, {}
  for j = 1, #codes do
    order[j] = j
  end
  table.sort(
    order,
    function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end
  )
  for rank = 1, math.min(#order, FEW_STATES) do
    local j = order[rank]
    parts[rank] = ("%s: %s"):format(
      Alphabet.show(states[codes[j]]),
      format.value((counts[j] + model.smoothing) / total)
    )
  end
  return table.concat(parts, ", ") .. (#order > FEW_STATES and ", ..." or "")
end

---@param model onset.Chain
---@param most_lines number
---@return string
return function(model, most_lines)
  local lines, margins, bytes = {}, { [0] = "" }, 0
  for index, depth, is_last in nodes.depth_first(model.native) do
    if #lines == most_lines then
      lines[#lines + 1] = ("... and %d more nodes"):format(model.node_count - most_lines)
      break
    end
    local _, code, _, _, total = model.native:node(index)
    local name = "*"
    if depth > 0 then
      name = margins[depth - 1]
        .. (is_last and "'-- " or "+-- ")
        .. Alphabet.show(model.states[code])
      margins[depth] = margins[depth - 1] .. (is_last and "    " or "|   ")
    end
    lines[#lines + 1] = ("%s (%s) n = %d"):format(name, law_of(model, index), total)
    bytes = bytes + #lines[#lines]
    if bytes > MOST_BYTES then errors.raise "tree: the text would pass 200 MB; set 'max_lines'" end
  end
  return table.concat(lines, "\n")
end
