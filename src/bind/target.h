// A posterior as a Lua value, and readers for the tables that describe one. They rely on each table
// to keep its fields alive.
#ifndef ONSET_BIND_TARGET_H
#define ONSET_BIND_TARGET_H

#include "bind/kit.h"
#include "mcmc/target.h"

const onset_target *onset_check_target(lua_State *L, int index);

// NULL for an absent field.
const onset_program *onset_program_field(lua_State *L, int table, const char *key);

#endif
