// Expression graphs for the compiler in lua/onset/compile. Nodes are integers.
#include "bind/array.h"
#include "bind/function.h"
#include "graph/calculus.h"
#include "graph/reroll.h"
#include "graph/stage.h"

static const char TYPE[] = "onset.graph", REROLLED[] = "onset.rerolled";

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
    luaL_argcheck(L, op >= ONSET_OP_GATHER && op < ONSET_OP_COUNT, 2, "no such operation");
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

// graph:style(name)
static int set_style(lua_State *L) {
    static const char *const styles[] = {"exact", "literal", "loose", NULL};
    check_graph(L)->style = (onset_graph_style)luaL_checkoption(L, 2, NULL, styles);
    return 0;
}

// graph:inspect(node) gives its operation, whether it reads an input, its value, and its operands.
static int inspect(lua_State *L) {
    const onset_graph *graph = check_graph(L);
    const onset_node_data *data = &graph->nodes[check_node(L, graph, 2)];
    lua_pushinteger(L, data->op);
    lua_pushboolean(L, data->varies);
    lua_pushnumber(L, data->value);
    for (int i = 0; i < onset_op_operands(data->op); i++) lua_pushinteger(L, data->operand[i]);
    return 3 + onset_op_operands(data->op);
}

// graph:pull_back(roots, seeds, variables)
static int pull_back(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const size_t root_count = lua_rawlen(L, 2), count = lua_rawlen(L, 4);
    const onset_node *roots = check_nodes(L, graph, 2, root_count),
                     *seeds = check_nodes(L, graph, 3, root_count);
    const onset_node *variables = check_nodes(L, graph, 4, count);
    onset_node *result = lua_newuserdatauv(L, count * sizeof *result, 0);
    onset_graph_pull_back(graph, roots, seeds, root_count, variables, count, result);
    return push_nodes(L, graph, result, count);
}

// graph:readers(roots, members)
static int readers(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const size_t count = lua_rawlen(L, 2), member_count = lua_rawlen(L, 3);
    const onset_node *roots = check_nodes(L, graph, 2, count),
                     *members = check_nodes(L, graph, 3, member_count);
    onset_graph_readers(graph, roots, count, members, member_count,
                        onset_push_array(L, count, 0)->data);
    return !graph->overflowed;
}

// An array of the values if all are constants, and else a list of the nodes.
static void push_column(lua_State *L, const onset_graph *graph, const onset_node *nodes,
                        size_t count) {
    size_t constants = 0;
    while (constants < count && onset_graph_is_constant(graph, nodes[constants])) constants++;
    if (constants < count) {
        push_nodes(L, graph, nodes, count);
        return;
    }
    double *values = onset_push_array(L, count, 0)->data;
    for (size_t i = 0; i < count; i++) values[i] = graph->nodes[nodes[i]].value;
}

static int release_rerolled(lua_State *L) {
    onset_rerolled_free(luaL_checkudata(L, 1, REROLLED));
    return 0;
}

// graph:reroll(terms, first_input) gives the terms left over, and { root, rows, columns } for each
// loop.
static int reroll(lua_State *L) {
    onset_graph *graph = check_graph(L);
    const size_t count = lua_rawlen(L, 2), first_input = onset_check_size(L, 3);
    const onset_node *terms = check_nodes(L, graph, 2, count);
    onset_rerolled *found = onset_push_object(L, REROLLED, sizeof *found, 0);
    *found = onset_graph_reroll(graph, terms, count, first_input);
    if (!push_nodes(L, graph, found->rest, found->rest_count)) return 0;
    lua_newtable(L);
    for (size_t k = 0; k < found->loop_count; k++) {
        const onset_loop *loop = &found->loops[k];
        lua_newtable(L);
        onset_set_integer(L, "root", loop->root);
        onset_set_integer(L, "rows", (lua_Integer)loop->rows);
        lua_newtable(L);
        for (size_t j = 0; j < loop->columns; j++) {
            push_column(L, graph, loop->leaves + j * loop->rows, loop->rows);
            lua_rawseti(L, -2, (lua_Integer)j + 1);
        }
        lua_setfield(L, -2, "columns");
        lua_rawseti(L, -2, (lua_Integer)k + 1);
    }
    onset_rerolled_free(found);
    return 2;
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
    static const luaL_Reg methods[] = {{"constant", constant},     {"leaf", leaf},
                                       {"apply", apply},           {"gather", gather},
                                       {"gradient", gradient},     {"differences", differences},
                                       {"substitute", substitute}, {"lower", lower},
                                       {"style", set_style},       {"inspect", inspect},
                                       {"pull_back", pull_back},   {"readers", readers},
                                       {"reroll", reroll},         {"stage", stage},
                                       {"release", release},       {NULL, NULL}};
    onset_define_type(L, TYPE, methods, release);
    onset_define_type(L, REROLLED, (luaL_Reg[]){{NULL, NULL}}, release_rerolled);
    lua_pushcfunction(L, new_graph);
    lua_setfield(L, -2, "graph");

    lua_newtable(L);
    onset_set_integer(L, "CONSTANT", ONSET_OP_CONSTANT);
    onset_set_integer(L, "INPUT", ONSET_OP_INPUT);
    for (int op = ONSET_OP_POW; op < ONSET_OP_COUNT; op++) {
        lua_pushinteger(L, op);
        lua_setfield(L, -2, onset_op_name((onset_op)op));
    }
    lua_setfield(L, -2, "op");
}
