#include "bind/array.h"

#include <math.h>
#include <string.h>

static const char TYPE[] = "onset.array";
#define MOST_NUMBERS 4e9

onset_array *onset_push_array(lua_State *L, size_t count, size_t width) {
    if ((double)count * (double)onset_width_or_one(width) > MOST_NUMBERS)
        luaL_error(L, "an array holds at most 4e9 numbers");
    size_t bytes = count * onset_width_or_one(width) * sizeof(double);
    onset_array *array = lua_newuserdatauv(L, sizeof *array + bytes, 1);
    *array = (onset_array){count, width, (double *)(array + 1)};
    luaL_setmetatable(L, TYPE);
    return array;
}

double *onset_add_array(lua_State *L, const char *key, size_t count, size_t width) {
    double *data = onset_push_array(L, count, width)->data;
    lua_setfield(L, -2, key);
    return data;
}

onset_array *onset_test_array(lua_State *L, int index) { return luaL_testudata(L, index, TYPE); }
onset_array *onset_check_array(lua_State *L, int index) { return luaL_checkudata(L, index, TYPE); }

onset_array *onset_check_rows(lua_State *L, int index, size_t size) {
    onset_array *array = onset_check_array(L, index);
    luaL_argcheck(L, onset_width_or_one(array->width) == size, index, "rows of the wrong length");
    return array;
}

// The 0-based place that argument 2 names, or SIZE_MAX.
static size_t place_of_key(lua_State *L, const onset_array *array) {
    lua_Integer key = lua_type(L, 2) == LUA_TNUMBER ? lua_tointeger(L, 2) : 0;
    return key >= 1 && (size_t)key <= array->count ? (size_t)key - 1 : SIZE_MAX;
}

// The elements at a list or array of positions.
static int gather(lua_State *L, const onset_array *array) {
    lua_pushcfunction(L, onset_array_from_series);
    lua_pushvalue(L, 2);
    lua_call(L, 1, 1);
    const onset_array *positions = onset_test_array(L, -1);
    if (!positions || positions->width)
        return luaL_error(L, "an array's index must be a position, or a series of them");
    const size_t size = onset_width_or_one(array->width);
    double *out = onset_push_array(L, positions->count, array->width)->data;
    for (size_t i = 0; i < positions->count; i++, out += size) {
        const double position = positions->data[i];
        if (!(position >= 1 && position <= (double)array->count && position == floor(position)))
            return luaL_error(L, "index %f is outside this array of %I", position,
                              (lua_Integer)array->count);
        memcpy(out, array->data + ((size_t)position - 1) * size, size * sizeof *out);
    }
    return 1;
}

// A row is a view, so that a[i][j] = x changes the array.
static int index_array(lua_State *L) {
    // Quicker than a check by name, which would cost more than all the rest.
    const bool is_sure =
        lua_getmetatable(L, 1) && lua_rawequal(L, -1, lua_upvalueindex(2)) && lua_isuserdata(L, 1);
    const onset_array *array = is_sure ? lua_touserdata(L, 1) : onset_check_array(L, 1);
    size_t place = place_of_key(L, array);
    if (place == SIZE_MAX) {
        if (lua_istable(L, 2) || lua_isuserdata(L, 2)) return gather(L, array);
        lua_pushvalue(L, 2);
        lua_rawget(L, lua_upvalueindex(1));
    } else if (array->width == 0) {
        lua_pushnumber(L, array->data[place]);
    } else {
        onset_array *row = onset_push_array(L, 0, 0);
        *row = (onset_array){array->width, 0, array->data + place * array->width};
        onset_keep(L, 1, 1);
    }
    return 1;
}

static int assign_element(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    size_t place = place_of_key(L, array), size = onset_width_or_one(array->width);
    if (place == SIZE_MAX)
        return luaL_error(L, "index %s is outside this array of %I", luaL_tolstring(L, 2, NULL),
                          (lua_Integer)array->count);
    double number, *values = array->width ? onset_push_array(L, size, 0)->data : &number;
    if (!onset_read_row(L, 3, values, array->width, 1))
        return luaL_error(L, "%s", lua_tostring(L, -1));
    memcpy(array->data + place * size, values, size * sizeof *values);
    return 0;
}

static int count_elements(lua_State *L) {
    lua_pushinteger(L, (lua_Integer)onset_check_array(L, 1)->count);
    return 1;
}

static int is_array(lua_State *L) {
    lua_pushboolean(L, onset_test_array(L, 1) != NULL);
    return 1;
}

static int filled_array(lua_State *L) {
    double value = luaL_checknumber(L, 2);
    onset_array *array = onset_push_array(L, onset_check_size(L, 1), 0);
    for (size_t i = 0; i < array->count; i++) array->data[i] = value;
    return 1;
}

// native.join(arrays) sets them side by side, as rows.
static int join_arrays(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    size_t count = 0, width = 0;
    const lua_Integer parts = (lua_Integer)lua_rawlen(L, 1);
    for (lua_Integer k = 1; k <= parts; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, k);
        const onset_array *part = onset_check_array(L, -1);
        luaL_argcheck(L, k == 1 || part->count == count, 1, "differ in length");
        count = part->count;
        width += onset_width_or_one(part->width);
    }
    double *column = onset_push_array(L, count, width)->data;
    for (lua_Integer k = 1; k <= parts; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, k);
        const onset_array *part = lua_touserdata(L, -1);
        const size_t size = onset_width_or_one(part->width);
        for (size_t i = 0; i < count; i++)
            for (size_t j = 0; j < size; j++) column[i * width + j] = part->data[i * size + j];
        column += size;
    }
    return 1;
}

void onset_open_array(lua_State *L) {
    static const luaL_Reg access[] = {
        {"__newindex", assign_element}, {"__len", count_elements}, {NULL, NULL}};
    static const luaL_Reg functions[] = {{"array", onset_array_from_series},
                                         {"is_array", is_array},
                                         {"filled", filled_array},
                                         {"join", join_arrays},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
    luaL_newmetatable(L, TYPE);
    luaL_setfuncs(L, access, 0);
    luaL_setfuncs(L, onset_array_arithmetic, 0);
    lua_newtable(L);
    luaL_setfuncs(L, onset_array_methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -4, "array_methods");
    lua_pushvalue(L, -2);
    lua_pushcclosure(L, index_array, 2);
    lua_setfield(L, -2, "__index");
    lua_setfield(L, -2, "array_metatable");
}
