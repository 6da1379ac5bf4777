#include "bind/family.h"

#include "bind/array.h"
#include "bind/function.h"
#include "bind/rule.h"
#include "detect/particles/strata.h"

static const char TYPE[] = "onset.family";

typedef struct {
    onset_family family;
    onset_constants constants;
} holder;

static const onset_family *check_family(lua_State *L, int index) {
    const holder *self = luaL_checkudata(L, index, TYPE);
    luaL_argcheck(L, self->family.prior.values, index, "the family has been released");
    return &self->family;
}

static int release(lua_State *L) {
    onset_family_close(&((holder *)luaL_checkudata(L, 1, TYPE))->family);
    return 0;
}

// The readers below rely on the table to keep its fields alive.
static const onset_function *function_field(lua_State *L, int table, const char *key) {
    const bool is_absent = lua_getfield(L, table, key) == LUA_TNIL;
    const onset_function *function = is_absent ? NULL : &onset_check_handle(L, -1)->function;
    lua_pop(L, 1);
    return function;
}

static const double *pop_numbers(lua_State *L, size_t count) {
    const onset_array *numbers = onset_check_rows(L, -1, 1);
    luaL_argcheck(L, numbers->count == count, 1, "an array has the wrong length");
    lua_pop(L, 1);
    return numbers->data;
}

// Pops { rows, log_weights, checks }.
static onset_nodes pop_nodes(lua_State *L, size_t dim) {
    const int table = lua_gettop(L);
    lua_getfield(L, table, "rows");
    const onset_array *rows = onset_check_rows(L, -1, dim);
    onset_nodes nodes = {.count = rows->count, .rows = rows->data};
    lua_getfield(L, table, "log_weights");
    nodes.log_weights = pop_numbers(L, nodes.count);
    lua_getfield(L, table, "checks");
    while (nodes.check_count < ONSET_MAX_CHECKS &&
           lua_geti(L, -1, (lua_Integer)nodes.check_count + 1))
        nodes.checks[nodes.check_count++] = pop_numbers(L, nodes.count);
    lua_settop(L, table - 1);
    return nodes;
}

// { kernel, levels, is_continuous, is_random, cap, noise, anchors }
static void read_solver(lua_State *L, int table, holder *self) {
    onset_solver *solver = &self->constants.solver;
    solver->kernel = function_field(L, table, "kernel");
    solver->finds_scales = self->family.role == ONSET_SCALE;
    luaL_argcheck(L,
                  solver->kernel && solver->kernel->outputs <= 2 &&
                      (solver->kernel->outputs == 2 || !solver->finds_scales) &&
                      solver->kernel->parameters == onset_family_width(&self->family),
                  1, "a bad solver");
    solver->is_continuous = onset_flag_field(L, table, "is_continuous");
    if (solver->finds_scales) {
        solver->is_random = onset_flag_field(L, table, "is_random");
        solver->cap = onset_number_field(L, table, "cap");
        solver->noise = onset_number_field(L, table, "noise");
        self->constants.anchor_count = (size_t)onset_number_field(L, table, "anchors");
    }
    lua_getfield(L, table, "levels");
    while (solver->level_count < ONSET_MAX_LEVELS &&
           lua_geti(L, -1, (lua_Integer)solver->level_count + 1))
        solver->levels[solver->level_count++] = pop_nodes(L, solver->kernel->inputs);
    self->family.constants = &self->constants;
}

// native.family({ decode, features, fit, witness, is_whole, role, solver }, points)
static int new_family(lua_State *L) {
    static const char *const roles[] = {"none", "offset", "scale", NULL};
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 2);
    holder *self = onset_push_object(L, TYPE, sizeof *self, 1);
    onset_keep(L, 1, 1);
    onset_family *family = &self->family;
    family->decode = function_field(L, 1, "decode");
    family->features = function_field(L, 1, "features");
    family->fit = function_field(L, 1, "fit");
    family->witness = function_field(L, 1, "witness");
    if (!family->decode || !family->fit || !family->witness)
        return luaL_argerror(L, 1, "a function is missing");
    const size_t size = onset_family_size(family), width = onset_family_width(family);
    luaL_argcheck(L,
                  family->fit->inputs == (family->features ? family->features->outputs : width) &&
                      family->witness->inputs == size + family->fit->parameters,
                  1, "the functions do not fit together");
    lua_getfield(L, 1, "is_whole");
    family->is_whole = pop_numbers(L, size);
    lua_getfield(L, 1, "role");
    family->role = (onset_constant_role)luaL_checkoption(L, -1, NULL, roles);
    if (lua_getfield(L, 1, "solver") == LUA_TTABLE) read_solver(L, lua_gettop(L), self);
    lua_settop(L, 3);

    const onset_array *points = onset_check_rows(L, 2, size);
    luaL_argcheck(L, points->count > 0, 2, "must not be empty");
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job,
                             onset_family_open(family, points->data, points->count, &call.job), 1);
}

// family:constants() gives one for each particle of the prior, and NaN for an invalid particle.
static int list_constants(lua_State *L) {
    const onset_cloud *prior = &check_family(L, 1)->prior;
    double *constants = onset_push_array(L, prior->count, 0)->data;
    for (size_t i = 0; i < prior->count; i++) {
        double *particle = onset_particle(prior, i);
        constants[i] = *onset_row(particle, ONSET_ROW_PRIOR) > -INFINITY
                           ? *onset_row(particle, ONSET_ROW_CONSTANT)
                           : NAN;
    }
    return 1;
}

// native.stratify(rows, count)
static int stratify(lua_State *L) {
    const onset_array *rows = onset_check_array(L, 1);
    const size_t count = onset_check_size(L, 2);
    luaL_argcheck(L, count > 0 && count <= rows->count, 2, "out of range");
    double *kept = onset_push_array(L, count, rows->width)->data;
    const onset_status status =
        onset_stratify(rows->data, rows->count, onset_width_or_one(rows->width), count, kept);
    return onset_call_finish(L, &(onset_job){0}, status, 1);
}

onset_particle_rule onset_check_particle_rule(lua_State *L, int table) {
    luaL_checktype(L, table, LUA_TTABLE);
    onset_particle_rule rule = {.ess = onset_number_field(L, table, "ess"),
                                .typical_scale = onset_number_field(L, table, "typical_scale")};
    lua_getfield(L, table, "before");
    rule.before = check_family(L, -1);
    lua_getfield(L, table, "after");
    rule.after = check_family(L, -1);
    lua_getfield(L, table, "seed");
    rule.seed = (uint64_t)luaL_checkinteger(L, -1);
    lua_getfield(L, table, "timing");
    rule.timing = onset_check_rule(L, lua_gettop(L));
    lua_pop(L, 4);
    luaL_argcheck(L,
                  onset_rule_has_odds(&rule.timing) &&
                      rule.before->fit->parameters == rule.after->fit->parameters,
                  table, "not a particle rule");
    return rule;
}

void onset_open_family(lua_State *L) {
    static const luaL_Reg methods[] = {{"constants", list_constants}, {NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"family", new_family}, {"stratify", stratify}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    luaL_setfuncs(L, functions, 0);
}
