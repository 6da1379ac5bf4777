// Lua numbers and lists to C doubles, and back.
#include <math.h>

#include "bind/array.h"

// Popping each element would add a third to the time of reading a short row.
enum { UNPOPPED = 8 };

void onset_push_row(lua_State *L, const double *values, size_t width, size_t stride) {
    if (width == 0) {
        lua_pushnumber(L, *values);
        return;
    }
    lua_createtable(L, (int)width, 0);
    for (size_t j = 0; j < width; j++) {
        lua_pushnumber(L, values[j * stride]);
        lua_rawseti(L, -2, (lua_Integer)j + 1);
    }
}

static bool reject(lua_State *L, int index, size_t width) {
    const onset_array *array = onset_test_array(L, index);
    if (array || lua_istable(L, index))
        lua_pushfstring(L, "a row of %I",
                        (lua_Integer)(array ? array->count : lua_rawlen(L, index)));
    else if (lua_type(L, index) == LUA_TSTRING)
        lua_pushfstring(L, "the string \"%s\"", lua_tostring(L, index));
    else
        lua_pushfstring(L, lua_isnoneornil(L, index) ? "nil" : "a %s", luaL_typename(L, index));
    if (width == 0)
        lua_pushfstring(L, "expected a number, got %s", lua_tostring(L, -1));
    else
        lua_pushfstring(L, "expected a row of %I numbers, got %s", (lua_Integer)width,
                        lua_tostring(L, -1));
    return false;
}

bool onset_read_row(lua_State *L, int index, double *values, size_t width, size_t stride) {
    const int type = lua_type(L, index);
    if (type == LUA_TNUMBER) {
        *values = lua_tonumber(L, index);
        if (width > 1 && !isnan(*values)) return reject(L, index, width);
        for (size_t j = 1; j < width; j++) values[j * stride] = NAN;
        return true;
    }
    if (type == LUA_TTABLE && width > 0 && lua_rawlen(L, index) == width) {
        for (size_t j = 0; j < width; j++) {
            if (lua_rawgeti(L, index, (lua_Integer)j + 1) != LUA_TNUMBER) {
                reject(L, lua_gettop(L), 0);
                lua_pushfstring(L, "element %I: %s", (lua_Integer)j + 1, lua_tostring(L, -1));
                return false;
            }
            values[j * stride] = lua_tonumber(L, -1);
            if (j % UNPOPPED == UNPOPPED - 1) lua_pop(L, UNPOPPED);
        }
        return true;
    }
    const onset_array *row = onset_test_array(L, index);
    if (!row || width == 0 || row->width != 0 || row->count != width)
        return reject(L, index, width);
    for (size_t j = 0; j < width; j++) values[j * stride] = row->data[j];
    return true;
}

// Returns nil and a failure, whose reason is on top of the stack.
static int fail_at(lua_State *L, size_t position) {
    lua_pushnil(L);
    lua_createtable(L, 0, 2);
    lua_pushvalue(L, -3);
    lua_setfield(L, -2, "reason");
    if (position > 0) {
        lua_pushinteger(L, (lua_Integer)position);
        lua_setfield(L, -2, "position");
    }
    return 2;
}

// That of the first element which is not a missing value.
static size_t guess_width(lua_State *L, size_t count) {
    for (size_t i = 0; i < count; i++) {
        lua_geti(L, 1, (lua_Integer)i + 1);
        const onset_array *row = onset_test_array(L, -1);
        size_t width = row ? row->count : lua_istable(L, -1) ? lua_rawlen(L, -1) : 0;
        bool missing = isnan(lua_tonumber(L, -1));
        lua_pop(L, 1);
        if (!missing) return width;
    }
    return 0;
}

// The length operator may stop at any nil, which would silently drop the rest of a series. A long
// list is stored in order, so the search need only start at its end.
static bool continues_past(lua_State *L, size_t count) {
    if (count < 4096)
        lua_pushnil(L);
    else
        lua_pushinteger(L, (lua_Integer)count);
    for (; lua_next(L, 1); lua_pop(L, 1))
        if (count == 0 || (lua_isinteger(L, -2) && lua_tointeger(L, -2) > (lua_Integer)count))
            return true;
    return false;
}

int onset_array_from_series(lua_State *L) {
    const onset_array *given = onset_test_array(L, 1);
    const bool any_width = lua_isnoneornil(L, 2);
    size_t width = any_width ? 0 : onset_check_size(L, 2);
    lua_settop(L, 1);
    if (given && (any_width || given->width == width)) return 1;
    if (!given && !lua_istable(L, 1)) {
        lua_pushfstring(L, "expected a list or an array, got %s", luaL_typename(L, 1));
        return fail_at(L, 0);
    }
    const size_t count = (size_t)luaL_len(L, 1);
    if (!given && count == lua_rawlen(L, 1) && continues_past(L, count)) {
        lua_pushstring(L, count ? "expected a value, got nil (onset.missing marks a gap)"
                                : "expected a list, got a table with no first element");
        return fail_at(L, count ? count + 1 : 0);
    }
    if (any_width) width = guess_width(L, count);
    double *row = onset_push_array(L, count, width)->data;
    for (size_t i = 0; i < count; i++, row += onset_width_or_one(width)) {
        lua_geti(L, 1, (lua_Integer)i + 1);
        if (!onset_read_row(L, 3, row, width, 1)) return fail_at(L, i + 1);
        lua_settop(L, 2);
    }
    return 1;
}
