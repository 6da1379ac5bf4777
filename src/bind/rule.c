#include "bind/rule.h"

#include "bind/function.h"

onset_rule onset_check_rule(lua_State *L, int table) {
    enum { GEOMETRIC, UNIFORM, ROBERTS, CUSUM };
    static const char *const kinds[] = {"geometric", "uniform", "roberts", "cusum", "custom", NULL};
    luaL_checktype(L, table, LUA_TTABLE);
    lua_getfield(L, table, "kind");
    const int kind = luaL_checkoption(L, -1, NULL, kinds);
    lua_pop(L, 1);
    switch (kind) {
    case GEOMETRIC:
        return onset_rule_geometric(onset_number_field(L, table, "lower"),
                                    onset_number_field(L, table, "p"));
    case UNIFORM:
        return onset_rule_uniform(onset_number_field(L, table, "lower"),
                                  onset_number_field(L, table, "upper"));
    case ROBERTS: return onset_rule_shiryaev_roberts();
    case CUSUM: return onset_rule_cusum();
    default: break;
    }
    lua_getfield(L, table, "step");
    const onset_function *step = &onset_check_scorer(L, -1)->function;
    luaL_argcheck(L, step->inputs == 2, table, "a step takes the statistic and z");
    lua_pop(L, 1);
    return onset_rule_custom(onset_number_field(L, table, "start"), step);
}
