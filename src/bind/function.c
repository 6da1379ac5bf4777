#include "bind/function.h"

#include <math.h>

#include "bind/array.h"
#include "core/vector.h"

static const char TYPE[] = "onset.function", HANDLES_KEY[] = "onset.functions";

onset_handle *onset_push_handle(lua_State *L, onset_handle_kind kind) {
    onset_handle *handle = onset_push_object(L, TYPE, sizeof *handle, 2);
    handle->kind = kind;
    lua_rawgetp(L, LUA_REGISTRYINDEX, HANDLES_KEY);
    lua_pushvalue(L, -2);
    lua_rawsetp(L, -2, handle);
    lua_pop(L, 1);
    return handle;
}

void onset_find_handle(lua_State *L, const onset_function *function) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, HANDLES_KEY);
    lua_rawgetp(L, -1, function);
    lua_remove(L, -2);
}

onset_handle *onset_check_handle(lua_State *L, int index) {
    return luaL_checkudata(L, index, TYPE);
}

onset_handle *onset_check_scorer(lua_State *L, int index) {
    onset_handle *handle = onset_check_handle(L, index);
    luaL_argcheck(L, !handle->function.random && handle->function.outputs == 1, index,
                  "expected a function to one number");
    return handle;
}

onset_handle *onset_check_sampler(lua_State *L, int index) {
    onset_handle *handle = onset_check_handle(L, index);
    luaL_argcheck(L, handle->function.inputs == 0, index, "expected a sampler");
    return handle;
}

size_t onset_read_signature(lua_State *L, int table, onset_handle *handle) {
    lua_getfield(L, table, "plain");
    lua_setiuservalue(L, -2, 1);
    const bool sampler = !onset_flag_field(L, table, "input");
    handle->input_width = sampler ? 0 : (size_t)onset_number_field(L, table, "input");
    handle->output_width = (size_t)onset_number_field(L, table, "output");
    return sampler ? 0 : onset_width_or_one(handle->input_width);
}

static onset_status refuse_block(const onset_function *function, const onset_block *block,
                                 onset_job *job) {
    (void)function, (void)block;
    return onset_job_refuse(job, "the function has already been collected");
}

static onset_status refuse_one(const onset_function *function, const double *in, double *out,
                               onset_job *job) {
    (void)in, (void)out;
    return refuse_block(function, NULL, job);
}

// A user's finaliser may still reach a collected function, so what is left must refuse politely.
static int release(lua_State *L) {
    onset_handle *handle = luaL_checkudata(L, 1, TYPE);
    onset_function remains = handle->function;
    if (handle->kind == ONSET_HANDLE_PROGRAM) onset_program_free(&handle->program);
    if (handle->kind == ONSET_HANDLE_TABLE) onset_table_close(&handle->table);
    if (handle->kind == ONSET_HANDLE_METROPOLIS) onset_metropolis_close(&handle->metropolis);
    handle->kind = ONSET_HANDLE_EMPTY;
    remains.serial = true;
    remains.evaluate = refuse_block;
    remains.evaluate_one = refuse_one;
    handle->function = remains;
    return 0;
}

// function:at(x), which gives NaN for a failure.
static int evaluate_at(lua_State *L) {
    const onset_handle *handle = onset_check_handle(L, 1);
    const onset_function *function = &handle->function;
    luaL_argcheck(L, !function->random, 1, "a random function has no single value");
    double few[32], *in = few;
    if (function->inputs + function->outputs > sizeof few / sizeof *few)
        in = onset_push_array(L, function->inputs + function->outputs, 0)->data;
    if (!onset_read_row(L, 2, in, handle->input_width, 1)) return lua_error(L);
    onset_job job = {.host = L};
    onset_status status = function->evaluate_one(function, in, in + function->inputs, &job);
    if (status == ONSET_OK) onset_push_row(L, in + function->inputs, handle->output_width, 1);
    return onset_call_finish(L, &job, status, 1);
}

// function:map(rows [, strictly]). Strictly, the first NaN is a failure.
static int map_rows(lua_State *L) {
    const onset_handle *handle = onset_check_handle(L, 1);
    const onset_function *function = &handle->function;
    luaL_argcheck(L, !function->random, 1, "a random function cannot be mapped");
    const onset_array *rows = onset_check_rows(L, 2, function->inputs);
    const bool strictly = lua_toboolean(L, 3);
    const onset_array *out = onset_push_array(L, rows->count, handle->output_width);
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status =
        onset_function_map(function, rows->data, rows->count, out->data, &call.job);
    const bool suspect = strictly && status == ONSET_OK &&
                         !onset_vector()->all_finite(out->data, onset_array_size(out));
    for (size_t i = 0; suspect && status == ONSET_OK && i < onset_array_size(out); i++)
        if (isnan(out->data[i]))
            status = onset_function_blame(
                function, rows->data + i / function->outputs * function->inputs, 1, &call.job);
    return onset_call_finish(L, &call.job, status, 1);
}

// function:draw(count, seed, salt, stream, first_index)
static int draw_rows(lua_State *L) {
    const onset_handle *handle = onset_check_sampler(L, 1);
    const size_t count = onset_check_size(L, 2);
    const onset_address first = {
        {(uint64_t)luaL_checkinteger(L, 3), (uint64_t)luaL_optinteger(L, 4, 0)},
        (uint64_t)luaL_optinteger(L, 5, 0),
        (uint64_t)luaL_optinteger(L, 6, 0)};
    luaL_argcheck(L, first.index % ONSET_GROUP == 0, 6, "must start a group");
    double *out = onset_push_array(L, count, handle->output_width)->data;
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_function_draw(&handle->function, first, count, out, &call.job);
    return onset_call_finish(L, &call.job, status, 1);
}

// function:draw_for(rows, seed, salt, stream) makes one draw for each row of inputs.
static int draw_for_rows(lua_State *L) {
    const onset_handle *handle = onset_check_handle(L, 1);
    const onset_array *rows = onset_check_rows(L, 2, handle->function.inputs);
    const onset_address first = {
        {(uint64_t)luaL_checkinteger(L, 3), (uint64_t)luaL_checkinteger(L, 4)},
        (uint64_t)luaL_checkinteger(L, 5),
        0};
    double *out = onset_push_array(L, rows->count, handle->output_width)->data;
    onset_call call;
    onset_call_begin(&call, L);
    const onset_status status =
        onset_function_draw_for(&handle->function, rows->data, first, rows->count, out, &call.job);
    return onset_call_finish(L, &call.job, status, 1);
}

// function:bind(parameters)
static int bind_parameters(lua_State *L) {
    onset_handle *handle = onset_check_handle(L, 1);
    luaL_argcheck(L, handle->kind == ONSET_HANDLE_PROGRAM, 1, "expected a program");
    double *values = onset_push_array(L, handle->function.parameters, 0)->data;
    if (!onset_read_row(L, 2, values, handle->function.parameters, 1)) return lua_error(L);
    onset_program_bind(&handle->program, values);
    return 0;
}

// function:cost() gives rough operations for each lane, and whether it calls back into Lua.
static int cost(lua_State *L) {
    const onset_function *function = &onset_check_handle(L, 1)->function;
    lua_pushnumber(L, function->cost);
    lua_pushboolean(L, function->serial);
    return 2;
}

// native.table(rows [, weights])
static int new_table(lua_State *L) {
    const onset_array *rows = onset_check_array(L, 1);
    const onset_array *weights = lua_isnoneornil(L, 2) ? NULL : onset_check_rows(L, 2, 1);
    luaL_argcheck(L, rows->count > 0, 1, "must not be empty");
    luaL_argcheck(L, !weights || weights->count == rows->count, 2, "expected one for each row");
    onset_handle *handle = onset_push_handle(L, ONSET_HANDLE_TABLE);
    onset_keep(L, 1, 1);
    handle->output_width = rows->width;
    onset_status status =
        onset_table_open(&handle->table, rows->data, rows->count, onset_width_or_one(rows->width),
                         weights ? weights->data : NULL);
    return onset_call_finish(L, &(onset_job){0}, status, 1);
}

// native.pipeline(source, stage [, repeats])
static int new_pipeline(lua_State *L) {
    const onset_function *source = &onset_check_sampler(L, 1)->function;
    const onset_handle *stage = onset_check_handle(L, 2);
    const size_t repeats = lua_isnoneornil(L, 3) ? 1 : onset_check_size(L, 3);
    luaL_argcheck(L, stage->function.inputs <= source->outputs, 2, "takes too many inputs");
    luaL_argcheck(L, repeats == 1 || stage->function.outputs == source->outputs, 3,
                  "cannot repeat");
    onset_handle *handle = onset_push_handle(L, ONSET_HANDLE_PIPELINE);
    onset_keep(L, 1, 1);
    onset_keep(L, 2, 2);
    handle->output_width = stage->output_width;
    handle->pipeline = onset_pipeline_make(source, &stage->function, repeats);
    return 1;
}

// native.varied(samplers, streams_each [, rows]), where nothing else may keep the list.
static int new_varied(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    onset_varied varied = {.sampler_count = lua_rawlen(L, 1),
                           .streams_each = onset_check_size(L, 2)};
    luaL_argcheck(L, varied.sampler_count > 0 && varied.streams_each > 0, 1, "must not be empty");
    lua_settop(L, 3);
    const onset_function **samplers =
        lua_newuserdatauv(L, varied.sampler_count * sizeof(void *), 1);
    onset_keep(L, 1, 1);
    for (size_t i = 0; i < varied.sampler_count; i++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, (lua_Integer)i + 1);
        samplers[i] = &onset_check_handle(L, -1)->function;
        luaL_argcheck(L,
                      samplers[i]->inputs == samplers[0]->inputs &&
                          samplers[i]->outputs == samplers[0]->outputs,
                      1, "differ in shape");
    }
    if (samplers[0]->inputs > 0) {
        const onset_array *rows = onset_check_rows(L, 3, samplers[0]->inputs);
        luaL_argcheck(L, rows->count > 0, 3, "must not be empty");
        varied.rows = rows->data;
        varied.row_count = rows->count;
    }
    varied.samplers = samplers;
    onset_handle *handle = onset_push_handle(L, ONSET_HANDLE_VARIED);
    onset_keep(L, 3, 1);
    onset_keep(L, 4, 2);
    handle->output_width = ((const onset_handle *)samplers[0])->output_width;
    handle->varied = onset_varied_make(varied);
    return 1;
}

void onset_open_function(lua_State *L) {
    static const luaL_Reg methods[] = {{"at", evaluate_at},
                                       {"map", map_rows},
                                       {"draw", draw_rows},
                                       {"draw_for", draw_for_rows},
                                       {"bind", bind_parameters},
                                       {"cost", cost},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"callback", onset_new_callback},
                                         {"table", new_table},
                                         {"pipeline", new_pipeline},
                                         {"varied", new_varied},
                                         {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    luaL_setfuncs(L, functions, 0);

    // Kernels know a function by its address alone. This weak table leads back to its handle.
    if (lua_rawgetp(L, LUA_REGISTRYINDEX, HANDLES_KEY) == LUA_TNIL) {
        lua_newtable(L);
        lua_newtable(L);
        lua_pushliteral(L, "v");
        lua_setfield(L, -2, "__mode");
        lua_setmetatable(L, -2);
        lua_rawsetp(L, LUA_REGISTRYINDEX, HANDLES_KEY);
    }
    lua_pop(L, 1);
}
