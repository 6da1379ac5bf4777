// Symbol sequences, context trees and their readers as Lua values. Nodes count from 0, the root.
#ifndef ONSET_BIND_VLMC_H
#define ONSET_BIND_VLMC_H

#include "bind/kit.h"
#include "vlmc/reader.h"

// The symbols are left for the caller to fill, each at most `states`.
onset_symbols *onset_push_symbols(lua_State *L, size_t count, size_t states);
// Checks for symbols that are each at most `states`.
onset_symbols *onset_check_symbols(lua_State *L, int index, size_t states);

onset_vlmc_tree *onset_check_tree(lua_State *L, int index);
onset_vlmc_reader *onset_check_reader(lua_State *L, int index);

// tree:reader(smoothing, tabulate)
int onset_new_reader(lua_State *L);

void onset_open_vlmc_symbols(lua_State *L);
void onset_open_vlmc_reader(lua_State *L);

#endif
