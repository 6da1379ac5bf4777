#include "core/csv.h"

#include <iconv.h>

#include "bind/array.h"

static const char TYPE[] = "onset.csv";

static int release(lua_State *L) {
    onset_csv_free(luaL_checkudata(L, 1, TYPE));
    return 0;
}

// Pushes a list with { numbers, texts, first_line } for each column. The numbers are those
// below the first row; texts are keyed by row, with 0 for the first.
static void push_columns(lua_State *L, const onset_csv *table) {
    const double *numbers = table->numbers.items;
    const onset_csv_text *texts = table->texts.items;
    const char *characters = table->characters.items;
    lua_createtable(L, (int)table->columns, 0);
    for (size_t j = 0; j < table->columns; j++) {
        lua_newtable(L);
        double *column = onset_push_array(L, table->rows - 1, 0)->data;
        for (size_t i = 1; i < table->rows; i++) column[i - 1] = numbers[i * table->columns + j];
        lua_setfield(L, -2, "numbers");
        lua_newtable(L);
        lua_setfield(L, -2, "texts");
        lua_rawseti(L, -2, (lua_Integer)j + 1);
    }
    // Backwards, so that the first text below the first row is the last to set its line.
    for (size_t k = table->texts.count; k-- > 0 && table->columns > 0;) {
        const size_t row = texts[k].cell / table->columns, j = texts[k].cell % table->columns;
        lua_rawgeti(L, -1, (lua_Integer)j + 1);
        if (row > 0) {
            lua_pushinteger(L, (lua_Integer)texts[k].line);
            lua_setfield(L, -2, "first_line");
        }
        lua_getfield(L, -1, "texts");
        lua_pushlstring(L, characters + texts[k].start, texts[k].length);
        lua_rawseti(L, -2, (lua_Integer)row);
        lua_pop(L, 2);
    }
}

// native.parse_csv(text, delimiter, decimal, missing, as_text): see core/csv.h.
static int parse_csv(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    onset_csv_format format = {.delimiter = *luaL_checkstring(L, 2),
                               .decimal = *luaL_checkstring(L, 3)};
    format.missing = luaL_checklstring(L, 4, &format.missing_size);
    format.as_text = luaL_checklstring(L, 5, &format.as_text_size);
    onset_csv *table = onset_push_object(L, TYPE, sizeof *table, 0);
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_csv_parse(table, bytes, size, &format, &call.job);
    if (status == ONSET_OK) push_columns(L, table);
    onset_csv_free(table);
    return onset_call_finish(L, &call.job, status, 1);
}

// native.decode(bytes, encoding) gives UTF-8 text and whether that is all of it, or else nothing
// for an unknown encoding.
static int decode(lua_State *L) {
    size_t left;
    char *in = (char *)luaL_checklstring(L, 1, &left);
    const char *encoding = luaL_checkstring(L, 2);
    luaL_Buffer buffer;
    size_t room = 4 * left;
    char *const start = luaL_buffinitsize(L, &buffer, room), *out = start;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) return 0;
    const bool complete = iconv(converter, &in, &left, &out, &room) != (size_t)-1;
    iconv_close(converter);
    luaL_pushresultsize(&buffer, (size_t)(out - start));
    lua_pushboolean(L, complete);
    return 2;
}

void onset_open_csv(lua_State *L) {
    static const luaL_Reg methods[] = {{NULL, NULL}};
    static const luaL_Reg functions[] = {
        {"parse_csv", parse_csv}, {"decode", decode}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    luaL_setfuncs(L, functions, 0);
}
