#include "detect/study.h"

#include "bind/array.h"
#include "bind/family.h"
#include "bind/function.h"
#include "bind/rule.h"
#include "bind/vlmc.h"
#include "detect/particles/runs.h"
#include "vlmc/study.h"

// The readers below leave each field of argument 1 on the stack, where it stays alive.
static int push_field(lua_State *L, const char *key) {
    lua_getfield(L, 1, key);
    return lua_gettop(L);
}

static onset_increments read_increments(lua_State *L, const char *key, size_t outputs) {
    const int side = push_field(L, key);
    if (lua_isnil(L, side)) return (onset_increments){0};
    lua_getfield(L, side, "sampler");
    const onset_function *sampler = &onset_check_sampler(L, -1)->function;
    luaL_argcheck(L, sampler->outputs == outputs, 1, "a sampler has the wrong shape");
    return (onset_increments){sampler, onset_flag_field(L, side, "exponentiated")};
}

// The chain in a field, or NULL if the field is nil.
static const onset_vlmc_reader *read_chain(lua_State *L, int table, const char *key) {
    return lua_getfield(L, table, key) == LUA_TNIL ? NULL : onset_check_reader(L, -1);
}

static onset_vlmc_contest read_contest(lua_State *L, int chains) {
    const onset_vlmc_contest contest = {.before = read_chain(L, chains, "before"),
                                        .after = read_chain(L, chains, "after"),
                                        .true_before = read_chain(L, 1, "before"),
                                        .true_after = read_chain(L, 1, "after")};
    luaL_argcheck(L, onset_vlmc_contest_is_sound(&contest), 1, "the chains do not match");
    return contest;
}

// native.study { rule, particles, chains, before, after, changes, thresholds, max_steps, seed,
// progress, alarms, peaks } gives { tallies, alarms, peaks }. See detect/study.h.
static int run_study(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    const onset_array *changes = onset_check_rows(L, push_field(L, "changes"), 1);
    const onset_array *thresholds = onset_check_rows(L, push_field(L, "thresholds"), 1);
    onset_study study = {.changes = changes->data,
                         .runs = changes->count,
                         .thresholds = thresholds->data,
                         .threshold_count = thresholds->count,
                         .max_steps = onset_number_field(L, 1, "max_steps")};
    study.seed = (uint64_t)luaL_checkinteger(L, push_field(L, "seed"));
    study.rule = onset_check_rule(L, push_field(L, "rule"));
    const int given = push_field(L, "particles");
    const onset_particle_rule particles =
        lua_isnil(L, given) ? (onset_particle_rule){0} : onset_check_particle_rule(L, given);
    const size_t outputs = particles.after ? particles.after->fit->parameters : 1;
    const int chains = push_field(L, "chains");
    onset_vlmc_contest contest = {0};
    if (lua_istable(L, chains)) {
        contest = read_contest(L, chains);
    } else {
        study.before = read_increments(L, "before", outputs);
        study.after = read_increments(L, "after", outputs);
    }
    luaL_argcheck(L, (study.before.sampler || contest.before) && thresholds->count > 0, 1,
                  "nothing to simulate");
    const int progress = push_field(L, "progress");

    lua_newtable(L);
    study.tallies = onset_add_array(
        L, "tallies", particles.after ? ONSET_PARTICLE_TALLIES : ONSET_TALLIES, thresholds->count);
    if (onset_flag_field(L, 1, "alarms"))
        study.alarms = onset_add_array(L, "alarms", study.runs, thresholds->count);
    if (onset_flag_field(L, 1, "peaks")) study.peaks = onset_add_array(L, "peaks", study.runs, 0);

    onset_call call;
    onset_call_begin(&call, L);
    call.progress = lua_isfunction(L, progress) ? progress : 0;
    const onset_status status = contest.before ? onset_vlmc_study_run(&study, &contest, &call.job)
                                : particles.after
                                    ? onset_particle_study_run(&study, &particles, &call.job)
                                    : onset_study_run(&study, &call.job);
    return onset_call_finish(L, &call.job, status, 1);
}

// native.study_takes_ratios(rule, thresholds)
static int takes_ratios(lua_State *L) {
    const onset_rule rule = onset_check_rule(L, 1);
    const onset_array *thresholds = onset_check_rows(L, 2, 1);
    lua_pushboolean(L, onset_study_takes_ratios(&rule, thresholds->data, thresholds->count));
    return 1;
}

void onset_open_study(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"study", run_study}, {"study_takes_ratios", takes_ratios}, {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
