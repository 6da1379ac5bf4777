#include "bind/array.h"
#include "bind/function.h"
#include "density/chains.h"
#include "density/grid.h"
#include "density/integrate.h"

static const char MODES[] = "onset.modes";

static int release_modes(lua_State *L) {
    onset_modes_free(luaL_checkudata(L, 1, MODES));
    return 0;
}

// Argument 1, and the density that it surveyed, which is pushed.
static const onset_modes *check_modes(lua_State *L, const onset_function **log_density) {
    const onset_modes *modes = luaL_checkudata(L, 1, MODES);
    luaL_argcheck(L, modes->count > 0, 1, "the survey has been released");
    lua_getiuservalue(L, 1, 1);
    *log_density = &onset_check_scorer(L, -1)->function;
    return modes;
}

// native.survey(log_density)
static int survey(lua_State *L) {
    const onset_function *log_density = &onset_check_scorer(L, 1)->function;
    onset_modes *modes = onset_push_object(L, MODES, sizeof *modes, 1);
    onset_keep(L, 1, 1);
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job, onset_modes_find(modes, log_density, &call.job), 1);
}

// modes:list() gives { centre, factor, height, log_mass } for each mode, heaviest first.
static int list_modes(lua_State *L) {
    const onset_function *log_density;
    const onset_modes *modes = check_modes(L, &log_density);
    lua_newtable(L);
    for (size_t k = 0; k < modes->count; k++) {
        lua_newtable(L);
        onset_push_row(L, modes->mode[k].centre, modes->dim, 1);
        lua_setfield(L, -2, "centre");
        onset_push_row(L, modes->mode[k].factor, modes->dim * modes->dim, 1);
        lua_setfield(L, -2, "factor");
        lua_pushnumber(L, modes->mode[k].height);
        lua_setfield(L, -2, "height");
        lua_pushnumber(L, modes->mode[k].log_mass);
        lua_setfield(L, -2, "log_mass");
        lua_rawseti(L, -2, (lua_Integer)k + 1);
    }
    return 1;
}

// modes:integrate(tolerance)
static int integrate(lua_State *L) {
    const double tolerance = luaL_checknumber(L, 2);
    const onset_function *log_density;
    const onset_modes *modes = check_modes(L, &log_density);
    double result = 0;
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_integrate(modes, log_density, tolerance, &result, &call.job);
    if (status == ONSET_OK) lua_pushnumber(L, result);
    return onset_call_finish(L, &call.job, status, 1);
}

// modes:metropolis(warmup) gives the move and the chains' states.
static int metropolis(lua_State *L) {
    const size_t warmup = onset_check_size(L, 2);
    const onset_function *log_density;
    const onset_modes *modes = check_modes(L, &log_density);
    onset_handle *move = onset_push_handle(L, ONSET_HANDLE_METROPOLIS);
    onset_keep(L, 1, 1);
    move->input_width = move->output_width = modes->dim + 1;
    double *states = onset_push_array(L, ONSET_BLOCK, modes->dim + 1)->data;
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status =
        onset_metropolis_open(&move->metropolis, modes, log_density, warmup, states, &call.job);
    return onset_call_finish(L, &call.job, status, 2);
}

// Arguments 1 and 2: a move, and the states of a block of chains.
static const onset_function *check_chains(lua_State *L, double **states) {
    const onset_function *move = &onset_check_handle(L, 1)->function;
    const onset_array *rows = onset_check_rows(L, 2, move->inputs);
    luaL_argcheck(L, move->inputs == move->outputs, 1, "expected a move");
    luaL_argcheck(L, rows->count == ONSET_BLOCK, 2, "expected a block of states");
    *states = rows->data;
    return move;
}

// native.measure_chains(move, states, burn_in) moves the states on, and gives the spacing.
static int measure_chains(lua_State *L) {
    double *states;
    const onset_function *move = check_chains(L, &states);
    size_t burn_in = onset_check_size(L, 3), spacing = 0;
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_chains_measure(move, states, burn_in, &spacing, &call.job);
    if (status == ONSET_OK) lua_pushinteger(L, (lua_Integer)spacing);
    return onset_call_finish(L, &call.job, status, 1);
}

// native.collect_chains(move, states, spacing, rounds)
static int collect_chains(lua_State *L) {
    double *states;
    const onset_function *move = check_chains(L, &states);
    const size_t spacing = onset_check_size(L, 3), rounds = onset_check_size(L, 4);
    double *pool = onset_push_array(L, rounds * ONSET_BLOCK, move->outputs)->data;
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_chains_collect(move, states, spacing, rounds, pool, &call.job);
    return onset_call_finish(L, &call.job, status, 1);
}

// Arguments 1 to 3: arrays of first values and of sizes, and the step.
static onset_grid check_grid(lua_State *L) {
    const onset_array *first = onset_check_rows(L, 1, 1), *size = onset_check_rows(L, 2, 1);
    luaL_argcheck(L, first->count == size->count, 2, "expected one for each coordinate");
    for (size_t j = 0; j < size->count; j++)
        luaL_argcheck(L, size->data[j] >= 0 && size->data[j] < 0x1p53, 2, "expected counts");
    return (onset_grid){first->count, first->data, size->data, luaL_checknumber(L, 3)};
}

// native.grid_states(first, size, step, width)
static int grid_states(lua_State *L) {
    const onset_grid grid = check_grid(L);
    const size_t width = onset_check_size(L, 4);
    luaL_argcheck(L, onset_width_or_one(width) == grid.dim, 4, "does not fit the grid");
    onset_grid_states(&grid, onset_push_array(L, onset_grid_count(&grid), width)->data);
    return 1;
}

// native.grid_log_sum(first, size, step, log_density)
static int grid_log_sum(lua_State *L) {
    const onset_grid grid = check_grid(L);
    const onset_function *log_density = &onset_check_scorer(L, 4)->function;
    luaL_argcheck(L, log_density->inputs == grid.dim, 4, "does not fit the grid");
    double result = 0;
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_grid_log_sum(&grid, log_density, &result, &call.job);
    if (status == ONSET_OK) lua_pushnumber(L, result);
    return onset_call_finish(L, &call.job, status, 1);
}

void onset_open_density(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"list", list_modes}, {"integrate", integrate}, {"metropolis", metropolis}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"survey", survey},
                                         {"measure_chains", measure_chains},
                                         {"collect_chains", collect_chains},
                                         {"grid_states", grid_states},
                                         {"grid_log_sum", grid_log_sum},
                                         {NULL, NULL}};
    onset_define_type(L, MODES, methods, release_modes);
    luaL_setfuncs(L, functions, 0);
    lua_pushinteger(L, ONSET_BLOCK);
    lua_setfield(L, -2, "block");
    lua_pushinteger(L, ONSET_MAX_CUBATURE_DIM);
    lua_setfield(L, -2, "max_cubature_dim");
}
