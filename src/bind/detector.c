#include "detect/detector.h"

#include "bind/array.h"
#include "bind/function.h"
#include "bind/rule.h"

static const char TYPE[] = "onset.core_detector";

typedef struct {
    onset_detector detector;
    onset_detector_state state;
    size_t width;
    double observation[];
} core;

static core *check_core(lua_State *L) { return luaL_checkudata(L, 1, TYPE); }

// native.detector(rule, increment, threshold)
static int new_core(lua_State *L) {
    const onset_rule rule = onset_check_rule(L, 1);
    const onset_handle *increment = onset_check_scorer(L, 2);
    const double threshold = luaL_checknumber(L, 3);
    core *self =
        onset_push_object(L, TYPE, sizeof *self + increment->function.inputs * sizeof(double), 2);
    onset_keep(L, 1, 1);
    onset_keep(L, 2, 2);
    self->detector = onset_detector_make(rule, &increment->function, threshold);
    self->state = onset_detector_start(&self->detector);
    self->width = increment->input_width;
    return 1;
}

// A detector's `update` itself, with no Lua between the user's loop and the kernel. Its upvalues
// are the core, and a function that raises a failure.
static int update(lua_State *L) {
    core *self = lua_touserdata(L, lua_upvalueindex(1));
    onset_job job = {.host = L};
    onset_status status;
    if (onset_read_row(L, 2, self->observation, self->width, 1)) {
        status = onset_detector_update(&self->detector, &self->state, self->observation, &job);
    } else {
        job.failure.position = (uint64_t)self->state.time + 1;
        status = onset_job_refuse(&job, lua_istable(L, 1) && lua_rawlen(L, 1) == 0
                                            ? lua_tostring(L, -1)
                                            : "call update with a colon, as in detector:update(x)");
    }
    if (status == ONSET_OK) {
        lua_pushboolean(L, self->state.alarm);
        return 1;
    }
    onset_call_finish(L, &job, status, 0);
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_insert(L, -2);
    lua_call(L, 1, 0);
    return 0;
}

// core:updater(raise)
static int updater(lua_State *L) {
    check_core(L);
    lua_settop(L, 2);
    lua_pushcclosure(L, update, 2);
    return 1;
}

// core:scan(rows, stop_at_alarm) starts afresh, and gives the statistics, or true if it may stop.
static int scan(lua_State *L) {
    core *self = check_core(L);
    const onset_array *rows = onset_check_rows(L, 2, self->detector.increment->inputs);
    onset_series series = {rows->data, rows->count, lua_toboolean(L, 3), NULL};
    if (series.stop_at_alarm)
        lua_pushboolean(L, true);
    else
        series.statistics = onset_push_array(L, rows->count, 0)->data;
    onset_detector_state state = onset_detector_start(&self->detector);
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_detector_scan(&self->detector, &state, &series, &call.job);
    if (status == ONSET_OK) self->state = state;
    return onset_call_finish(L, &call.job, status, 1);
}

static int reset(lua_State *L) {
    core *self = check_core(L);
    self->state = onset_detector_start(&self->detector);
    return 0;
}

static int statistic(lua_State *L) {
    lua_pushnumber(L, onset_detector_statistic(&check_core(L)->state));
    return 1;
}

// core:state() gives time, change, alarm, linear, value and evidence.
static int get_state(lua_State *L) {
    const onset_detector_state *state = &check_core(L)->state;
    lua_pushinteger(L, state->time);
    lua_pushinteger(L, state->change);
    lua_pushboolean(L, state->alarm);
    lua_pushboolean(L, state->linear);
    lua_pushnumber(L, state->value);
    lua_pushnumber(L, state->evidence);
    return 6;
}

// core:set_state(...), in the same order.
static int set_state(lua_State *L) {
    const onset_detector_state state = {.time = luaL_checkinteger(L, 2),
                                        .change = luaL_checkinteger(L, 3),
                                        .alarm = lua_toboolean(L, 4),
                                        .linear = lua_toboolean(L, 5),
                                        .value = luaL_checknumber(L, 6),
                                        .evidence = luaL_checknumber(L, 7)};
    check_core(L)->state = state;
    return 0;
}

void onset_open_detector(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"updater", updater}, {"scan", scan},           {"reset", reset}, {"statistic", statistic},
        {"state", get_state}, {"set_state", set_state}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, NULL);
    lua_pushcfunction(L, new_core);
    lua_setfield(L, -2, "detector");
}
