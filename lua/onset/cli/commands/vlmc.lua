local converter = require "onset.cli.converter"
local cutoffs = require "onset.vlmc.cutoffs"
local errors = require "onset.errors"
local json = require "onset.json"
local options = require "onset.options"
local vlmc = require "onset.vlmc"

local NUMBERS = {
  { "--alpha", "Fit at this level, in place of tuning.", cutoffs.check_alpha },
  { "--cutoff", "Fit at this cutoff, in place of tuning.", options.not_negative },
  { "--min-size", "The fewest occurrences of a context; 2 by default.", options.integer(1, 1e9) },
  { "--max-depth", "Of a fit at --alpha or --cutoff; 100 by default.", options.integer(0, 1e9) },
  { "--cutoff-init", "Of the largest chain that tuning tries.", options.not_negative },
  { "--smoothing", "Added to every count; 0 by default.", options.not_negative },
}

---@param model onset.Chain
---@return table[]
local function list_contexts(model)
  local list = {}
  for i, context in ipairs(model:contexts()) do
    local counts = {}
    for code, state in ipairs(model.states) do
      counts[code] = { tostring(state), context.counts[state] }
    end
    list[i] = json.object {
      { "sequence", context.sequence },
      { "counts", json.object(counts) },
      { "cutoff", context.cutoff },
    }
  end
  return list
end

--- What the command prints and plots: a chain, and the tuning that chose it if there was one.
local Outcome = {}
Outcome.__index = Outcome

---@return string
function Outcome:__tostring() return tostring(self.tuning or self.model) end

---@param path? string
---@param given { title: string }
function Outcome:plot(path, given)
  (self.kind == "criterion" and self.tuning or self.model):plot(path, given)
end

---@param column any
---@param flags table
---@return onset.Chain, onset.Tuning?
local function fit_or_tune(column, flags)
  local given =
    { min_size = flags.min_size, max_depth = flags.max_depth, smoothing = flags.smoothing }
  if flags.alpha or flags.cutoff then
    if flags.criterion or flags.cutoff_init or flags.kind == "criterion" then
      errors.raise "--criterion, --cutoff-init and --kind criterion are for tuning; leave out --alpha and --cutoff"
    end
    given.alpha, given.cutoff = flags.alpha, flags.cutoff
    return vlmc.fit(column, given)
  end
  if flags.max_depth then
    errors.raise "tuning tries every depth; --max-depth needs --alpha or --cutoff"
  end
  given.criterion, given.initial, given.cutoff_init =
    flags.criterion, flags.initial, flags.cutoff_init
  local tuning = vlmc.tune(column, given)
  return tuning.model, tuning
end

---@type onset.Command
return {
  description = "The memory of a symbol sequence: a column of a table, one symbol a line, or FASTA.",
  example = "gene.fasta --plot tree.svg",
  takes_text = true,
  read = require "onset.cli.sequences",

  add_flags = function(parser)
    local function choice(name, help, ...)
      parser:option(name, help):convert(string.lower):choices { ... }
    end
    choice(
      "--format",
      "By default, found from the file. In text, each character is a symbol.",
      "csv",
      "lines",
      "words",
      "fasta",
      "text"
    )
    choice("--criterion", "To tune by; bic by default.", "bic", "aic")
    choice("--initial", "The kind of likelihood.", "truncated", "specific", "extended")
    choice("--kind", "Of plot; the tree by default.", "tree", "criterion")
    for _, flag in ipairs(NUMBERS) do
      parser:option(flag[1], flag[2]):argname("X"):convert(converter(flag[3]))
    end
    parser:option("--save", "Write the chain, for onset.vlmc.load."):argname "PATH"
  end,

  analyse = function(column, flags, file)
    if flags.save and #file.names > 1 then
      errors.raise "--save takes one chain; choose a --column"
    end
    if flags.kind and not flags.plot then errors.raise "--kind needs --plot" end
    if file.timeline then file.timeline:require_order() end
    local model, tuning = fit_or_tune(column, flags)
    if flags.save then model:save(flags.save) end
    return setmetatable({
      model = model,
      tuning = tuning,
      initial = tuning and tuning.initial or flags.initial,
      kind = flags.kind,
    }, Outcome)
  end,

  fields = function(result)
    local model, tuning, given = result.model, result.tuning or {}, { initial = result.initial }
    local value, df = model:log_likelihood(given)
    return {
      { "states", model.states },
      { "n", model.n },
      { "depth", model.depth },
      { "context_number", model.context_number },
      { "cutoff", model.cutoff },
      { "alpha", model.alpha },
      { "initial", result.initial or "truncated" },
      { "log_likelihood", value },
      { "df", df },
      { "aic", model:aic(given) },
      { "bic", model:bic(given) },
      { "contexts", list_contexts(model) },
      { "criterion", tuning.criterion },
      { "best", tuning.best },
      { "results", tuning.results },
    }
  end,
}
