#include "bind/target.h"

#include <stdlib.h>

#include "bind/array.h"
#include "bind/function.h"

static const char TYPE[] = "onset.target";

const onset_target *onset_check_target(lua_State *L, int index) {
    const onset_target *target = luaL_checkudata(L, index, TYPE);
    luaL_argcheck(L, target->size > 0, index, "the target has been released");
    return target;
}

const onset_program *onset_program_field(lua_State *L, int table, const char *key) {
    const onset_handle *handle =
        lua_getfield(L, table, key) == LUA_TNIL ? NULL : onset_check_handle(L, -1);
    if (handle && handle->kind != ONSET_HANDLE_PROGRAM)
        luaL_error(L, "'%s' must be a program", key);
    lua_pop(L, 1);
    return handle ? &handle->program : NULL;
}

static int release(lua_State *L) {
    onset_target *target = luaL_checkudata(L, 1, TYPE);
    for (size_t k = 0; k < target->plate_count; k++) onset_plate_close(&target->plates[k]);
    *target = (onset_target){0};
    return 0;
}

// Element i, from 0, of the list on top of the stack, which must be below `bound`.
static uint32_t index_at(lua_State *L, size_t i, size_t bound) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    const size_t index = onset_check_size(L, -1);
    if (index >= bound) luaL_error(L, "an index is out of range");
    lua_pop(L, 1);
    return (uint32_t)index;
}

static size_t push_list(lua_State *L, int table, const char *key) {
    if (lua_getfield(L, table, key) != LUA_TTABLE) luaL_error(L, "'%s' must be a list", key);
    return lua_rawlen(L, -1);
}

// { rows, features, lists, shared, folds, gradient, value }, whose lists are end to end.
static void read_plate(lua_State *L, int table, onset_plate *plate, size_t exports) {
    enum { FOLD_SIZE = 5 };
    plate->rows = (size_t)onset_number_field(L, table, "rows");
    plate->gradient = onset_program_field(L, table, "gradient");
    plate->value = onset_program_field(L, table, "value");
    lua_getfield(L, table, "features");
    const onset_array *features = onset_check_array(L, -1);
    plate->feature_count = features->width;
    plate->fold_count = push_list(L, table, "folds") / FOLD_SIZE;
    if (!plate->gradient || features->count != plate->rows ||
        plate->gradient->function.inputs < plate->feature_count)
        luaL_error(L, "a plate's parts do not fit together");
    const onset_function *function = &plate->gradient->function;
    plate->list_count = function->inputs - plate->feature_count;
    if (onset_plate_open(plate, features->data) != ONSET_OK) luaL_error(L, "not enough memory");
    for (size_t k = 0, at = 0; k < plate->fold_count; k++) {
        onset_fold *fold = &plate->folds[k];
        fold->kind = (onset_fold_kind)index_at(L, at++, ONSET_FOLD_LOG + 1);
        fold->a = index_at(L, at++, function->outputs);
        fold->b = index_at(L, at++, function->outputs);
        fold->factor = index_at(L, at++, function->outputs);
        fold->total = index_at(L, at++, exports + 1);
    }
    push_list(L, table, "lists");
    for (size_t i = 0; i < plate->list_count * plate->rows; i++)
        plate->lists[i] = index_at(L, i, exports);
    push_list(L, table, "shared");
    for (size_t i = 0; i < function->parameters; i++) plate->shared[i] = index_at(L, i, exports);
    onset_plate_fix(plate);
}

// native.target { dim, size, program, export_count, term_count, plates }, or { dim, size, callback
// }
static int new_target(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const onset_program *program = onset_program_field(L, 1, "program");
    const size_t plate_count = program ? push_list(L, 1, "plates") : 0;
    const int plates = lua_gettop(L);
    onset_target *target =
        onset_push_object(L, TYPE, sizeof *target + plate_count * sizeof(onset_plate), 1);
    onset_keep(L, 1, 1);
    target->dim = (size_t)onset_number_field(L, 1, "dim");
    target->size = (size_t)onset_number_field(L, 1, "size");
    if (!program) {
        lua_getfield(L, 1, "callback");
        target->callback = &onset_check_scorer(L, -1)->function;
        luaL_argcheck(L, target->callback->inputs == target->size, 1, "the callback does not fit");
        lua_pop(L, 1);
        return 1;
    }
    target->program = program;
    target->export_count = (size_t)onset_number_field(L, 1, "export_count");
    target->term_count = (size_t)onset_number_field(L, 1, "term_count");
    luaL_argcheck(L,
                  program->function.parameters == target->size &&
                      program->function.inputs == target->export_count + 1 &&
                      program->function.outputs ==
                          1 + target->dim + target->export_count + target->term_count,
                  1, "the program does not fit");
    target->plates = (onset_plate *)(target + 1);
    for (const int top = lua_gettop(L); target->plate_count < plate_count; lua_settop(L, top)) {
        lua_rawgeti(L, plates, (lua_Integer)target->plate_count + 1);
        read_plate(L, top + 1, &target->plates[target->plate_count++], target->export_count);
    }
    return 1;
}

// target:evaluate(point) gives the log density and its gradient.
static int evaluate(lua_State *L) {
    const onset_target *target = onset_check_target(L, 1);
    double *point = onset_push_array(L, target->size, 0)->data, value = 0;
    if (!onset_read_row(L, 2, point, target->size, 1)) return lua_error(L);
    onset_arena sizing = {0};
    onset_probe_make(target, 0, &sizing);
    onset_arena arena = {.memory = (char *)onset_push_zeroed(L, sizing.used)};
    onset_probe probe = onset_probe_make(target, 0, &arena);
    double *gradient = onset_push_array(L, target->dim, 0)->data;
    for (size_t i = 0; i < target->dim; i++) gradient[i] = 0;
    onset_job job = {.host = L};
    const onset_status status =
        onset_probe_evaluate(&probe, point, &value, target->callback ? NULL : gradient, &job);
    if (status == ONSET_OK) {
        lua_pushnumber(L, value);
        lua_insert(L, -2);
    }
    return onset_call_finish(L, &job, status, 2);
}

static int cost(lua_State *L) {
    lua_pushnumber(L, onset_target_cost(onset_check_target(L, 1)));
    return 1;
}

void onset_open_target(lua_State *L) {
    static const luaL_Reg methods[] = {{"evaluate", evaluate}, {"cost", cost}, {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    lua_pushcfunction(L, new_target);
    lua_setfield(L, -2, "target");
}
