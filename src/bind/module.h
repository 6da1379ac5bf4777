#ifndef ONSET_BIND_MODULE_H
#define ONSET_BIND_MODULE_H

#include <lua.h>

// The sources under lua/ and models/, which the build copies into the binary. Ends with a NULL
// name.
typedef struct {
    const char *name, *chunk_name;
    const unsigned char *text;
    size_t size;
} onset_source;

extern const onset_source onset_sources[];

// Lets `require` find all of onset's modules, without loading any.
void onset_preload(lua_State *L);

__attribute__((visibility("default"))) int luaopen_onset(lua_State *L);

#endif
