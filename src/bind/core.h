// The C side of a detector, between known models or by particles.
#ifndef ONSET_BIND_CORE_H
#define ONSET_BIND_CORE_H

#include "bind/kit.h"
#include "detect/particles/filter.h"

// The Lua values that a core keeps alive.
enum { ONSET_CORE_RULE = 1, ONSET_CORE_INCREMENTS, ONSET_CORE_FILTER, ONSET_CORE_REFERENCES = 3 };

typedef struct {
    onset_detector detector;
    onset_detector_state state;
    onset_filter *filter; // NULL for known models
    bool is_busy;         // the filter's memory is in use, so a callback must not enter again
    size_t width;
    double observation[];
} onset_core;

onset_core *onset_check_core(lua_State *L);

// Starts a call that works on the filter, after checking that this can be done now.
void onset_core_begin(lua_State *L, onset_core *core, onset_call *call);

// Pushes a userdata that holds a fresh filter.
onset_filter *onset_push_filter(lua_State *L, const onset_particle_rule *rule);

// Makes the filter on top of the stack, which is popped, that of the core at index 1.
void onset_core_adopt(lua_State *L, onset_core *core, onset_filter *filter);

extern const luaL_Reg onset_filter_methods[];

#endif
