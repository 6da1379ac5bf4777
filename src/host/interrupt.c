#include <lauxlib.h>
#include <signal.h>
#include <time.h>

#include "host/host.h"

enum { PATIENCE_SECONDS = 5 };

static lua_State *running;
static volatile time_t armed_at;

static void raise_interrupt(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    lua_pushliteral(L, "interrupted!");
    lua_error(L);
}

// Lua's hook functions are made to be called from a signal handler. Kernels watch for this hook
// too. If it has long gone unheard, as in a coroutine, another Ctrl-C ends the program.
static void on_interrupt(int number) {
    if (lua_gethook(running) != raise_interrupt) {
        armed_at = time(NULL);
        lua_sethook(running, raise_interrupt,
                    LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT, 1);
    } else if (time(NULL) - armed_at > PATIENCE_SECONDS) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

int onset_host_protect(lua_State *L) {
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_pushvalue(L, 1);
    lua_insert(L, 3);
    struct sigaction action = {.sa_handler = on_interrupt}, previous;
    sigemptyset(&action.sa_mask);
    running = L;
    sigaction(SIGINT, &action, &previous);
    int status = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 2);
    sigaction(SIGINT, &previous, NULL);
    if (lua_gethook(L) == raise_interrupt) lua_sethook(L, NULL, 0, 0);
    luaL_checkstack(L, 1, NULL);
    lua_pushboolean(L, status == LUA_OK);
    lua_replace(L, 2);
    return lua_gettop(L) - 1;
}
