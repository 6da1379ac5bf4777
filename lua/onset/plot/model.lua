-- A model's density: a curve or bars in one dimension, and contours in two.
local array = require "onset.array"
local compile = require "onset.compile"
local density = require "onset.model.density"
local errors = require "onset.errors"
local figure = require "onset.plot.figure"
local mass = require "onset.model.mass"
local native = require "onset.native"
local options = require "onset.options"
local rng = require "onset.rng"
local source = require "onset.model.source"

---@class onset.ModelPlotOptions
---@field x? number[] the range to show; by default where nearly all draws fall
---@field y? number[] likewise, for contours
---@field title? string

local pair = options.list(options.finite, 2)
local CHECKS = { x = pair, y = pair, title = options.string }

local DRAWS, CURVE_POINTS, CONTOUR_SIDE = 4000, 500, 90
local CONTOURS = {
  { 0.25, "#08306b" },
  { 0.5, "#2171b5" },
  { 0.75, "#4292c6" },
  { 0.9, "#6baed6" },
  { 0.99, "#9ecae1" },
}

--- Evenly spaced values of one coordinate, over the given range or the bulk of the draws.
---@param space onset.Space
---@param draws onset.Array
---@param i integer
---@param range number[]?
---@param count integer
---@return onset.Array
local function axis(space, draws, i, range, count)
  local sorted = draws:column(i):sorted()
  local low, high = sorted[DRAWS // 200], sorted[DRAWS - DRAWS // 200]
  local from = range and range[1] or math.max(low - 0.25 * (high - low), space.lower[i])
  local to = range and range[2] or math.min(high + 0.25 * (high - low), space.upper[i])
  if from > to or (range and from == to) or to - from == math.huge then
    errors.raise "plot: a range must run from low to high, and be finite"
  end
  if space.kind == "real" then
    return array.sequence(count, from + (to - from) / count / 2, (to - from) / count)
  end
  local step = space.kind == "spin" and 2 or (to - from) // count + 1
  return array.sequence(math.floor((to // 1 - math.ceil(from)) // step + 1), math.ceil(from), step)
end

---@param model onset.Model
---@param points onset.Array
---@return onset.Array
local function log_densities(model, points)
  local kernel = compile(
    function(x) return density.log(model, x) end,
    { input = model.space.dim or 0 }
  )
  return (errors.check("plot", kernel.native:map(points, true)))
end

---@param model onset.Model
---@param draws onset.Array
---@param chosen onset.ModelPlotOptions
---@return onset.plot.Panel
local function curve(model, draws, chosen)
  local is_real = model.space.kind == "real"
  local x = axis(model.space, draws, 1, chosen.x, CURVE_POINTS)
  local y = mass.exponentials(log_densities(model, x) - model:log_normalizer())
  return {
    layers = { { kind = is_real and "line" or "bars", x = x, y = y } },
    xlabel = "x",
    ylabel = is_real and "density" or "probability",
    y_range = { 0 },
  }
end

--- Each contour encloses a share of the mass, judged by the densities of the draws.
---@param model onset.Model
---@param draws onset.Array
---@param chosen onset.ModelPlotOptions
---@return onset.plot.Panel? # nil for a flat density
local function contours(model, draws, chosen)
  local x, y =
    axis(model.space, draws, 1, chosen.x, CONTOUR_SIDE),
    axis(model.space, draws, 2, chosen.y, CONTOUR_SIDE)
  local points = {}
  for _, second in ipairs(y) do
    for _, first in ipairs(x) do
      points[#points + 1] = { first, second }
    end
  end
  local levels, heights =
    log_densities(model, draws):sorted(), log_densities(model, array.from(points))
  if levels[1] == levels[DRAWS] then return nil end
  for i, height in ipairs(heights) do
    heights[i] = math.max(height, levels[1] - 10)
  end
  local layers = {}
  for k, contour in ipairs(CONTOURS) do
    layers[k] = {
      kind = "contour",
      x = x,
      y = y,
      heights = heights,
      level = levels[math.ceil((1 - contour[1]) * DRAWS)],
      colour = contour[2],
      label = ("%.0f%%"):format(100 * contour[1]) .. (k == #CONTOURS and " of the mass" or ""),
    }
  end
  return {
    layers = layers,
    xlabel = "x[1]",
    ylabel = "x[2]",
    x_range = { x[1], x[#x] },
    y_range = { y[1], y[#y] },
  }
end

--- Where the density itself cannot be drawn, the draws are.
---@param space onset.Space
---@param draws onset.Array
---@return onset.plot.Panel
local function summary(space, draws)
  if not space.two_valued then
    local layer = { kind = "points", x = draws:column(1), y = draws:column(2) }
    return { layers = { layer }, xlabel = "x[1] of draws", ylabel = "x[2] of draws" }
  end
  local means = native.filled(space.size, 0)
  for i = 1, space.size do
    means[i] = draws:column(i):mean()
  end
  local layer = { kind = "bars", x = array.sequence(space.size), y = means }
  return {
    layers = { layer },
    xlabel = "i",
    ylabel = "mean of x[i]",
    y_range = { space.lower[1], 1 },
  }
end

---@param model onset.Model
---@param path? string
---@param given? onset.ModelPlotOptions
return function(model, path, given)
  local chosen, space = options.read("plot", given, CHECKS), model.space
  local draws = source.draw(source.of_model(model), DRAWS, 1, rng.salt.series)
  local panel
  if space.size == 1 then
    panel = curve(source.with_density(model), draws, chosen)
  elseif space.size == 2 and space.kind == "real" then
    panel = contours(source.with_density(model), draws, chosen)
  end
  panel = panel or summary(space, draws)
  panel.title = chosen.title or tostring(model):gsub("^(" .. ("."):rep(70) .. ").+", "%1...")
  figure.draw({ panel }, path)
end
