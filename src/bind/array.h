// onset.array: a fixed number of doubles, as a series or as rows.
#ifndef ONSET_BIND_ARRAY_H
#define ONSET_BIND_ARRAY_H

#include "bind/kit.h"

typedef struct {
    size_t count; // of numbers, or of rows
    size_t width; // of a row, or 0 where the elements are numbers
    double *data;
} onset_array;

static inline size_t onset_width_or_one(size_t width) { return width ? width : 1; }

static inline size_t onset_array_size(const onset_array *array) {
    return array->count * onset_width_or_one(array->width);
}

// The contents are left for the caller to fill.
onset_array *onset_push_array(lua_State *L, size_t count, size_t width);
// The same, as a field of the table on top of the stack.
double *onset_add_array(lua_State *L, const char *key, size_t count, size_t width);
onset_array *onset_test_array(lua_State *L, int index);
onset_array *onset_check_array(lua_State *L, int index);

// An array whose elements each hold `size` numbers.
onset_array *onset_check_rows(lua_State *L, int index, size_t size);

// Pushes a number if `width` is 0, and else a list.
void onset_push_row(lua_State *L, const double *values, size_t width, size_t stride);

// Reads a number if `width` is 0, and else a list or array, for which a lone NaN also stands. It
// may leave a few values on the stack. On failure, it pushes a message and returns false.
bool onset_read_row(lua_State *L, int index, double *values, size_t width, size_t stride);

// native.array(series [, width]): the series as an array, itself if it is one.
int onset_array_from_series(lua_State *L);

extern const luaL_Reg onset_array_methods[], onset_array_arithmetic[];

#endif
