#include "detect/scale.h"

#include "bind/function.h"

static onset_status call_log_moment(void *context, double scale, double *moment, onset_job *job) {
    const onset_function *function = context;
    return function->evaluate_one(function, &scale, moment, job);
}

// native.solve_scale(log_moment, mean, sd, tolerance)
static int solve_scale(lua_State *L) {
    onset_function *function = &onset_check_scorer(L, 1)->function;
    luaL_argcheck(L, function->inputs == 1, 1, "expected a function of one number");
    const onset_scale_equation equation = {call_log_moment, function, luaL_checknumber(L, 2),
                                           luaL_checknumber(L, 3), luaL_checknumber(L, 4)};
    double root = 0;
    onset_call call;
    onset_call_begin(&call, L);
    const onset_status status = onset_scale_solve(&equation, &root, &call.job);
    if (status == ONSET_OK) lua_pushnumber(L, root);
    return onset_call_finish(L, &call.job, status, 1);
}

void onset_open_scale(lua_State *L) {
    lua_pushcfunction(L, solve_scale);
    lua_setfield(L, -2, "solve_scale");
}
