-- A context tree, and the course of a tuning.
local Alphabet = require "onset.vlmc.alphabet"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local gnuplot = require "onset.plot.gnuplot"
local nodes = require "onset.vlmc.nodes"

local plot = {}

local MOST_NODES, MOST_COLOURS, MOST_MARKERS, LONGEST_NAME, ROW_PIXELS = 300, 7, 60, 12, 26
local COLOURS = { "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999" }

---@param state onset.Symbol
---@return string # quoted for gnuplot
local function name_of(state)
  local text = Alphabet.show(state)
  local is_long = utf8.len(text) > LONGEST_NAME
  return gnuplot.quote(
    is_long and text:sub(1, utf8.offset(text, LONGEST_NAME) - 1) .. "…" or text
  )
end

--- The states that get a colour of their own: all of a few, or else the commonest.
---@param model onset.Chain
---@return integer[] codes
local function coloured_states(model)
  local law, codes = nodes.law(model, 0), {}
  for code in ipairs(law) do
    codes[code] = code
  end
  if #codes <= MOST_COLOURS then return codes end
  table.sort(codes, function(a, b) return law[a] > law[b] or law[a] == law[b] and a < b end)
  return table.move(codes, 1, MOST_COLOURS - 1, 1, {})
end

--- A command that draws, with a point in its numbers whatever the locale.
---@param layout string with one %s for each number
---@param ... number
---@return string
local function at(layout, ...)
  local numbers = {}
  for i, number in ipairs { ... } do
    numbers[i] = ("%.5f"):format(number):gsub(",", ".")
  end
  return layout:format(table.unpack(numbers))
end

--- One row for each node: its oldest symbol at its depth, and a bar of what comes next.
---@param model onset.Chain
---@param path? string
---@param title? string
function plot.tree(model, path, title)
  if not path then return print((title and title .. "\n" or "") .. model:tree()) end
  if model.node_count > MOST_NODES then
    errors.raise(
      "plot: the tree has %d nodes, and at most %d can be drawn; prune it",
      model.node_count,
      MOST_NODES
    )
  end
  local codes, step, rows, row = coloured_states(model), 0.5 / math.max(model.depth, 4), {}, 0
  local commands = {
    "unset border; unset tics; set key outside bottom center horizontal Left reverse samplen 2",
    'set style textbox opaque noborder; set key title "next symbol"',
    "set title " .. gnuplot.quote(title or model:headline()),
  }
  local function add(command) commands[#commands + 1] = command end
  for index, depth in nodes.depth_first(model.native) do
    local parent, code, _, _, total = model.native:node(index)
    local x, law, left = depth * step, nodes.law(model, index), 0.58
    row = row + 1
    rows[index] = row
    if index > 0 then
      local line = 'set arrow from %s,%s to %s,%s nohead linecolor rgb "#888888" back'
      add(at(line, x - step, rows[parent], x - step, row))
      add(at(line, x - step, row, x, row))
    end
    add(
      ("set label %s"):format(index > 0 and name_of(model.states[code]) or '"*"')
        .. at(" at %s,%s center front boxed", x, row)
    )
    add(('set label "%d"'):format(total) .. at(" at %s,%s right", 1.06, row))
    for j = 1, math.min(#model.states, MOST_COLOURS) do
      local right = codes[j] and left + 0.38 * law[codes[j]] or 0.96
      if right > left then
        add(
          at("set object rectangle from %s,%s to %s,%s", left, row - 0.36, right, row + 0.36)
            .. (' fillcolor rgb "%s" fillstyle solid noborder'):format(COLOURS[j])
        )
      end
      left = right
    end
  end
  add 'set label "further into the past →" at 0,0; set label "probability" at 0.58,0; set label "count" at 1.06,0 right'
  local key = {}
  for j = 1, math.min(#model.states, MOST_COLOURS) do
    key[j] = ('keyentry with boxes fillstyle solid noborder linecolor rgb "%s" title %s'):format(
      COLOURS[j],
      codes[j] and name_of(model.states[codes[j]]) or '"others"'
    )
  end
  add(("plot [-0.04:1.07][%d:-1] NaN notitle, %s"):format(row + 1, table.concat(key, ", ")))
  gnuplot.draw(table.concat(commands, "\n"), path, 800, 190 + ROW_PIXELS * row)
end

---@param tuning onset.Tuning
---@param path? string
---@param title? string
function plot.tuning(tuning, path, title)
  local x, criteria, sizes = {}, {}, {}
  for i, row in ipairs(tuning.results) do
    x[i], criteria[i], sizes[i] = row.cutoff, row.criterion, row.context_number
  end
  local kind = #x <= MOST_MARKERS and "linespoints" or "line"
  local best, is_wide = x[tuning.best], x[1] > 0 and x[#x] > 20 * x[1]
  figure.draw({
    {
      layers = { { kind = kind, x = x, y = criteria } },
      marks = { { x = best, colour = 2 } },
      title = title,
      ylabel = tuning.criterion:upper(),
      log_x = is_wide,
    },
    {
      layers = { { kind = kind, x = x, y = sizes } },
      marks = { { x = best, label = "chosen", colour = 2 } },
      xlabel = "cutoff",
      ylabel = "contexts",
      log_x = is_wide,
      log_y = sizes[1] > 100,
    },
  }, path)
end

return plot
