#include <lauxlib.h>
#include <locale.h>
#include <lualib.h>
#include <stdio.h>

#include "bind/module.h"
#include "host/host.h"

// Takes the program's arguments, and returns its exit status.
static int run(lua_State *L) {
    static const luaL_Reg host[] = {{"protect", onset_host_protect},
                                    {"read_line", onset_host_read_line},
                                    {"open_history", onset_host_open_history},
                                    {NULL, NULL}};
    char **arguments = lua_touserdata(L, 1);
    luaL_openlibs(L);
    onset_preload(L);
    lua_getglobal(L, "require");
    lua_pushliteral(L, "onset.cli");
    lua_call(L, 1, 1);
    luaL_newlib(L, host);
    lua_newtable(L);
    for (int i = 0; arguments[i]; i++) {
        lua_pushstring(L, arguments[i]);
        lua_rawseti(L, -2, i);
    }
    lua_call(L, 2, 1);
    return 1;
}

int main(int count, char **arguments) {
    (void)count;
    (void)setlocale(LC_CTYPE, ""); // for readline; LC_NUMERIC would change how numbers are read
    lua_State *L = luaL_newstate();
    if (!L) {
        (void)fputs("onset: not enough memory\n", stderr);
        return 1;
    }
    lua_pushcfunction(L, run);
    lua_pushlightuserdata(L, arguments);
    int status = 1;
    if (lua_pcall(L, 1, 1, 0) == LUA_OK)
        status = (int)lua_tointeger(L, -1);
    else
        (void)fprintf(stderr, "onset: %s\n", lua_tostring(L, -1));
    lua_close(L);
    return status;
}
