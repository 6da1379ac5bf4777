#include <lauxlib.h>
#include <signal.h>

#include "host/host.h"

static lua_State *running;

static void on_interrupt(int number);

// The handler lasts for one signal, so a second Ctrl-C ends a program that the first did not reach.
static void listen_once(struct sigaction *previous) {
    struct sigaction action = {.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigemptyset(&action.sa_mask);
    sigaction(SIGINT, &action, previous);
}

static void raise_interrupt(lua_State *L, lua_Debug *event) {
    (void)event;
    lua_sethook(L, NULL, 0, 0);
    listen_once(NULL);
    lua_pushliteral(L, "interrupted!");
    lua_error(L);
}

// lua_sethook is made to be called from a signal handler. Kernels watch for this hook too.
static void on_interrupt(int number) {
    (void)number;
    lua_sethook(running, raise_interrupt, LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT,
                1);
}

int onset_host_protect(lua_State *L) {
    luaL_checktype(L, 2, LUA_TFUNCTION);
    lua_pushvalue(L, 1);
    lua_insert(L, 3);
    struct sigaction previous;
    running = L;
    listen_once(&previous);
    int status = lua_pcall(L, lua_gettop(L) - 3, LUA_MULTRET, 2);
    sigaction(SIGINT, &previous, NULL);
    if (lua_gethook(L) == raise_interrupt) lua_sethook(L, NULL, 0, 0);
    luaL_checkstack(L, 1, NULL);
    lua_pushboolean(L, status == LUA_OK);
    lua_replace(L, 2);
    return lua_gettop(L) - 1;
}
