// What the program gives lua/onset/cli, which does the rest.
#ifndef ONSET_HOST_HOST_H
#define ONSET_HOST_HOST_H

#include <lua.h>

// host.protect(f, handler, ...): xpcall, during which Ctrl-C raises the error "interrupted!".
int onset_host_protect(lua_State *L);

// host.read_line(prompt): a line, false after Ctrl-C, or nil at the end of the input.
int onset_host_read_line(lua_State *L);

// host.open_history(path): reads the file, and appends each line read from then on.
int onset_host_open_history(lua_State *L);

#endif
