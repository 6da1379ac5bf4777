#include "bind/module.h"

#include <gsl/gsl_errno.h>

#include "bind/kit.h"

static int open_native(lua_State *L) {
    gsl_set_error_handler_off(); // the default aborts
    lua_newtable(L);
    onset_open_array(L);
    onset_open_chains(L);
    onset_open_csv(L);
    onset_open_density(L);
    onset_open_detector(L);
    onset_open_diagnostics(L);
    onset_open_events(L);
    onset_open_family(L);
    onset_open_function(L);
    onset_open_graph(L);
    onset_open_mixture(L);
    onset_open_numbers(L);
    onset_open_scale(L);
    onset_open_study(L);
    onset_open_switchpoint(L);
    onset_open_system(L);
    onset_open_target(L);
    onset_open_vlmc(L);
    return 1;
}

static int open_source(lua_State *L) {
    const onset_source *source = lua_touserdata(L, lua_upvalueindex(1));
    if (luaL_loadbufferx(L, (const char *)source->text, source->size, source->chunk_name, "t"))
        return lua_error(L);
    lua_pushstring(L, source->name);
    lua_call(L, 1, 1);
    return 1;
}

void onset_preload(lua_State *L) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_pushcfunction(L, open_native);
    lua_setfield(L, -2, "onset.native");
    for (const onset_source *source = onset_sources; source->name; source++) {
        lua_pushlightuserdata(L, (void *)source);
        lua_pushcclosure(L, open_source, 1);
        lua_setfield(L, -2, source->name);
    }
    lua_pop(L, 1);
}

int luaopen_onset(lua_State *L) {
    onset_preload(L);
    lua_getfield(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    lua_getfield(L, -1, "onset");
    lua_call(L, 0, 1);
    return 1;
}
