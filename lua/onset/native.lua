---@meta onset.native
-- Annotations for the C module in src/bind. This file is never loaded.
-- A function that runs a kernel returns nil and an onset.Failure when it fails.

--- A fixed number of floats, as a series or as rows. Summaries skip missing values.
---@class onset.Array
---@field [integer] any a number, or a row that is a view of the array
---@operator len: integer
---@operator unm: onset.Array
---@operator add(any): onset.Array
---@operator sub(any): onset.Array
---@operator mul(any): onset.Array
---@operator div(any): onset.Array
---@operator idiv(any): onset.Array
---@operator mod(any): onset.Array
---@operator pow(any): onset.Array
---@field totable fun(self: onset.Array): any[]
---@field width fun(self: onset.Array): integer? of a row
---@field slice fun(self: onset.Array, first?: integer, last?: integer): onset.Array
---@field column fun(self: onset.Array, index: integer): onset.Array
---@field sorted fun(self: onset.Array): onset.Array
---@field sum fun(self: onset.Array): number
---@field mean fun(self: onset.Array): number
---@field sd fun(self: onset.Array): number
---@field min fun(self: onset.Array): number
---@field max fun(self: onset.Array): number
---@field count_missing fun(self: onset.Array): integer

--- See src/core/function.h.
---@class onset.native.Function
---@field at fun(self: self, x: onset.Point): any, onset.Failure
---@field map fun(self: self, rows: onset.Array, strictly?: boolean): onset.Array?, onset.Failure
---@field draw fun(self: self, count: integer, seed: integer, salt?: integer, stream?: integer, first?: integer): onset.Array?, onset.Failure
---@field bind fun(self: self, parameters: number[])
---@field cost fun(self: self): cost: number, calls_back: boolean

--- Nodes are integers. A graph that is full gives nothing.
---@class onset.native.Graph
---@field constant fun(self: self, value: number): integer?
---@field leaf fun(self: self, kind: string, number: integer, finite: boolean): integer?
---@field apply fun(self: self, op: integer, a: integer, b?: integer, c?: integer): integer?
---@field gather fun(self: self, index: integer, values: onset.Array?): integer?
---@field gradient fun(self: self, root: integer, variables: integer[]): integer[]?
---@field differences fun(self: self, root: integer, from: integer[], to: integer[]): integer[]?
---@field substitute fun(self: self, roots: integer[], from: integer[], to: integer[]): integer[]?
---@field stage fun(self: self, root: integer): features: integer[]?, rest: integer
---@field lower fun(self: self, roots: integer[], signature: table): onset.native.Function
---@field release fun(self: self)

---@class onset.native.Mode
---@field centre number[]
---@field factor number[] lower triangular, by rows
---@field height number
---@field log_mass number

---@class onset.native.Modes
---@field list fun(self: self): onset.native.Mode[]
---@field integrate fun(self: self, tolerance: number): number?, onset.Failure
---@field metropolis fun(self: self, warmup: integer): move: onset.native.Function?, states: any

---@class onset.native.Detector
---@field updater fun(self: self, raise: fun(failure: onset.Failure)): function
---@field scan fun(self: self, rows: onset.Array, stop_at_alarm: boolean): any, onset.Failure
---@field reset fun(self: self)
---@field statistic fun(self: self): number
---@field state fun(self: self): time: integer, change: integer, alarm: boolean, ...
---@field set_state fun(self: self, ...: any)
---@field rates fun(self: self): low_ess: number, acceptance: number
---@field posterior fun(self: self): table|false|nil, onset.Failure
---@field export fun(self: self): onset.Array
---@field import fun(self: self, numbers: onset.Array): boolean?, onset.Failure

---@class onset.native.Family
---@field constants fun(self: self): onset.Array

---@class onset.native.Column
---@field numbers onset.Array
---@field texts table<integer, string> by row, with 0 for the header
---@field first_line? integer of the first text below the header

---@class onset.native
---@field version string
---@field block integer lanes in a block
---@field max_cubature_dim integer
---@field op table<string, integer>
---@field special table<string, fun(x: number): number>
---@field variate table<string, function>
---@field array_metatable table
---@field array fun(series: any, width?: integer): onset.Array, onset.Failure
---@field is_array fun(value: any): boolean
---@field filled fun(count: integer, value: number): onset.Array
---@field join fun(arrays: onset.Array[]): onset.Array
---@field graph fun(): onset.native.Graph
---@field callback fun(signature: table): onset.native.Function
---@field table fun(rows: onset.Array, weights?: onset.Array): onset.native.Function
---@field pipeline fun(source: onset.native.Function, stage: onset.native.Function, repeats?: integer): onset.native.Function
---@field varied fun(samplers: onset.native.Function[], streams_each: integer, rows?: onset.Array): onset.native.Function
---@field survey fun(log_density: onset.native.Function): onset.native.Modes?, onset.Failure
---@field measure_chains fun(move: onset.native.Function, states: onset.Array, burn_in: integer?): integer?, onset.Failure
---@field collect_chains fun(move: onset.native.Function, states: onset.Array, spacing: integer, rounds: integer): onset.Array?, onset.Failure
---@field grid_states fun(first: onset.Array, size: onset.Array, step: number, width: integer): onset.Array
---@field grid_log_sum fun(first: onset.Array, size: onset.Array, step: number, log_density: onset.native.Function): number?, onset.Failure
---@field detector fun(rule: onset.Rule, increments: onset.native.Function|onset.ParticleRule, threshold: number, width: integer): onset.native.Detector
---@field family fun(parts: table, points: onset.Array): onset.native.Family?, onset.Failure
---@field stratify fun(rows: onset.Array, count: integer): onset.Array
---@field solve_scale fun(log_moment: onset.native.Function, mean: number, sd: number, tolerance: number): number?, onset.Failure
---@field study fun(given: table): table?, onset.Failure
---@field study_takes_ratios fun(rule: onset.Rule, thresholds: onset.Array): boolean
---@field parse_csv fun(text: string, delimiter: string, decimal: string, missing: string, as_text: string): onset.native.Column[]?, onset.Failure
---@field decode fun(bytes: string, encoding: string): text: string?, is_complete: boolean
---@field replace_file fun(path: string, bytes: string): boolean?, string?
---@field is_terminal fun(descriptor: integer): boolean
---@field seconds fun(): number
---@field fresh_seed fun(): integer
---@field instruction_set fun(): string
---@field threads fun(count?: integer): integer
local native = {}

return native
