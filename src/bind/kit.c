#include "bind/kit.h"

#include <string.h>

#include "bind/function.h"
#include "core/parallel.h"

static const char THREADS_KEY[] = "onset.threads";

void onset_define_type(lua_State *L, const char *name, const luaL_Reg *methods,
                       lua_CFunction release) {
    luaL_newmetatable(L, name);
    lua_newtable(L);
    luaL_setfuncs(L, methods, 0);
    lua_setfield(L, -2, "__index");
    if (release) {
        lua_pushcfunction(L, release);
        lua_setfield(L, -2, "__gc");
    }
    lua_pop(L, 1);
}

void *onset_push_object(lua_State *L, const char *name, size_t size, int references) {
    void *object = memset(lua_newuserdatauv(L, size, references), 0, size);
    luaL_setmetatable(L, name);
    return object;
}

void *onset_push_zeroed(lua_State *L, size_t bytes) {
    enum { LINE = 64 };
    char *memory = lua_newuserdatauv(L, bytes + LINE, 0);
    return memset(memory + (LINE - (uintptr_t)memory % LINE), 0, bytes);
}

void onset_keep(lua_State *L, int index, int reference) {
    lua_pushvalue(L, index);
    lua_setiuservalue(L, -2, reference);
}

size_t onset_check_size(lua_State *L, int index) {
    lua_Integer size = luaL_checkinteger(L, index);
    luaL_argcheck(L, size >= 0, index, "must not be negative");
    return (size_t)size;
}

double onset_number_field(lua_State *L, int table, const char *key) {
    if (lua_getfield(L, table, key) != LUA_TNUMBER) luaL_error(L, "'%s' must be a number", key);
    double value = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return value;
}

bool onset_flag_field(lua_State *L, int table, const char *key) {
    lua_getfield(L, table, key);
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}

void onset_set_number(lua_State *L, const char *key, double value) {
    lua_pushnumber(L, value);
    lua_setfield(L, -2, key);
}

void onset_set_integer(lua_State *L, const char *key, lua_Integer value) {
    lua_pushinteger(L, value);
    lua_setfield(L, -2, key);
}

static size_t thread_count(lua_State *L) {
    lua_getfield(L, LUA_REGISTRYINDEX, THREADS_KEY);
    size_t count = (size_t)lua_tointeger(L, -1);
    lua_pop(L, 1);
    if (count > 0) return count;
    count = onset_core_count();
    lua_pushinteger(L, (lua_Integer)count);
    lua_setfield(L, LUA_REGISTRYINDEX, THREADS_KEY);
    return count;
}

int onset_set_threads(lua_State *L) {
    if (!lua_isnoneornil(L, 1)) {
        lua_pushinteger(L, (lua_Integer)onset_check_size(L, 1));
        lua_setfield(L, LUA_REGISTRYINDEX, THREADS_KEY);
    }
    lua_pushinteger(L, (lua_Integer)thread_count(L));
    return 1;
}

// On Ctrl-C, both the onset program and the stock interpreter arm a hook on every event. No hook
// fires inside a kernel, so kernels look for it, and need no signal handler of their own.
static bool is_interrupted(lua_State *main_thread) {
    const int every_event = LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT;
    return lua_gethookmask(main_thread) == every_event && lua_gethookcount(main_thread) == 1;
}

static bool watch_call(void *watcher, double progress) {
    onset_call *call = watcher;
    if (is_interrupted(call->main_thread)) return false;
    if (!call->progress || onset_seconds() < call->next_progress) return true;
    call->next_progress = onset_seconds() + 0.1;
    lua_pushvalue(call->L, call->progress);
    lua_pushnumber(call->L, progress);
    if (lua_pcall(call->L, 1, 0, 0) == LUA_OK) return true;
    lua_pop(call->L, 1); // the interrupt fired while the bar was drawn
    return false;
}

void onset_call_begin(onset_call *call, lua_State *L) {
    luaL_checkstack(L, LUA_MINSTACK, NULL);
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    *call = (onset_call){.L = L, .main_thread = lua_tothread(L, -1)};
    lua_pop(L, 1);
    call->job =
        (onset_job){.threads = thread_count(L), .watch = watch_call, .watcher = call, .host = L};
}

static int do_nothing(lua_State *L) {
    (void)L;
    return 0;
}

static void set_position(lua_State *L, const char *key, uint64_t position) {
    if (position > 0) onset_set_integer(L, key, (lua_Integer)position);
}

// Takes the failure and the callback's error, if any.
static int describe_failure(lua_State *L) {
    const onset_failure *failure = lua_touserdata(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, 2);
    lua_setfield(L, -2, "error");
    lua_pushstring(L, failure->reason);
    lua_setfield(L, -2, "reason");
    set_position(L, "position", failure->position);
    set_position(L, "run", failure->run);
    if (failure->culprit) onset_explain_culprit(L, failure);
    return 1;
}

// The stock interpreter, and the callback's message handler, put a position in front.
static bool has_interrupt_on_top(lua_State *L) {
    const char *message = lua_type(L, -1) == LUA_TSTRING ? lua_tostring(L, -1) : "";
    const char *position_end = strrchr(message, ':');
    return position_end ? strcmp(position_end, ": interrupted!") == 0
                        : strcmp(message, "interrupted!") == 0;
}

int onset_call_finish(lua_State *L, onset_job *job, onset_status status, int results) {
    // Callers may recover from a failure, so Ctrl-C within a callback must not pass for one.
    if (status == ONSET_CALLBACK_FAILED && has_interrupt_on_top(L)) status = ONSET_INTERRUPTED;
    if (status == ONSET_OK || status == ONSET_NO_MEMORY || status == ONSET_INTERRUPTED)
        onset_job_clear(job);
    if (status == ONSET_OK) return results;
    if (status == ONSET_NO_MEMORY) return luaL_error(L, "not enough memory");
    if (status == ONSET_INTERRUPTED) {
        lua_pushcfunction(L, do_nothing);
        lua_call(L, 0, 0); // lets the hook raise its own error, and disarm itself
        lua_pushliteral(L, "interrupted!");
        return lua_error(L);
    }
    if (status != ONSET_CALLBACK_FAILED) lua_pushnil(L); // else its error is on top of the stack
    lua_pushcfunction(L, describe_failure);
    lua_pushlightuserdata(L, &job->failure);
    lua_rotate(L, -3, -1);
    int described = lua_pcall(L, 2, 1, 0);
    onset_job_clear(job);
    if (described != LUA_OK) return lua_error(L);
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
}
