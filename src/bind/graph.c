// Expression graphs for the compiler in lua/onset/compile. Nodes are integers.
#include "bind/array.h"
#include "bind/function.h"
#include "graph/calculus.h"
#include "graph/stage.h"

static const char TYPE[] = "onset.graph";

static onset_graph *check_graph(lua_State *L) {
    onset_graph *graph = luaL_checkudata(L, 1, TYPE);
    luaL_argcheck(L, graph->nodes, 1, "the graph has been released");
    return graph;
}

static onset_node check_node(lua_State *L, const onset_graph *graph, int index) {
    lua_Integer node = luaL_optinteger(L, index, 0);
    luaL_argcheck(L, node >= 0 && (size_t)node < graph->count, index, "no such node");
    return (onset_node)node;
}

// Copies a list of nodes into memory that is left on the stack.
static onset_node *check_nodes(lua_State *L, const onset_graph *graph, int index, size_t count) {
    luaL_checktype(L, index, LUA_TTABLE);
    onset_node *nodes = lua_newuserdatauv(L, count * sizeof *nodes, 0);
    for (size_t i = 0; i < count; i++) {
        lua_rawgeti(L, index, (lua_Integer)i + 1);
        nodes[i] = check_node(L, graph, -1);
        lua_pop(L, 1);
    }
    return nodes;
}

// A full graph gives nothing.
static int push_node(lua_State *L, const onset_graph *graph, onset_node node) {
    lua_pushinteger(L, node);
    return !graph->overflowed;
}

static int push_nodes(lua_State *L, const onset_graph *graph, const onset_node *nodes,
                      size_t count) {
    lua_createtable(L, (int)count, 0);
    for (size_t i = 0; i < count; i++) {
        lua_pushinteger(L, nodes[i]);
        lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    return !graph->overflowed;
}

static int new_graph(lua_State *L) {
    onset_graph *graph = onset_push_object(L, TYPE, sizeof *graph, 0);
    return onset_graph_open(graph) ? 1 : luaL_error(L, "not enough memory");
}

static int release(lua_State *L) {
    onset_graph_close(luaL_checkudata(L, 1, TYPE));
    return 0;
}

static int constant(lua_State *L) {
    onset_graph *graph = check_graph(L);
    return push_node(L, graph, onset_graph_constant(graph, luaL_checknumber(L, 2)));
}

// graph:leaf(kind, number, finite)
static int leaf(lua_State *L) {
    static const char *const kinds[] = {"input", "parameter", "variable", NULL};
    onset_graph *graph = check_graph(L);
    onset_op op = (onset_op)(ONSET_OP_INPUT + luaL_checkoption(L, 2, NULL, kinds));
    return push_node(L, graph,
                     onset_graph_leaf(graph, op, onset_check_size(L, 3), lua_toboolean(L, 4)));
}

// graph:apply(op, a, b, c)
static int apply(lua_State *L) {
    onset_graph *graph = check_graph(L);
    lua_Integer op = luaL_checkinteger(L, 2);
    luaL_argcheck(L, op > ONSET_OP_GATHER && op < ONSET_OP_COUNT, 2, "no such operation");
    onset_node a = check_node(L, graph, 3), b = check_node(L, graph, 4),
               c = check_node(L, graph, 5);
    return push_node(L, graph, onset_graph_apply(graph, (onset_op)op, a, b, c));
}

// graph:gather(index, values)
static int gather(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const onset_array *values = onset_check_rows(L, 3, 1);
    return push_node(
        L, graph, onset_graph_gather(graph, check_node(L, graph, 2), values->data, values->count));
}

// graph:gradient(root, variables)
static int gradient(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const size_t count = lua_rawlen(L, 3);
    const onset_node *variables = check_nodes(L, graph, 3, count);
    onset_node *result = lua_newuserdatauv(L, count * sizeof *result, 0);
    onset_graph_gradient(graph, check_node(L, graph, 2), variables, count, result);
    return push_nodes(L, graph, result, count);
}

// graph:differences(root, variables, replacements)
static int differences(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const size_t count = lua_rawlen(L, 3);
    const onset_node *variables = check_nodes(L, graph, 3, count);
    const onset_node *replacements = check_nodes(L, graph, 4, count);
    onset_node *result = lua_newuserdatauv(L, count * sizeof *result, 0);
    onset_graph_differences(graph, check_node(L, graph, 2), variables, replacements, count, result);
    return push_nodes(L, graph, result, count);
}

// graph:substitute(roots, variables, values)
static int substitute(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const size_t root_count = lua_rawlen(L, 2), count = lua_rawlen(L, 3);
    onset_node *roots = check_nodes(L, graph, 2, root_count);
    const onset_node *variables = check_nodes(L, graph, 3, count);
    const onset_node *values = check_nodes(L, graph, 4, count);
    onset_graph_substitute(graph, roots, root_count, variables, values, count);
    return push_nodes(L, graph, roots, root_count);
}

// graph:stage(root) gives the features, and the root in terms of them.
static int stage(lua_State *L) {
    onset_graph *graph = check_graph(L);
    onset_node root = onset_graph_gather_factors(graph, check_node(L, graph, 2));
    onset_node *features = lua_newuserdatauv(L, graph->count * sizeof *features, 0);
    const size_t count = onset_graph_cut(graph, &root, features);
    return push_nodes(L, graph, features, count) && push_node(L, graph, root) ? 2 : 0;
}

// graph:lower(roots, { input, output, parameters, plain })
static int lower(lua_State *L) {
    onset_graph *graph = check_graph(L);
    luaL_checktype(L, 3, LUA_TTABLE);
    const size_t outputs = lua_rawlen(L, 2);
    const onset_node *roots = check_nodes(L, graph, 2, outputs);
    onset_handle *handle = onset_push_handle(L, ONSET_HANDLE_PROGRAM);
    const size_t inputs = onset_read_signature(L, 3, handle);
    const size_t parameters = (size_t)onset_number_field(L, 3, "parameters");
    luaL_argcheck(L, outputs == onset_width_or_one(handle->output_width), 2,
                  "the wrong number of roots");
    onset_status status =
        onset_program_lower(&handle->program, graph, inputs, parameters, roots, outputs);
    handle->function.random |= onset_flag_field(L, 3, "random");
    return onset_call_finish(L, &(onset_job){0}, status, 1);
}

void onset_open_graph(lua_State *L) {
    static const luaL_Reg methods[] = {{"constant", constant},
                                       {"leaf", leaf},
                                       {"apply", apply},
                                       {"gather", gather},
                                       {"gradient", gradient},
                                       {"differences", differences},
                                       {"substitute", substitute},
                                       {"lower", lower},
                                       {"stage", stage},
                                       {"release", release},
                                       {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    lua_pushcfunction(L, new_graph);
    lua_setfield(L, -2, "graph");

    lua_newtable(L);
    for (int op = ONSET_OP_POW; op < ONSET_OP_COUNT; op++) {
        lua_pushinteger(L, op);
        lua_setfield(L, -2, onset_op_name((onset_op)op));
    }
    lua_setfield(L, -2, "op");
}
