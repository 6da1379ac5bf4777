-- A figure as data: panels of layers, in one style. Every plot goes through here.
local errors = require "onset.errors"
local gnuplot = require "onset.plot.gnuplot"

local figure = {}

---@class onset.plot.Layer
---@field kind "line"|"trace"|"points"|"linespoints"|"steps"|"bars"|"band"|"range"|"contour"
---@field x number[]|onset.Array
---@field y number[]|onset.Array for a band or range its lower edge, and for a contour the other axis
---@field top? number[] the upper edge
---@field width? number of a bar
---@field heights? onset.Array for a contour, over x and then y
---@field level? number of a contour
---@field colour? integer|string a place in the palette, or "#rrggbb"
---@field label? string

---@class onset.plot.Mark a dashed line across the panel
---@field x? number
---@field y? number
---@field label? string
---@field colour? integer|string

---@class onset.plot.Panel
---@field layers onset.plot.Layer[]
---@field marks? onset.plot.Mark[]
---@field title? string
---@field xlabel? string
---@field ylabel? string
---@field x_names? string[] for x = 1, 2, ...
---@field is_dated? boolean x is in seconds since 1970
---@field log_x? boolean
---@field log_y? boolean
---@field x_range? number[]
---@field y_range? number[] either end may be nil

-- Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
local PALETTE = { "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000" }
local MOST_POINTS, MOST_NAMES = 4000, 30

local STYLES = {
  line = "using 1:2 with lines linewidth 1.6",
  trace = "using 1:2 with lines linewidth 0.5",
  points = "using 1:2 with points pointtype POINT pointsize 0.5",
  linespoints = "using 1:2 with linespoints linewidth 1.6 pointtype POINT pointsize 0.5",
  steps = "using 1:2 with steps linewidth 1.6",
  bars = "using 1:2 with boxes fillstyle solid 0.8 noborder",
  band = "using 1:2:3 with filledcurves fillstyle transparent solid 0.2 noborder",
  range = "using 1:(($2 + $3) / 2):2:3 with yerrorbars pointtype 0",
  contour = "using 1:2 with lines linewidth 1.8",
}

local STYLE = [[
set border 3 linecolor rgb "#555555"
set tics nomirror out scale 0.6
set boxwidth 0.8 relative
set format "%.10g"
set datafile missing "?"
]]

local CONTOUR = [[
set contour; unset surface; set cntrparam levels discrete %s
set table %s
splot %s
unset table]]

---@param value number?
---@return boolean
local function is_finite(value) return value ~= nil and math.abs(value) < math.huge end

---@param value number?
---@return string
local function number(value)
  return is_finite(value) and (("%.15g"):format(value):gsub(",", ".")) or "NaN"
end

---@param choice (integer|string)?
---@return string
local function colour(choice)
  return ('linecolor rgb "%s"'):format(
    type(choice) == "string" and choice or PALETTE[((choice or 1) - 1) % #PALETTE + 1]
  )
end

--- Which points of a line to draw. Of a long one, those lowest and highest in each stretch, so
--- that no spike is lost.
---@param layer onset.plot.Layer
---@return integer[]
local function chosen_points(layer)
  local y, indices = layer.y, {}
  local is_line = layer.kind == "line" or layer.kind == "steps" or layer.kind == "trace"
  local stretch = is_line and #y > MOST_POINTS and 2 * #y // MOST_POINTS + 1 or 1
  for first = 1, #y, stretch do
    local low, high, least, most = first, first, math.huge, -math.huge
    for i = first, math.min(first + stretch - 1, #y) do
      local value = y[i]
      if value < least and value > -math.huge then
        low, least = i, value
      end
      if value > most and value < math.huge then
        high, most = i, value
      end
    end
    indices[#indices + 1] = math.min(low, high)
    if low ~= high then indices[#indices + 1] = math.max(low, high) end
  end
  return indices
end

---@param name string
---@param layer onset.plot.Layer
---@return string commands that define the data block
---@return boolean has_points
local function data_block(name, layer)
  local lines, has_points = { name .. " << END" }, false
  for _, i in ipairs(chosen_points(layer)) do
    local x, y = layer.x[i], layer.y[i]
    has_points = has_points or (is_finite(x) and is_finite(y))
    local is_alone = is_finite(y)
      and not is_finite(layer.y[i - 1])
      and not is_finite(layer.y[i + 1])
    local third = layer.top and layer.top[i] or layer.width or is_alone and y or nil
    lines[#lines + 1] = number(x) .. " " .. number(y) .. " " .. number(third)
  end
  return table.concat(lines, "\n") .. "\nEND", has_points
end

---@param name string
---@param layer onset.plot.Layer
---@param grids table<onset.Array, string> the blocks of heights already defined
---@return string commands that define the data block
---@return boolean has_points
local function contour_block(name, layer, grids)
  local lines = {}
  if not grids[layer.heights] then
    grids[layer.heights], lines[1] = name .. "_grid", name .. "_grid << END"
    for j = 1, #layer.y do
      for i = 1, #layer.x do
        lines[#lines + 1] = ("%s %s %s"):format(
          number(layer.x[i]),
          number(layer.y[j]),
          number(layer.heights[(j - 1) * #layer.x + i])
        )
      end
      lines[#lines + 1] = ""
    end
    lines[#lines + 1] = "END"
  end
  lines[#lines + 1] = CONTOUR:format(number(layer.level), name, grids[layer.heights])
  return table.concat(lines, "\n"), true
end

---@param range number[]?
---@return string
local function range_of(range)
  local from, to = range and range[1], range and range[2]
  if from and from == to then return "[*:*]" end
  return ("[%s:%s]"):format(
    is_finite(from) and number(from) or "*",
    is_finite(to) and number(to) or "*"
  )
end

--- Marks are drawn as layers of their own, so that they are named in the key.
---@param mark onset.plot.Mark
---@param is_terminal boolean
---@return string arrow, string key_entry
local function mark_commands(mark, is_terminal)
  local style = ("dashtype 2 linewidth 1.4 %s"):format(colour(mark.colour or "#555555"))
  local ends = mark.x
      and ("first %s, graph 0 to first %s, graph 1"):format(number(mark.x), number(mark.x))
    or ("graph 0, first %s to graph 1, first %s"):format(number(mark.y), number(mark.y))
  return ("set arrow from %s nohead %s front"):format(ends, style),
    ("keyentry with %s title %s"):format(
      is_terminal and ('points pointtype "%s"'):format(mark.x and "|" or "-") or "lines " .. style,
      gnuplot.quote(mark.label)
    )
end

---@param names string[]
---@return string
local function named_tics(names)
  local tics = {}
  for i = 1, #names, #names // MOST_NAMES + 1 do
    -- A label is also a format.
    tics[#tics + 1] = ("%s %d"):format(gnuplot.quote((names[i]:gsub("%%", "%%%%"))), i)
  end
  return "(" .. table.concat(tics, ", ") .. ")"
end

---@param range number[] in seconds
---@return string
local function date_tics(range)
  local days = (range[2] - range[1]) / 86400
  local layout = days > 3000 and "%Y"
    or days > 300 and "%Y-%m"
    or days > 8 and "%Y-%m-%d"
    or "%Y-%m-%d %H:%M"
  return ('set xtics time format "%s"'):format(layout)
end

---@param panel onset.plot.Panel
---@param place integer
---@param blocks string[] gains the panel's data
---@param is_terminal boolean
---@return string
local function panel_commands(panel, place, blocks, is_terminal)
  local quote, plots, grids, has_points = gnuplot.quote, {}, {}, false
  local x = panel.layers[1].x
  local is_far = #x > 0 and math.abs(x[#x]) >= 1e6 or panel.is_dated
  local commands = {
    "unset arrow; unset logscale",
    ("set title %s; set xlabel %s; set ylabel %s"):format(
      quote(panel.title or ""),
      quote(panel.xlabel or ""),
      quote(panel.ylabel or "")
    ),
    ("set xrange %s; set yrange %s"):format(range_of(panel.x_range), range_of(panel.y_range)),
    "set xtics " .. (panel.x_names and named_tics(panel.x_names) or "autofreq"),
    (is_far or panel.x_names) and "set xtics rotate by 30 right" or "set xtics norotate center", -- long labels would overlap
    panel.is_dated and date_tics(panel.x_range or { x[1], x[#x] })
      or 'set xtics numeric format "%.10g"',
    panel.log_x and "set logscale x" or "",
    panel.log_y and "set logscale y" or "",
  }
  for k, layer in ipairs(panel.layers) do
    local name = ("$layer_%d_%d"):format(place, k)
    local block, is_drawn = (layer.kind == "contour" and contour_block or data_block)(
      name,
      layer,
      grids
    )
    blocks[#blocks + 1], has_points = block, has_points or is_drawn
    local title = layer.label and "title " .. quote(layer.label) or "notitle"
    -- In the terminal a point type is a letter, which is all that tells layers apart.
    local function add(style, key)
      style = style:gsub("POINT", is_terminal and k or 7)
      plots[#plots + 1] = ("%s %s %s %s"):format(name, style, colour(layer.colour or k), key)
    end
    add(layer.width and STYLES.bars:gsub("1:2", "1:2:3") or STYLES[layer.kind], title)
    -- A value between two gaps has no line to show it.
    if layer.kind == "line" or layer.kind == "steps" then
      add((STYLES.points:gsub("1:2", "1:3")), "notitle")
    end
  end
  if not has_points and not (panel.x_range and panel.y_range) then
    errors.raise "plot: there are no finite points to draw"
  end
  for _, mark in ipairs(panel.marks or {}) do
    if is_finite(mark.x or mark.y) then
      local arrow, key_entry = mark_commands(mark, is_terminal)
      commands[#commands + 1], plots[#plots + 1] = arrow, mark.label and key_entry
    end
  end
  return table.concat(commands, "\n") .. "\nplot " .. table.concat(plots, ", ")
end

--- Draws panels in rows.
---@param panels onset.plot.Panel[]|{ title?: string } whose title goes over them all
---@param path? string
---@param columns? integer 1 by default
function figure.draw(panels, path, columns)
  columns = path and columns or 1
  local rows = (#panels + columns - 1) // columns
  local blocks, commands =
    {},
    { STYLE, "set key outside bottom center horizontal Left reverse samplen 2 width 1 height 1" }
  if path then commands[#commands + 1] = 'set grid linetype 1 linecolor rgb "#e6e6e6" back' end
  if #panels > 1 or panels.title then
    commands[#commands + 1] = ("set lmargin 12; set rmargin 3; set multiplot layout %d,%d %s"):format(
      rows,
      columns,
      panels.title and "title " .. gnuplot.quote(panels.title) or ""
    )
  end
  for place, panel in ipairs(panels) do
    commands[#commands + 1] = panel_commands(panel, place, blocks, not path)
  end
  commands[#commands + 1] = "unset multiplot"
  gnuplot.draw(
    table.concat(blocks, "\n") .. "\n" .. table.concat(commands, "\n"),
    path,
    600 + 200 * columns,
    math.max(360 + 160 * rows, 240 * rows)
  )
end

return figure
