// A C function of core/function.h as a Lua value.
#ifndef ONSET_BIND_FUNCTION_H
#define ONSET_BIND_FUNCTION_H

#include "bind/kit.h"
#include "core/pipeline.h"
#include "core/table.h"
#include "core/varied.h"
#include "density/metropolis.h"
#include "graph/program.h"

typedef enum {
    ONSET_HANDLE_EMPTY,
    ONSET_HANDLE_PROGRAM,
    ONSET_HANDLE_CALLBACK,
    ONSET_HANDLE_WITNESS, // a callback that is run only to word the failure it was blamed for
    ONSET_HANDLE_TABLE,
    ONSET_HANDLE_PIPELINE,
    ONSET_HANDLE_METROPOLIS,
    ONSET_HANDLE_VARIED,
} onset_handle_kind;

// A handle keeps two Lua values alive. For a program or callback the first is its plain form,
// `function(x [, seed, salt, stream, index] [, parameters])`, which returns a number or a list.
typedef struct {
    union {
        onset_function function;
        onset_program program;
        onset_table table;
        onset_pipeline pipeline;
        onset_metropolis metropolis;
        onset_varied varied;
    };
    onset_handle_kind kind;
    size_t input_width, output_width; // as Lua sees them: 0 for a number
} onset_handle;

onset_handle *onset_push_handle(lua_State *L, onset_handle_kind kind);
onset_handle *onset_check_handle(lua_State *L, int index);

// Checks for a function that is not random and gives one number.
onset_handle *onset_check_scorer(lua_State *L, int index);
// Checks for a function that takes no inputs.
onset_handle *onset_check_sampler(lua_State *L, int index);

// Reads { input, output, plain } from a table into the handle on top of the stack. `input` and
// `output` are widths, and a sampler has no `input`. Returns the number of inputs.
size_t onset_read_signature(lua_State *L, int table, onset_handle *handle);

// Pushes the handle that holds a function, or nil.
void onset_find_handle(lua_State *L, const onset_function *function);

// native.callback { input, output, parameters, random, witness, plain }
int onset_new_callback(lua_State *L);

// Adds the culprit's point to the failure on top of the stack. A compiled function gives NaN
// wherever Lua would raise an error, so its plain form is run there to learn what that error is.
void onset_explain_culprit(lua_State *L, const onset_failure *failure);

#endif
