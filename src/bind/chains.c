#include "mcmc/chains.h"

#include "bind/array.h"
#include "bind/target.h"
#include "mcmc/nuts.h"

// NULL for an absent field.
static const onset_array *array_field(lua_State *L, int table, const char *key, size_t width) {
    const onset_array *array =
        lua_getfield(L, table, key) == LUA_TNIL ? NULL : onset_check_rows(L, -1, width);
    lua_pop(L, 1);
    return array;
}

static size_t size_field(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    const size_t size = onset_check_size(L, -1);
    lua_pop(L, 1);
    return size;
}

// { plate, sides, keys, rows, is_inclusive }
static onset_cut read_cut(lua_State *L, int table, const onset_target *target) {
    const size_t plate = size_field(L, table, "plate") - 1;
    const onset_array *keys = array_field(L, table, "keys", 1),
                      *rows = array_field(L, table, "rows", 1);
    if (plate >= target->plate_count || !keys || !rows ||
        keys->count != target->plates[plate].rows || rows->count != keys->count) {
        luaL_error(L, "a cut does not fit its plate");
        return (onset_cut){0};
    }
    return (onset_cut){&target->plates[plate], onset_program_field(L, table, "sides"), keys->data,
                       rows->data, onset_flag_field(L, table, "is_inclusive")};
}

// { members, readers, choices, candidates, cuts }. The memory for its cuts is kept in the table.
static onset_gibbs_step read_step(lua_State *L, int table, const onset_target *target) {
    const onset_array *readers = array_field(L, table, "readers", 1);
    lua_getfield(L, table, "members");
    const onset_array *members = onset_check_rows(L, -1, 3);
    onset_gibbs_step step = {.count = members->count,
                             .members = members->data,
                             .readers = readers ? readers->data : NULL,
                             .choices = size_field(L, table, "choices"),
                             .candidates = onset_program_field(L, table, "candidates")};
    if (lua_getfield(L, table, "cuts") != LUA_TTABLE) return step;
    const int cuts = lua_gettop(L);
    step.cut_count = lua_rawlen(L, cuts);
    step.cuts = onset_push_zeroed(L, step.cut_count * sizeof *step.cuts);
    lua_setfield(L, table, "memory");
    for (size_t k = 0; k < step.cut_count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, cuts, (lua_Integer)k + 1);
        step.cuts[k] = read_cut(L, cuts + 1, target);
    }
    return step;
}

static void read_steps(lua_State *L, onset_sampling *sampling) {
    lua_getfield(L, 2, "steps");
    const int list = lua_gettop(L);
    sampling->step_count = lua_rawlen(L, list);
    onset_gibbs_step *steps = onset_push_zeroed(L, sampling->step_count * sizeof *steps);
    for (size_t k = 0; k < sampling->step_count; k++, lua_settop(L, list + 1)) {
        lua_rawgeti(L, list, (lua_Integer)k + 1);
        steps[k] = read_step(L, list + 2, sampling->target);
    }
    sampling->steps = steps;
}

// native.sample(target, { steps, starts, thresholds, proposals, metric, max_depth,
// target_acceptance, warmup, draws, thin, seed, progress }) gives { points, records, suspect,
// is_dense } for each chain.
static int sample(lua_State *L) {
    static const char *const metrics[] = {"auto", "diagonal", "dense", NULL};
    luaL_checktype(L, 2, LUA_TTABLE);
    onset_sampling sampling = {
        .target = onset_check_target(L, 1),
        .proposals = size_field(L, 2, "proposals"),
        .max_depth = (int)onset_smaller(size_field(L, 2, "max_depth"), ONSET_MAX_DEPTH),
        .target_acceptance = onset_number_field(L, 2, "target_acceptance"),
        .warmup = size_field(L, 2, "warmup"),
        .draws = size_field(L, 2, "draws"),
        .thin = onset_larger(size_field(L, 2, "thin"), 1)};
    lua_getfield(L, 2, "metric");
    sampling.metric = (onset_metric_kind)luaL_checkoption(L, -1, NULL, metrics);
    lua_getfield(L, 2, "seed");
    sampling.seed = (uint64_t)luaL_checkinteger(L, -1);
    lua_getfield(L, 2, "starts");
    const onset_array *starts = onset_check_rows(L, -1, sampling.target->size);
    sampling.starts = starts->data;
    sampling.chain_count = starts->count;
    lua_getfield(L, 2, "thresholds");
    const onset_array *thresholds = onset_check_rows(L, -1, 1);
    luaL_argcheck(L, thresholds->count == sampling.target->size, 2, "bad thresholds");
    sampling.thresholds = thresholds->data;
    read_steps(L, &sampling);
    const int progress = lua_getfield(L, 2, "progress") == LUA_TFUNCTION ? lua_gettop(L) : 0;

    sampling.results = onset_push_zeroed(L, sampling.chain_count * sizeof *sampling.results);
    lua_newtable(L);
    for (size_t k = 0; k < sampling.chain_count; k++) {
        lua_newtable(L);
        sampling.results[k].points =
            onset_add_array(L, "points", sampling.draws, sampling.target->size);
        sampling.results[k].records =
            onset_add_array(L, "records", sampling.draws, ONSET_RECORD_SIZE);
        sampling.results[k].suspect = onset_add_array(L, "suspect", sampling.target->size, 0);
        lua_rawseti(L, -2, (lua_Integer)k + 1);
    }
    onset_call call;
    onset_call_begin(&call, L);
    call.progress = progress;
    const onset_status status = onset_sample_chains(&sampling, &call.job);
    for (size_t k = 0; k < sampling.chain_count && status == ONSET_OK; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, -1, (lua_Integer)k + 1);
        lua_pushboolean(L, sampling.results[k].is_dense);
        lua_setfield(L, -2, "is_dense");
    }
    return onset_call_finish(L, &call.job, status, 1);
}

void onset_open_chains(lua_State *L) {
    lua_pushcfunction(L, sample);
    lua_setfield(L, -2, "sample");
}
