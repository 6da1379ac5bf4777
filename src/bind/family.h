// The parts of the particle rule as Lua values.
#ifndef ONSET_BIND_FAMILY_H
#define ONSET_BIND_FAMILY_H

#include "bind/kit.h"
#include "detect/particles/filter.h"

// Reads { before, after, timing, ess, typical_scale, seed }, which the caller must keep alive.
onset_particle_rule onset_check_particle_rule(lua_State *L, int table);

#endif
