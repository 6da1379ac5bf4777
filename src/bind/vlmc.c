#include "bind/vlmc.h"

#include <gsl/gsl_cdf.h>

#include "bind/array.h"
#include "vlmc/fit.h"

static const char TYPE[] = "onset.context_tree", DRAFT[] = "onset.draft_tree";

onset_vlmc_tree *onset_check_tree(lua_State *L, int index) {
    return luaL_checkudata(L, index, TYPE);
}

static onset_vlmc_tree *push_tree(lua_State *L, onset_vlmc_tree size) {
    onset_vlmc_tree *tree = onset_push_object(L, TYPE,
                                              sizeof size + size.node_count * sizeof *size.nodes +
                                                  size.count_count * sizeof *size.counts,
                                              0);
    *tree = size;
    tree->nodes = (onset_vlmc_node *)(tree + 1);
    tree->counts = (onset_vlmc_count *)(tree->nodes + size.node_count);
    return tree;
}

static onset_status push_pruned(lua_State *L, const onset_vlmc_tree *tree, double cutoff) {
    return onset_vlmc_prune(tree, cutoff, push_tree(L, onset_vlmc_pruned_size(tree, cutoff)));
}

static size_t check_states(lua_State *L, double states) {
    if (!(states >= 1 && states <= ONSET_MOST_STATES)) luaL_error(L, "too few or too many states");
    return (size_t)states;
}

static int release_draft(lua_State *L) {
    onset_vlmc_free_draft(luaL_checkudata(L, 1, DRAFT));
    return 0;
}

// native.vlmc_fit(symbols, { states, min_size, max_depth, cutoff })
static int fit(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    const onset_vlmc_limits limits = {.states = check_states(L, onset_number_field(L, 2, "states")),
                                      .min_size = (size_t)onset_number_field(L, 2, "min_size"),
                                      .max_depth = (size_t)onset_number_field(L, 2, "max_depth"),
                                      .cutoff = onset_number_field(L, 2, "cutoff")};
    const onset_symbols *symbols = onset_check_symbols(L, 1, limits.states);
    onset_vlmc_tree *draft = onset_push_object(L, DRAFT, sizeof *draft, 0);
    onset_call call;
    onset_call_begin(&call, L);
    onset_status status = onset_vlmc_fit(symbols, &limits, draft, &call.job);
    if (status == ONSET_OK) status = push_pruned(L, draft, limits.cutoff);
    onset_vlmc_free_draft(draft);
    return onset_call_finish(L, &call.job, status, 1);
}

// native.vlmc_tree(states, numbers) gives the tree of onset_vlmc_import, or nothing.
static int import(lua_State *L) {
    onset_vlmc_tree size = {.states = check_states(L, luaL_checknumber(L, 1))};
    const onset_array *numbers = onset_check_rows(L, 2, 1);
    size_t at = 0;
    for (; at + 3 <= numbers->count; size.node_count++) {
        const double successors = numbers->data[at + 2];
        if (!(successors >= 1 && successors <= ONSET_MOST_STATES)) return 0;
        size.count_count += (size_t)successors;
        at += 3 + 2 * (size_t)successors;
    }
    if (at != numbers->count || at == 0) return 0;
    return onset_vlmc_import(push_tree(L, size), numbers->data);
}

// tree:prune(cutoff)
static int prune(lua_State *L) {
    const onset_status status = push_pruned(L, onset_check_tree(L, 1), luaL_checknumber(L, 2));
    return onset_call_finish(L, &(onset_job){0}, status, 1);
}

// tree:size() gives the depth, the contexts, the nodes and the symbols counted.
static int size(lua_State *L) {
    const onset_vlmc_tree *tree = onset_check_tree(L, 1);
    lua_pushinteger(L, (lua_Integer)tree->depth);
    lua_pushinteger(L, (lua_Integer)onset_vlmc_contexts(tree));
    lua_pushinteger(L, (lua_Integer)tree->node_count);
    lua_pushinteger(L, tree->nodes[0].total);
    return 4;
}

static uint32_t check_node(lua_State *L, const onset_vlmc_tree *tree) {
    const size_t node = onset_check_size(L, 2);
    luaL_argcheck(L, node < tree->node_count, 2, "is not a node");
    return (uint32_t)node;
}

// tree:node(i) gives its parent, symbol, first child, number of children, total, statistic and
// depth.
static int describe_node(lua_State *L) {
    const onset_vlmc_tree *tree = onset_check_tree(L, 1);
    const onset_vlmc_node *node = tree->nodes + check_node(L, tree);
    lua_pushinteger(L, node->parent);
    lua_pushinteger(L, node->symbol);
    lua_pushinteger(L, node->first_child);
    lua_pushinteger(L, node->children);
    lua_pushinteger(L, node->total);
    lua_pushnumber(L, node->statistic);
    lua_pushinteger(L, node->depth);
    return 7;
}

// tree:successors(i) gives a list of codes, and one of their counts.
static int successors(lua_State *L) {
    const onset_vlmc_tree *tree = onset_check_tree(L, 1);
    const onset_vlmc_node *node = tree->nodes + check_node(L, tree);
    lua_createtable(L, node->successors, 0);
    lua_createtable(L, node->successors, 0);
    for (uint32_t j = 0; j < node->successors; j++) {
        lua_pushinteger(L, tree->counts[node->first_count + j].symbol);
        lua_rawseti(L, -3, j + 1);
        lua_pushinteger(L, tree->counts[node->first_count + j].count);
        lua_rawseti(L, -2, j + 1);
    }
    return 2;
}

// tree:child(i, code) gives a node, or nothing.
static int child(lua_State *L) {
    const onset_vlmc_tree *tree = onset_check_tree(L, 1);
    const uint32_t found =
        onset_vlmc_child(tree, check_node(L, tree), (onset_symbol)onset_check_size(L, 3));
    lua_pushinteger(L, found);
    return found != 0;
}

// tree:strengths() gives those of all but the root.
static int strengths(lua_State *L) {
    const onset_vlmc_tree *tree = onset_check_tree(L, 1);
    double *out = onset_push_array(L, tree->node_count - 1, 0)->data;
    for (size_t i = 1; i < tree->node_count; i++) out[i - 1] = tree->nodes[i].strength;
    return 1;
}

// native.chi_squared_tail(x, df)
static int chi_squared_tail(lua_State *L) {
    lua_pushnumber(L, gsl_cdf_chisq_Q(luaL_checknumber(L, 1), luaL_checknumber(L, 2)));
    return 1;
}

void onset_open_vlmc(lua_State *L) {
    static const luaL_Reg methods[] = {{"prune", prune},
                                       {"size", size},
                                       {"node", describe_node},
                                       {"successors", successors},
                                       {"child", child},
                                       {"strengths", strengths},
                                       {"reader", onset_new_reader},
                                       {NULL, NULL}};
    static const luaL_Reg functions[] = {{"vlmc_fit", fit},
                                         {"vlmc_tree", import},
                                         {"chi_squared_tail", chi_squared_tail},
                                         {NULL, NULL}};
    onset_define_type(L, TYPE, methods, NULL);
    onset_define_type(L, DRAFT, (const luaL_Reg[]){{NULL, NULL}}, release_draft);
    luaL_setfuncs(L, functions, 0);
    onset_open_vlmc_symbols(L);
    onset_open_vlmc_reader(L);
}
