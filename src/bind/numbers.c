// The special functions and variates that compiled code has, for plain Lua to call too.
#include "bind/kit.h"
#include "graph/operations.h"

static int apply_special(lua_State *L) {
    onset_op op = (onset_op)lua_tointeger(L, lua_upvalueindex(1));
    lua_pushnumber(L, onset_op_apply(op, luaL_checknumber(L, 1), 0, 0));
    return 1;
}

// variate(seed, salt, stream, index, slot, ...)
static int draw_variate(lua_State *L) {
    uint64_t word[4];
    for (int i = 0; i < 4; i++) word[i] = (uint64_t)luaL_checkinteger(L, i + 1);
    const onset_address at = {{word[0], word[1]}, word[2], word[3]};
    onset_op op = (onset_op)lua_tointeger(L, lua_upvalueindex(1));
    lua_pushnumber(L, onset_op_draw(op, &at, luaL_checknumber(L, 5), luaL_optnumber(L, 6, 0),
                                    luaL_optnumber(L, 7, 0)));
    return 1;
}

static void add_operation(lua_State *L, onset_op op) {
    lua_pushinteger(L, op);
    lua_pushcclosure(L, onset_op_is_random(op) ? draw_variate : apply_special, 1);
    lua_setfield(L, -2, onset_op_name(op));
}

void onset_open_numbers(lua_State *L) {
    static const onset_op specials[] = {ONSET_OP_LGAMMA, ONSET_OP_LOG1P, ONSET_OP_EXPM1,
                                        ONSET_OP_TANH};
    lua_newtable(L);
    for (size_t i = 0; i < sizeof specials / sizeof *specials; i++) add_operation(L, specials[i]);
    lua_setfield(L, -2, "special");

    lua_newtable(L);
    for (int op = ONSET_OP_UNIFORM; op < ONSET_OP_COUNT; op++) add_operation(L, (onset_op)op);
    lua_setfield(L, -2, "variate");
}
