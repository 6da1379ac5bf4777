#include "bind/array.h"
#include "bind/core.h"
#include "bind/family.h"
#include "bind/function.h"
#include "bind/rule.h"

static const char TYPE[] = "onset.core_detector";

onset_core *onset_check_core(lua_State *L) { return luaL_checkudata(L, 1, TYPE); }

// native.detector(rule, increments, threshold, width), where the increments come from a function or
// from a particle rule.
static int new_core(lua_State *L) {
    const onset_rule rule = onset_check_rule(L, 1);
    const double threshold = luaL_checknumber(L, 3);
    const size_t width = onset_check_size(L, 4), dim = onset_width_or_one(width);
    const onset_function *increment =
        lua_istable(L, 2) ? NULL : &onset_check_scorer(L, 2)->function;
    onset_core *self =
        onset_push_object(L, TYPE, sizeof *self + dim * sizeof(double), ONSET_CORE_REFERENCES);
    onset_keep(L, 1, ONSET_CORE_RULE);
    onset_keep(L, 2, ONSET_CORE_INCREMENTS);
    if (!increment) {
        const onset_particle_rule particles = onset_check_particle_rule(L, 2);
        self->filter = onset_push_filter(L, &particles);
        lua_setiuservalue(L, -2, ONSET_CORE_FILTER);
    }
    luaL_argcheck(
        L, dim == (increment ? increment->inputs : self->filter->rule.after->fit->parameters), 4,
        "does not fit the models");
    self->detector = onset_detector_make(rule, increment, threshold);
    self->state = onset_detector_start(&self->detector);
    self->width = width;
    return 1;
}

static onset_status update_filter(lua_State *L, onset_core *self, onset_job *job) {
    onset_call call;
    onset_core_begin(L, self, &call);
    self->is_busy = true;
    const onset_status status = onset_filter_update(self->filter, &self->detector, &self->state,
                                                    self->observation, &call.job);
    self->is_busy = false;
    job->failure = call.job.failure;
    return status;
}

// A detector's `update` itself, with no Lua between the user's loop and the kernel. Its upvalues
// are the core, and a function that raises a failure.
static int update(lua_State *L) {
    onset_core *self = lua_touserdata(L, lua_upvalueindex(1));
    onset_job job = {.host = L};
    onset_status status;
    if (onset_read_row(L, 2, self->observation, self->width, 1)) {
        status = self->filter ? update_filter(L, self, &job)
                              : onset_detector_update(&self->detector, &self->state,
                                                      self->observation, &job);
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
    onset_check_core(L);
    lua_settop(L, 2);
    lua_pushcclosure(L, update, 2);
    return 1;
}

// On a fresh filter, which replaces the core's only if all goes well.
static onset_status scan_filter(lua_State *L, onset_core *self, onset_detector_state *state,
                                const onset_series *series, onset_call *call) {
    onset_core_begin(L, self, call);
    onset_filter *filter = onset_push_filter(L, &self->filter->rule);
    const onset_status status =
        onset_filter_scan(filter, &self->detector, state, series, &call->job);
    if (status == ONSET_OK) onset_core_adopt(L, self, filter);
    return status;
}

// core:scan(rows, stop_at_alarm) starts afresh, and gives the statistics, or true if it may stop.
static int scan(lua_State *L) {
    onset_core *self = onset_check_core(L);
    const onset_array *rows = onset_check_rows(L, 2, onset_width_or_one(self->width));
    onset_series series = {rows->data, rows->count, lua_toboolean(L, 3), NULL};
    if (series.stop_at_alarm)
        lua_pushboolean(L, true);
    else
        series.statistics = onset_push_array(L, rows->count, 0)->data;
    onset_detector_state state = onset_detector_start(&self->detector);
    onset_call call;
    onset_call_begin(&call, L);
    const onset_status status =
        self->filter ? scan_filter(L, self, &state, &series, &call)
                     : onset_detector_scan(&self->detector, &state, &series, &call.job);
    if (status == ONSET_OK) self->state = state;
    return onset_call_finish(L, &call.job, status, 1);
}

static int reset(lua_State *L) {
    onset_core *self = onset_check_core(L);
    if (self->filter) {
        onset_core_begin(L, self, &(onset_call){0});
        onset_filter_start(self->filter);
    }
    self->state = onset_detector_start(&self->detector);
    return 0;
}

static int statistic(lua_State *L) {
    lua_pushnumber(L, onset_detector_statistic(&onset_check_core(L)->state));
    return 1;
}

// core:state() gives time, change, alarm, linear, value and evidence.
static int get_state(lua_State *L) {
    const onset_detector_state *state = &onset_check_core(L)->state;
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
    onset_check_core(L)->state = state;
    return 0;
}

void onset_open_detector(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"updater", updater}, {"scan", scan},           {"reset", reset}, {"statistic", statistic},
        {"state", get_state}, {"set_state", set_state}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, NULL);
    luaL_getmetatable(L, TYPE);
    lua_getfield(L, -1, "__index");
    luaL_setfuncs(L, onset_filter_methods, 0);
    lua_pop(L, 2);
    lua_pushcfunction(L, new_core);
    lua_setfield(L, -2, "detector");
}
