// Lua functions called from kernels. A whole block runs under one protected call, so an error never
// crosses a kernel's frames; it is left on the host's stack for onset_call_finish.
#include <string.h>

#include "bind/array.h"
#include "bind/function.h"

typedef struct {
    const onset_handle *handle;
    const onset_block *block;
    size_t stride, lane;
} invocation;

// Calls the plain function at `plain`, and leaves its result. A row is a fresh list each time,
// because the function may keep it.
static void call_plain(lua_State *L, int plain, const onset_handle *handle, const double *in,
                       size_t stride, const onset_address *at, int shared) {
    lua_pushvalue(L, plain);
    if (handle->function.inputs > 0)
        onset_push_row(L, in, handle->input_width, stride);
    else
        lua_pushnil(L);
    if (at) {
        lua_pushinteger(L, (lua_Integer)at->key.seed);
        lua_pushinteger(L, (lua_Integer)at->key.salt);
        lua_pushinteger(L, (lua_Integer)at->stream);
        lua_pushinteger(L, (lua_Integer)at->index);
    }
    if (shared) lua_pushvalue(L, shared);
    lua_call(L, 1 + (at ? 4 : 0) + (shared != 0), 1);
}

static int run_lanes(lua_State *L) {
    invocation *self = lua_touserdata(L, 1);
    const onset_handle *handle = self->handle;
    const onset_block *block = self->block;
    onset_find_handle(L, &handle->function);
    if (lua_isnil(L, 2)) return luaL_error(L, "the function has been released");
    lua_getiuservalue(L, 2, 1);
    if (block->shared) onset_push_row(L, block->shared, handle->function.parameters, 1);
    const int top = lua_gettop(L);
    for (; self->lane < block->lanes; self->lane++) {
        onset_address at;
        if (handle->function.random) at = onset_draws_lane(block->draws, self->lane);
        call_plain(L, 3, handle, block->in ? block->in + self->lane : NULL, self->stride,
                   handle->function.random ? &at : NULL, block->shared ? top : 0);
        if (!onset_read_row(L, top + 1, block->out + self->lane, handle->output_width,
                            self->stride))
            return lua_error(L);
        lua_settop(L, top);
    }
    return 0;
}

static bool is_internal(const char *place) {
    return strncmp(place, "onset/", strlen("onset/")) == 0;
}

// Adds the user's line to an error that lacks one: from `assert` or `error(message, 0)`, or from
// misuse of one of onset's own functions.
static int locate_error(lua_State *L) {
    lua_Debug caller;
    if (lua_type(L, 1) != LUA_TSTRING) return 1;
    const char *message = lua_tostring(L, 1);
    const bool is_from_inside = is_internal(message);
    for (int level = 2;; level++) {
        if (!lua_getstack(L, level, &caller)) return 1;
        lua_getinfo(L, "Sl", &caller);
        if (caller.currentline > 0 && !is_internal(caller.source + 1)) break;
        if (!is_from_inside) return 1;
    }
    for (const char *colon = strchr(message, ':'); colon && !is_from_inside;
         colon = strchr(colon + 1, ':')) {
        const size_t digits = strspn(colon + 1, "0123456789");
        if (digits > 0 && strncmp(colon + 1 + digits, ": ", 2) == 0) return 1;
    }
    lua_pushfstring(L, "%s:%d: %s", caller.short_src, caller.currentline, message);
    return 1;
}

// Runs a C function on one pointer. A failure leaves its error on the stack.
static bool call_protected(lua_State *L, lua_CFunction function, void *argument) {
    lua_pushcfunction(L, locate_error);
    lua_pushcfunction(L, function);
    lua_pushlightuserdata(L, argument);
    const bool succeeded = lua_pcall(L, 1, 0, -3) == LUA_OK;
    lua_remove(L, succeeded ? -1 : -2);
    return succeeded;
}

static onset_status invoke(const onset_function *function, const onset_block *block, size_t stride,
                           onset_job *job) {
    invocation self = {.handle = (const onset_handle *)function, .block = block, .stride = stride};
    if (call_protected(job->host, run_lanes, &self)) return ONSET_OK;
    job->failure.lane = self.lane;
    onset_function_blame(function, block->in ? block->in + self.lane : NULL, stride, job);
    return ONSET_CALLBACK_FAILED;
}

static onset_status call_block(const onset_function *function, const onset_block *block,
                               onset_job *job) {
    return invoke(function, block, ONSET_BLOCK, job);
}

static onset_status call_once(const onset_function *function, const double *in, double *out,
                              onset_job *job) {
    onset_block block = {.lanes = 1, .in = in};
    block.out = out;
    return invoke(function, &block, 1, job);
}

int onset_new_callback(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    onset_handle *handle = onset_push_handle(
        L, onset_flag_field(L, 1, "witness") ? ONSET_HANDLE_WITNESS : ONSET_HANDLE_CALLBACK);
    const size_t inputs = onset_read_signature(L, 1, handle);
    handle->function =
        (onset_function){.inputs = inputs,
                         .outputs = onset_width_or_one(handle->output_width),
                         .parameters = (size_t)onset_number_field(L, 1, "parameters"),
                         .cost = 1000.0 * (double)(inputs + 1),
                         .random = onset_flag_field(L, 1, "random"),
                         .serial = true,
                         .evaluate = call_block,
                         .evaluate_one = call_once};
    return 1;
}

static int replay(lua_State *L) {
    const onset_failure *failure = lua_touserdata(L, 1);
    const onset_handle *handle = (const onset_handle *)failure->culprit;
    onset_find_handle(L, failure->culprit);
    if (lua_isnil(L, 2) || lua_getiuservalue(L, 2, 1) != LUA_TFUNCTION) return 0;
    call_plain(L, 3, handle, failure->point, 1, handle->function.random ? &failure->address : NULL,
               0);
    return 0;
}

void onset_explain_culprit(lua_State *L, const onset_failure *failure) {
    const onset_handle *handle = (const onset_handle *)failure->culprit;
    // A witness's own message says all that there is to say about the point.
    if (handle->function.inputs > 0 && handle->kind != ONSET_HANDLE_WITNESS) {
        onset_push_row(L, failure->point, handle->input_width, 1);
        lua_setfield(L, -2, "point");
    }
    if (handle->kind != ONSET_HANDLE_PROGRAM && handle->kind != ONSET_HANDLE_WITNESS) return;
    if (!call_protected(L, replay, (void *)failure)) lua_setfield(L, -2, "error");
}
