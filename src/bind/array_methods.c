#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bind/array.h"
#include "core/sort.h"
#include "graph/operations.h"

static int to_table(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    lua_createtable(L, array->count < INT32_MAX ? (int)array->count : 0, 0);
    for (size_t i = 0; i < array->count; i++) {
        onset_push_row(L, array->data + i * onset_width_or_one(array->width), array->width, 1);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return 1;
}

static int row_width(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    lua_pushinteger(L, (lua_Integer)array->width);
    return array->width > 0;
}

static int slice(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    const lua_Integer count = (lua_Integer)array->count;
    const lua_Integer first = luaL_optinteger(L, 2, 1), last = luaL_optinteger(L, 3, count);
    luaL_argcheck(L, first >= 1 && first <= count + 1, 2, "outside the array");
    luaL_argcheck(L, last >= first - 1 && last <= count, 3, "outside the array");
    onset_array *part = onset_push_array(L, (size_t)(last - first + 1), array->width);
    memcpy(part->data, array->data + (size_t)(first - 1) * onset_width_or_one(array->width),
           onset_array_size(part) * sizeof(double));
    return 1;
}

static int column(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    const size_t j = onset_check_size(L, 2) - 1, width = onset_width_or_one(array->width);
    luaL_argcheck(L, j < width, 2, "no such column");
    double *values = onset_push_array(L, array->count, 0)->data;
    for (size_t i = 0; i < array->count; i++) values[i] = array->data[i * width + j];
    return 1;
}

static int compare_numbers(const void *a, const void *b) {
    const double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

// Without the missing values.
static int present(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    luaL_argcheck(L, array->width <= 1, 1, "expected numbers, not rows; take a column first");
    onset_array *result = onset_push_array(L, array->count, 0);
    result->count = 0;
    for (size_t i = 0; i < array->count; i++)
        if (!isnan(array->data[i])) result->data[result->count++] = array->data[i];
    return 1;
}

// Likewise, as they have no place in an order.
static int sorted(lua_State *L) {
    present(L);
    const onset_array *result = lua_touserdata(L, -1);
    qsort(result->data, result->count, sizeof *result->data, compare_numbers);
    return 1;
}

// The positions that would sort the array, with those of missing values left out.
static int order(lua_State *L) {
    const onset_array *array = onset_check_rows(L, 1, 1);
    onset_ranked *items = lua_newuserdatauv(L, 2 * array->count * sizeof *items, 0);
    size_t count = 0;
    for (size_t i = 0; i < array->count; i++)
        if (!isnan(array->data[i])) items[count++] = (onset_ranked){array->data[i], i + 1};
    onset_sort(items, items + count, count);
    double *positions = onset_push_array(L, count, 0)->data;
    for (size_t i = 0; i < count; i++) positions[i] = (double)items[i].place;
    return 1;
}

// The rows end to end.
static int flat(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    memcpy(onset_push_array(L, onset_array_size(array), 0)->data, array->data,
           onset_array_size(array) * sizeof(double));
    return 1;
}

typedef struct {
    double count, sum, squares;
} summary;

// Of the values that are not missing, with sums taken about `centre`.
static summary summarise(lua_State *L, double centre) {
    const onset_array *array = onset_check_array(L, 1);
    summary all = {0};
    for (size_t i = 0, size = onset_array_size(array); i < size; i++) {
        const double x = array->data[i];
        if (isnan(x)) continue;
        all.count++;
        all.sum += x - centre;
        all.squares += (x - centre) * (x - centre);
    }
    return all;
}

static int push_number(lua_State *L, double value) {
    lua_pushnumber(L, value);
    return 1;
}

static int total(lua_State *L) { return push_number(L, summarise(L, 0).sum); }

// The least of the values times `sign`, times that again. A comparison passes over a missing one.
static int extreme(lua_State *L, double sign) {
    const onset_array *array = onset_check_array(L, 1);
    const size_t size = onset_array_size(array);
    size_t first = 0;
    while (first < size && isnan(array->data[first])) first++;
    if (first == size) return push_number(L, NAN);
    double found = sign * array->data[first];
    for (size_t i = first; i < size; i++)
        found = sign * array->data[i] < found ? sign * array->data[i] : found;
    return push_number(L, sign * found);
}

static int least(lua_State *L) { return extreme(L, 1); }
static int most(lua_State *L) { return extreme(L, -1); }

static int mean(lua_State *L) {
    summary all = summarise(L, 0);
    return push_number(L, all.sum / all.count);
}

static int standard_deviation(lua_State *L) {
    summary all = summarise(L, 0);
    all = summarise(L, all.sum / all.count);
    return push_number(L, all.count > 1 ? sqrt(all.squares / (all.count - 1)) : NAN);
}

static int count_missing(lua_State *L) {
    const onset_array *array = onset_check_array(L, 1);
    lua_Integer count = 0;
    for (size_t i = 0, size = onset_array_size(array); i < size; i++)
        count += isnan(array->data[i]) != 0;
    lua_pushinteger(L, count);
    return 1;
}

const luaL_Reg onset_array_methods[] = {
    {"totable", to_table},
    {"width", row_width},
    {"slice", slice},
    {"column", column},
    {"present", present},
    {"sorted", sorted},
    {"order", order},
    {"flat", flat},
    {"sum", total},
    {"min", least},
    {"max", most},
    {"mean", mean},
    {"sd", standard_deviation},
    {"count_missing", count_missing},
    {NULL, NULL},
};

// An operand as an array, or NULL for a number. A list is converted in its place on the stack.
static const onset_array *operand_at(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER) return NULL;
    lua_pushcfunction(L, onset_array_from_series);
    lua_pushvalue(L, index);
    lua_call(L, 1, 1);
    if (lua_isnil(L, -1))
        luaL_error(L, "array arithmetic takes arrays, lists of numbers and numbers");
    lua_replace(L, index);
    return onset_check_array(L, index);
}

static int combine(lua_State *L, onset_op op) {
    const onset_array *a = operand_at(L, 1), *b = operand_at(L, 2);
    const onset_array *shape = a ? a : onset_check_array(L, 2);
    if (a && b && (a->count != b->count || a->width != b->width))
        return luaL_error(L, "arrays differ in shape: %I by %I and %I by %I", (lua_Integer)a->count,
                          (lua_Integer)onset_width_or_one(a->width), (lua_Integer)b->count,
                          (lua_Integer)onset_width_or_one(b->width));
    const double x = lua_tonumber(L, 1), y = lua_tonumber(L, 2);
    double *out = onset_push_array(L, shape->count, shape->width)->data;
    for (size_t i = 0, size = onset_array_size(shape); i < size; i++)
        out[i] = onset_op_apply(op, a ? a->data[i] : x, b ? b->data[i] : y, 0);
    return 1;
}

static int add(lua_State *L) { return combine(L, ONSET_OP_ADD); }
static int subtract(lua_State *L) { return combine(L, ONSET_OP_SUB); }
static int multiply(lua_State *L) { return combine(L, ONSET_OP_MUL); }
static int divide(lua_State *L) { return combine(L, ONSET_OP_DIV); }
static int modulo(lua_State *L) { return combine(L, ONSET_OP_MOD); }
static int power(lua_State *L) { return combine(L, ONSET_OP_POW); }
static int negate(lua_State *L) { return combine(L, ONSET_OP_NEG); }

static int floor_divide(lua_State *L) {
    divide(L);
    const onset_array *quotient = onset_check_array(L, -1);
    for (size_t i = 0; i < onset_array_size(quotient); i++)
        quotient->data[i] = floor(quotient->data[i]);
    return 1;
}

const luaL_Reg onset_array_arithmetic[] = {
    {"__add", add},    {"__sub", subtract},      {"__mul", multiply},
    {"__div", divide}, {"__mod", modulo},        {"__pow", power},
    {"__unm", negate}, {"__idiv", floor_divide}, {NULL, NULL},
};
