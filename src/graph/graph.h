// An expression graph. Equal expressions share one node, and every node is simplified as it is
// made. A graph that runs out of room sets `overflowed` and returns arbitrary nodes from then on,
// so callers check once, at the end.
#ifndef ONSET_GRAPH_GRAPH_H
#define ONSET_GRAPH_GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "graph/operations.h"

enum { ONSET_MAX_NODES = 4000000 };

// What `finite` promises of a leaf. Beyond it a compiled function may give a number where Lua
// overflows to NaN.
#define ONSET_ORDINARY_SIZE 1e30

typedef uint32_t onset_node;
enum { ONSET_ZERO, ONSET_ONE }; // the first two nodes of every graph

typedef struct {
    onset_op op;
    onset_node operand[3];
    double value;   // of a constant; the number of any other leaf
    double bound;   // on the magnitude, and infinite if the value may be infinite or NaN
    bool piecewise; // depends on a branch
    bool varies;    // reads an input
    uint32_t visit; // for onset_graph_order
} onset_node_data;

typedef enum {
    ONSET_STYLE_EXACT,   // see simplify.c
    ONSET_STYLE_LITERAL, // arithmetic stays as written, and each constant is new, for
                         // graph/reroll.h
    ONSET_STYLE_LOOSE,   // also graph/loosen.h
} onset_graph_style;

typedef struct {
    onset_graph_style style; // of the nodes made from now on
    onset_node_data *nodes;
    size_t count, capacity;
    onset_node *buckets; // a node + 1, or 0; twice as many as `capacity`
    double *tables;      // the values that gathers read
    size_t table_size;
    onset_node *images; // a pass's result for each node, as many as `capacity`
    uint32_t visits;
    bool overflowed;
} onset_graph;

bool onset_graph_open(onset_graph *graph);
void onset_graph_close(onset_graph *graph);

// Finds or adds a node just as it is given.
onset_node onset_graph_intern(onset_graph *graph, onset_node_data data);

onset_node onset_graph_constant(onset_graph *graph, double value);
// `finite` promises that the value is a number of ordinary size, which lets 0 * x become 0.
onset_node onset_graph_leaf(onset_graph *graph, onset_op op, size_t number, bool finite);
// Operands that the operation does not take are ignored.
onset_node onset_graph_apply(onset_graph *graph, onset_op op, onset_node a, onset_node b,
                             onset_node c);
onset_node onset_graph_gather(onset_graph *graph, onset_node index, const double *values,
                              size_t count);

static inline onset_node onset_graph_unary(onset_graph *graph, onset_op op, onset_node a) {
    return onset_graph_apply(graph, op, a, 0, 0);
}

static inline onset_node onset_graph_binary(onset_graph *graph, onset_op op, onset_node a,
                                            onset_node b) {
    return onset_graph_apply(graph, op, a, b, 0);
}

static inline bool onset_graph_is_constant(const onset_graph *graph, onset_node node) {
    return graph->nodes[node].op == ONSET_OP_CONSTANT;
}

static inline bool onset_graph_is_finite(const onset_graph *graph, onset_node node) {
    return graph->nodes[node].bound < INFINITY;
}

typedef struct {
    onset_node *nodes;
    size_t count, capacity;
} onset_node_list;

// The nodes that the roots need, each after its operands. The caller frees `nodes`.
onset_node_list onset_graph_order(onset_graph *graph, const onset_node *roots, size_t count);

#endif
