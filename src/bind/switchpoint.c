#include "bind/array.h"
#include "switchpoint/exact.h"

static void add_side(lua_State *L, const char *key, onset_switch_side side) {
    lua_newtable(L);
    onset_set_number(L, "mean", side.mean);
    onset_set_number(L, "sd", side.sd);
    onset_set_number(L, "noise", side.noise);
    lua_setfield(L, -2, key);
}

// native.switchpoint(values, family, { shape, rate, weight, rounding }) gives the posterior of
// switchpoint/exact.h, with positions from 1.
static int switchpoint(lua_State *L) {
    static const char *const families[] = {"poisson", "bernoulli", "normal", "meanvar", NULL};
    const onset_array *values = onset_check_rows(L, 1, 1);
    luaL_argcheck(L, values->count >= 2, 1, "too short");
    luaL_checktype(L, 3, LUA_TTABLE);
    const onset_switch_model model = {
        .family = (onset_switch_family)luaL_checkoption(L, 2, NULL, families),
        .shape = onset_number_field(L, 3, "shape"),
        .rate = onset_number_field(L, 3, "rate"),
        .weight = onset_number_field(L, 3, "weight"),
        .rounding = onset_number_field(L, 3, "rounding"),
        .values = values->data,
        .count = values->count};
    lua_newtable(L);
    onset_switch_posterior found = {0};
    found.probabilities = onset_add_array(L, "probability", model.count, 0);
    found.levels = onset_add_array(L, "level", model.count, 0);
    found.spreads = onset_add_array(L, "spread", model.count, 0);
    onset_call call;
    onset_call_begin(&call, L);
    const onset_status status = onset_switch_solve(&model, &found, &call.job);
    onset_set_integer(L, "change", (lua_Integer)found.mode + 1);
    onset_set_integer(L, "lower", (lua_Integer)found.lower + 1);
    onset_set_integer(L, "upper", (lua_Integer)found.upper + 1);
    onset_set_number(L, "log_evidence", found.log_evidence);
    onset_set_number(L, "log_evidence_of_none", found.log_evidence_of_none);
    add_side(L, "before", found.before);
    add_side(L, "after", found.after);
    return onset_call_finish(L, &call.job, status, 1);
}

void onset_open_switchpoint(lua_State *L) {
    lua_pushcfunction(L, switchpoint);
    lua_setfield(L, -2, "switchpoint");
}
