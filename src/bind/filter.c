// The methods that only a core with particles has.
#include <string.h>

#include "bind/array.h"
#include "bind/core.h"
#include "detect/particles/posterior.h"
#include "detect/particles/state.h"

onset_filter *onset_push_filter(lua_State *L, const onset_particle_rule *rule) {
    return onset_filter_at(rule, onset_push_zeroed(L, onset_filter_bytes(rule)));
}

void onset_core_adopt(lua_State *L, onset_core *core, onset_filter *filter) {
    lua_setiuservalue(L, 1, ONSET_CORE_FILTER);
    core->filter = filter;
}

void onset_core_begin(lua_State *L, onset_core *core, onset_call *call) {
    if (core->is_busy) luaL_error(L, "a model must not use the detector that it is part of");
    // A user's finaliser may run after those of the families.
    const onset_particle_rule *rule = &core->filter->rule;
    if (!rule->before->prior.values || !rule->after->prior.values)
        luaL_error(L, "the detector has already been collected");
    onset_call_begin(call, L);
}

static onset_core *check_particles(lua_State *L, onset_call *call) {
    onset_core *core = onset_check_core(L);
    luaL_argcheck(L, core->filter, 1, "has no particles");
    onset_core_begin(L, core, call);
    return core;
}

// core:rates() gives the low-ESS rate and the acceptance rate.
static int rates(lua_State *L) {
    const onset_filter *filter = onset_check_core(L)->filter;
    lua_pushnumber(L, filter ? onset_filter_low_ess_rate(filter) : 0);
    lua_pushnumber(L, filter ? onset_filter_acceptance_rate(filter) : NAN);
    return 2;
}

static double *add_parameters(lua_State *L, const char *key, const onset_family *family) {
    return onset_add_array(L, key, family->prior.count, onset_family_width(family));
}

// core:posterior() gives { before, after, change, first, probabilities, earlier }, or false.
static int posterior(lua_State *L) {
    onset_call call;
    onset_core *core = check_particles(L, &call);
    onset_posterior found;
    lua_newtable(L);
    found.before = add_parameters(L, "before", core->filter->rule.before);
    found.after = add_parameters(L, "after", core->filter->rule.after);
    core->is_busy = true;
    const onset_status status = onset_filter_posterior(core->filter, &found, &call.job);
    core->is_busy = false;
    if (status != ONSET_OK || found.count == 0) {
        if (status == ONSET_OK) lua_pushboolean(L, false);
        return onset_call_finish(L, &call.job, status, 1);
    }
    memcpy(onset_add_array(L, "probabilities", found.count, 0), found.probabilities,
           found.count * sizeof(double));
    onset_set_integer(L, "change", found.change);
    onset_set_integer(L, "first", found.first);
    onset_set_number(L, "earlier", found.earlier);
    return 1;
}

// core:export() gives the filter's state as an array.
static int export_filter(lua_State *L) {
    onset_call call;
    onset_filter *filter = check_particles(L, &call)->filter;
    onset_filter_export(filter, onset_push_array(L, onset_filter_export(filter, NULL), 0)->data);
    return 1;
}

// core:import(numbers)
static int import_filter(lua_State *L) {
    onset_call call;
    onset_core *core = check_particles(L, &call);
    const onset_array *numbers = onset_check_rows(L, 2, 1);
    onset_filter *filter = onset_push_filter(L, &core->filter->rule);
    const onset_status status =
        onset_filter_import(filter, numbers->data, numbers->count, &call.job);
    if (status == ONSET_OK) {
        onset_core_adopt(L, core, filter);
        lua_pushboolean(L, true);
    }
    return onset_call_finish(L, &call.job, status, 1);
}

const luaL_Reg onset_filter_methods[] = {{"rates", rates},
                                         {"posterior", posterior},
                                         {"export", export_filter},
                                         {"import", import_filter},
                                         {NULL, NULL}};
