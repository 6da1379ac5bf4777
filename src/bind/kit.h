// What every binding needs. An object exists, empty and collectable, before the memory that it will
// own, and no Lua error is raised while a kernel is on the C stack.
#ifndef ONSET_BIND_KIT_H
#define ONSET_BIND_KIT_H

#include <lauxlib.h>
#include <lua.h>

#include "core/job.h"

// Registers a type whose methods are reached through __index, and whose `release` is idempotent.
void onset_define_type(lua_State *L, const char *name, const luaL_Reg *methods,
                       lua_CFunction release);

// Pushes a zeroed object that can hold `references` Lua values.
void *onset_push_object(lua_State *L, const char *name, size_t size, int references);

// Pushes zeroed memory on a cache line.
void *onset_push_zeroed(lua_State *L, size_t bytes);

// Makes the object on top of the stack keep the value at `index` alive.
void onset_keep(lua_State *L, int index, int reference);

size_t onset_check_size(lua_State *L, int index);
double onset_number_field(lua_State *L, int table, const char *key);
bool onset_flag_field(lua_State *L, int table, const char *key);

// Each sets a field of the table on top of the stack.
void onset_set_number(lua_State *L, const char *key, double value);
void onset_set_integer(lua_State *L, const char *key, lua_Integer value);

// A job run for a Lua caller.
typedef struct {
    onset_job job;
    lua_State *L, *main_thread;
    int progress; // the stack index of a function to show progress with, or 0
    double next_progress;
} onset_call;

void onset_call_begin(onset_call *call, lua_State *L);

// Returns `results` after a success. Raises an interrupt or a lack of memory. Otherwise returns nil
// and a table { reason, error, point, position, run } for onset.errors to put into words.
int onset_call_finish(lua_State *L, onset_job *job, onset_status status, int results);

int onset_set_threads(lua_State *L);

// Each adds its functions to the table on top of the stack.
void onset_open_array(lua_State *L);
void onset_open_chains(lua_State *L);
void onset_open_csv(lua_State *L);
void onset_open_density(lua_State *L);
void onset_open_detector(lua_State *L);
void onset_open_diagnostics(lua_State *L);
void onset_open_events(lua_State *L);
void onset_open_family(lua_State *L);
void onset_open_function(lua_State *L);
void onset_open_graph(lua_State *L);
void onset_open_mixture(lua_State *L);
void onset_open_numbers(lua_State *L);
void onset_open_scale(lua_State *L);
void onset_open_study(lua_State *L);
void onset_open_switchpoint(lua_State *L);
void onset_open_system(lua_State *L);
void onset_open_target(lua_State *L);
void onset_open_vlmc(lua_State *L);

#endif
