-- Plans one term over rows for src/mcmc/plate.h. What reads only data becomes a feature, what is the same
-- in every row is exported by the scalar program, and the rest is the plate's own.
local array = require "onset.array"
local native = require "onset.native"

local op = native.op
local FIXED, SUM, DOT, LOG = 0, 1, 2, 3

--- A comparison between a feature and an export.
---@class onset.Comparison
---@field node integer
---@field feature integer
---@field is_inclusive boolean
---@field is_reversed boolean the node is true where the feature is not below the export

--- The fields up to `value` are for C.
---@class onset.Plate
---@field rows integer
---@field features onset.Array
---@field lists integer[] exports, from 0, end to end
---@field shared integer[] likewise
---@field folds integer[]
---@field gradient onset.native.Function
---@field value? onset.native.Function
---@field root integer in the plate's own inputs and parameters
---@field input_count integer
---@field uses table<integer, (onset.Comparison|false)[]> of each shared export; false for any other use
---@field graph onset.native.Graph
local Plate = {}
Plate.__index = Plate

--- Sorts the nodes of a term into the three kinds.
---@class onset.Survey
---@field data integer[] the largest nodes that read only data
---@field lists integer[] inputs that stand for lists of nodes
---@field shared integer[]
---@field own integer[] the rest, each after its operands
---@field columns integer[] inputs that stand for data

---@param graph onset.native.Graph
---@param root integer
---@param columns onset.Column[]
---@return onset.Survey
local function survey(graph, root, columns)
  local found, kinds, is_listed =
    { data = {}, lists = {}, shared = {}, own = {}, columns = {} }, {}, {}
  local function list(node)
    if found[kinds[node]] and not is_listed[node] then table.insert(found[kinds[node]], node) end
    is_listed[node] = true
  end
  local function classify(node)
    if kinds[node] then return kinds[node] end
    local operation, varies, number, a, b, c = graph:inspect(node)
    local kind = operation == op.CONSTANT and "constant" or not varies and "shared" or "data"
    if operation == op.INPUT then
      kind = columns[number + 1].data and "data" or "lists"
      if kind == "data" then table.insert(found.columns, node) end
    end
    for _, operand in ipairs(varies and { a, b, c } or {}) do
      local its = classify(operand)
      if its ~= "data" and its ~= "constant" then kind = "own" end
    end
    for _, operand in ipairs(kind == "own" and { a, b, c } or {}) do
      list(operand)
    end
    kinds[node] = kind
    if kind == "own" then list(node) end
    return kind
  end
  classify(root)
  list(root)
  return found
end

---@param graph onset.native.Graph
---@param kind "input"|"parameter"
---@param count integer
---@return integer[]
local function leaves(graph, kind, count)
  local nodes = {}
  for i = 1, count do
    nodes[i] = assert(graph:leaf(kind, i - 1, true))
  end
  return nodes
end

---@param graph onset.native.Graph
---@param found onset.Survey
---@param columns onset.Column[]
---@param rows integer
---@return onset.Array
local function features_of(graph, found, columns, rows)
  if #found.data == 0 then return native.join { native.filled(rows, 0) } end
  local data = {}
  for k, leaf in ipairs(found.columns) do
    data[k] = columns[select(3, graph:inspect(leaf)) + 1].data
  end
  local roots = assert(graph:substitute(found.data, found.columns, leaves(graph, "input", #data)))
  local program = graph:lower(roots, { input = #data, output = #roots, parameters = 0 })
  return (assert(program:map(native.join(data))))
end

--- A program in the plate's own inputs and parameters.
---@param roots integer[]
---@return onset.native.Function
function Plate:lower(roots)
  return self.graph:lower(
    roots,
    { input = self.input_count, output = #roots, parameters = #self.shared }
  )
end

--- A node as a factor that is the same in every row, times one or two nodes that are not.
---@package
---@param node integer
---@param factor integer
---@return integer factor, integer? a, integer? b
function Plate:factorise(node, factor)
  local graph = self.graph
  local operation, varies, _, a, b = graph:inspect(node)
  if not varies then return assert(graph:apply(op.MUL, factor, node)) end
  if operation == op.NEG then return self:factorise(a, assert(graph:apply(op.NEG, factor))) end
  if operation ~= op.MUL and operation ~= op.SCALE then return factor, node end
  local cores = {}
  for _, operand in ipairs { a, b } do
    local product, first, second = self:factorise(operand, factor)
    factor, cores[#cores + 1] =
      product, second and graph:apply(op.MUL, first --[[@as integer]], second) or first
  end
  if operation == op.SCALE and cores[2] then
    return factor, graph:apply(op.SCALE, cores[1], cores[2])
  end
  return factor, cores[1], cores[2]
end

--- Adds the folds that sum a node over the rows.
---@package
---@param node integer
---@param factor integer
---@param total integer
---@param is_value boolean whether to take sums and logs apart too
---@param output fun(node: integer): integer
function Plate:add_folds(node, factor, total, is_value, output)
  local graph = self.graph
  local product, a, b = self:factorise(node, factor)
  local kind = b and DOT or a and SUM or FIXED
  if is_value and kind == SUM then
    local operation, _, _, first, second = graph:inspect(a --[[@as integer]])
    if operation == op.ADD or operation == op.SUB then
      self:add_folds(first, product, total, true, output)
      return self:add_folds(
        second,
        operation == op.ADD and product or assert(graph:apply(op.NEG, product)),
        total,
        true,
        output
      )
    end
    if operation == op.LOG or operation == op.LOG1P then
      kind, a = LOG, operation == op.LOG and first or graph:apply(op.ADD, 1, first)
    end
  end
  if product == 0 then return end
  table.move(
    { kind, output(a or product), output(b or a or product), output(product), total },
    1,
    5,
    #self.folds + 1,
    self.folds
  )
end

---@package
---@param lists integer[] leaves
---@param shared integer[] likewise
---@param whole integer the total that is the log density
function Plate:differentiate(lists, shared, whole)
  local variables = table.move(shared, 1, #shared, #lists + 1, table.move(lists, 1, #lists, 1, {}))
  local slopes = assert(self.graph:pull_back({ self.root }, { 1 }, variables))
  local outputs, places = table.move(slopes, 1, #lists, 1, {}), {}
  local function output(node)
    if not places[node] then
      places[node], outputs[#outputs + 1] = #outputs, node
    end
    return places[node]
  end
  self:add_folds(self.root, 1, whole, true, output)
  for k, export in ipairs(self.shared) do
    self:add_folds(slopes[#lists + k], 1, export, false, output)
  end
  output(0)
  self.gradient = self:lower(outputs)
end

--- Rebuilds the plate's own nodes over its leaves, and notes how each shared export is used.
---@package
---@param found onset.Survey
---@param images table<integer, integer>
---@param export fun(node: integer): integer
function Plate:localise(found, images, export)
  local graph, features = self.graph, {}
  for k, node in ipairs(found.data) do
    features[node] = k
  end
  for _, node in ipairs(found.shared) do
    self.uses[export(node)] = {}
  end
  for _, node in ipairs(found.own) do
    local operation, _, _, a, b, c = graph:inspect(node)
    images[node] = assert(graph:apply(operation, images[a] or a, images[b] or b, images[c] or c))
    for place, operand in ipairs { a, b, c } do
      local its, varies = graph:inspect(operand)
      if not varies and its ~= op.CONSTANT then
        local feature = (operation == op.LT or operation == op.LE)
          and features[place == 1 and b or a]
        table.insert(self.uses[export(operand)], feature and {
          node = images[node],
          feature = feature,
          is_inclusive = (operation == op.LE) == (place == 2),
          is_reversed = place == 1,
        } or false)
      end
    end
  end
end

--- Plans all but the gradient, which needs to know how many exports there are in the end.
---@param graph onset.native.Graph
---@param term onset.ArrayTerm
---@param columns onset.Column[]
---@param export fun(node: integer): integer numbers a node from 0
---@return onset.Plate, fun(export_count: integer)
function Plate.new(graph, term, columns, export)
  local found = survey(graph, term.root, columns)
  local kept = term.data and (array.sequence(term.rows) + 0 * term.data):present() or nil
  local features = features_of(graph, found, columns, term.rows)
  local self = setmetatable({
    graph = graph,
    rows = kept and #kept or term.rows,
    features = kept and features[kept] or features,
    lists = {},
    shared = {},
    folds = {},
    uses = {},
  }, Plate)
  self.input_count = features:width() + #found.lists
  local inputs, parameters, images =
    leaves(graph, "input", self.input_count), leaves(graph, "parameter", #found.shared), {}
  for k, node in ipairs(found.data) do
    images[node] = inputs[k]
  end
  for k, node in ipairs(found.lists) do
    images[node] = inputs[features:width() + k]
    local nodes = columns[select(3, graph:inspect(node)) + 1].nodes --[[@as integer[] ]]
    for row = 1, self.rows do
      self.lists[#self.lists + 1] = export(nodes[kept and kept[row] or row])
    end
  end
  for k, node in ipairs(found.shared) do
    images[node], self.shared[k] = parameters[k], export(node)
  end
  self:localise(found, images, export)
  self.root = images[term.root] or term.root
  if #found.own == 0 and #found.shared > 0 then self.uses[self.shared[1]] = { false } end
  return self,
    function(export_count)
      self:differentiate(
        table.move(inputs, features:width() + 1, #inputs, 1, {}),
        parameters,
        export_count
      )
    end
end

return Plate
