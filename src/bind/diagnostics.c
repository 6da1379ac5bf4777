#include <gsl/gsl_cdf.h>
#include <string.h>

#include "bind/array.h"
#include "mcmc/mixing.h"
#include "mcmc/summary.h"

// native.summarise(chains, mass) takes arrays of one shape, and gives a row for each of their
// columns.
static int summarise(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    onset_sample sample = {.chain_count = lua_rawlen(L, 1), .mass = luaL_checknumber(L, 2)};
    const double **chains = lua_newuserdatauv(L, sample.chain_count * sizeof *chains, 0);
    for (size_t k = 0; k < sample.chain_count; k++, lua_pop(L, 1)) {
        lua_rawgeti(L, 1, (lua_Integer)k + 1);
        const onset_array *chain =
            k ? onset_check_rows(L, -1, sample.variables) : onset_check_array(L, -1);
        luaL_argcheck(L, k == 0 || chain->count == sample.length, 1, "differ in length");
        chains[k] = chain->data;
        sample.length = chain->count;
        sample.variables = onset_width_or_one(chain->width);
    }
    luaL_argcheck(L, sample.length > 0 && sample.mass >= 0 && sample.mass <= 1, 1,
                  "nothing to summarise");
    sample.chains = chains;
    double *rows = onset_push_array(L, sample.variables, ONSET_SUMMARY_SIZE)->data;
    onset_call call;
    onset_call_begin(&call, L);
    return onset_call_finish(L, &call.job, onset_summarise(&sample, rows, &call.job), 1);
}

// native.autocovariances(centred, count), from lag 0.
static int autocovariances(lua_State *L) {
    const onset_array *series = onset_check_rows(L, 1, 1);
    const size_t count = onset_check_size(L, 2);
    luaL_argcheck(L, count <= series->count, 2, "too many lags");
    double *scratch = onset_push_array(L, onset_mixing_scratch(series->count), 0)->data;
    onset_autocovariances(&(onset_chains){series->data, 1, series->count}, count, scratch);
    memcpy(onset_push_array(L, count, 0)->data, scratch, count * sizeof *scratch);
    return 1;
}

// native.f_probability(x, df1, df2)
static int f_probability(lua_State *L) {
    lua_pushnumber(
        L, gsl_cdf_fdist_P(luaL_checknumber(L, 1), luaL_checknumber(L, 2), luaL_checknumber(L, 3)));
    return 1;
}

void onset_open_diagnostics(lua_State *L) {
    static const luaL_Reg functions[] = {{"summarise", summarise},
                                         {"autocovariances", autocovariances},
                                         {"f_probability", f_probability},
                                         {NULL, NULL}};
    luaL_setfuncs(L, functions, 0);
}
