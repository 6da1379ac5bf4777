// The little that Lua's own libraries lack.
#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "bind/kit.h"
#include "core/files.h"
#include "core/isa.h"

// native.replace_file(path, bytes) gives true, or nil and a message.
static int replace_file(lua_State *L) {
    size_t size;
    const char *path = luaL_checkstring(L, 1), *bytes = luaL_checklstring(L, 2, &size);
    errno = onset_replace_file(path, bytes, size);
    return luaL_fileresult(L, errno == 0, path);
}

static int is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty((int)luaL_checkinteger(L, 1)));
    return 1;
}

static int seconds(lua_State *L) {
    lua_pushnumber(L, onset_seconds());
    return 1;
}

// Short enough to survive printing as a float, and to be typed back in.
static int fresh_seed(lua_State *L) {
    uint64_t bits;
    if (getentropy(&bits, sizeof bits) != 0) return luaL_error(L, "the system gave no random seed");
    lua_pushinteger(L, (lua_Integer)(bits >> 20));
    return 1;
}

static int instruction_set(lua_State *L) {
    lua_pushstring(L, onset_isa_name(onset_isa_chosen()));
    return 1;
}

void onset_open_system(lua_State *L) {
    static const luaL_Reg functions[] = {{"replace_file", replace_file},
                                         {"is_terminal", is_terminal},
                                         {"seconds", seconds},
                                         {"fresh_seed", fresh_seed},
                                         {"instruction_set", instruction_set},
                                         {"threads", onset_set_threads},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
    lua_pushliteral(L, ONSET_VERSION);
    lua_setfield(L, -2, "version");
}
