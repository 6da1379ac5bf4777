#include "graph/graph.h"

#include <stdlib.h>
#include <string.h>

static uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static bool same(const onset_node_data *a, const onset_node_data *b) {
    return a->op == b->op && bits_of(a->value) == bits_of(b->value) &&
           memcmp(a->operand, b->operand, sizeof a->operand) == 0;
}

static onset_node *find_bucket(const onset_graph *graph, const onset_node_data *data) {
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = (bits_of(data->value) ^ data->op) * golden;
    for (int i = 0; i < 3; i++) hash = (hash ^ hash >> 32 ^ data->operand[i]) * golden;
    for (size_t at = hash >> 32;; at++) {
        onset_node *bucket = &graph->buckets[at & (2 * graph->capacity - 1)];
        if (*bucket == 0 || same(&graph->nodes[*bucket - 1], data)) return bucket;
    }
}

static bool grow(onset_graph *graph) {
    size_t capacity = graph->capacity ? 2 * graph->capacity : 256;
    onset_node_data *nodes = realloc(graph->nodes, capacity * sizeof *nodes);
    if (nodes) graph->nodes = nodes;
    onset_node *images = realloc(graph->images, capacity * sizeof *images);
    if (images) graph->images = images;
    onset_node *buckets = nodes && images ? calloc(2 * capacity, sizeof *buckets) : NULL;
    if (!buckets) return false;
    free(graph->buckets);
    graph->buckets = buckets;
    graph->capacity = capacity;
    for (onset_node node = 0; node < graph->count; node++) {
        onset_node *bucket = find_bucket(graph, &nodes[node]);
        if (*bucket == 0) *bucket = node + 1;
    }
    return true;
}

bool onset_graph_open(onset_graph *graph) {
    *graph = (onset_graph){0};
    onset_graph_constant(graph, 0);
    onset_graph_constant(graph, 1);
    return !graph->overflowed;
}

void onset_graph_close(onset_graph *graph) {
    free(graph->nodes);
    free(graph->buckets);
    free(graph->tables);
    free(graph->images);
    *graph = (onset_graph){0};
}

onset_node onset_graph_intern(onset_graph *graph, onset_node_data data) {
    if (graph->count == ONSET_MAX_NODES || (graph->count == graph->capacity && !grow(graph))) {
        graph->overflowed = true;
        return ONSET_ZERO;
    }
    if (graph->style == ONSET_STYLE_LITERAL && data.op == ONSET_OP_CONSTANT) {
        graph->nodes[graph->count] = data;
        return (onset_node)graph->count++;
    }
    onset_node *bucket = find_bucket(graph, &data);
    if (*bucket == 0) {
        graph->nodes[graph->count++] = data;
        *bucket = (onset_node)graph->count;
    }
    onset_node_data *node = &graph->nodes[*bucket - 1];
    if (data.bound < node->bound) node->bound = data.bound; // more is known of its operands
    return *bucket - 1;
}

onset_node onset_graph_constant(onset_graph *graph, double value) {
    onset_node_data data = {.op = ONSET_OP_CONSTANT, .value = value == 0 ? 0 : value};
    data.bound = isnan(value) ? INFINITY : fabs(value);
    return onset_graph_intern(graph, data);
}

onset_node onset_graph_leaf(onset_graph *graph, onset_op op, size_t number, bool finite) {
    onset_node_data data = {.op = op,
                            .value = (double)number,
                            .bound = finite ? ONSET_ORDINARY_SIZE : INFINITY,
                            .varies = op == ONSET_OP_INPUT};
    return onset_graph_intern(graph, data);
}

onset_node onset_graph_gather(onset_graph *graph, onset_node index, const double *values,
                              size_t count) {
    size_t start = graph->table_size, size = start + count;
    double *tables = size <= ONSET_MAX_NODES ? realloc(graph->tables, size * sizeof *tables) : NULL;
    if (!tables) {
        graph->overflowed = true;
        return ONSET_ZERO;
    }
    memcpy(tables + start, values, count * sizeof *values);
    graph->tables = tables;
    graph->table_size = size;
    onset_node first = onset_graph_constant(graph, (double)start);
    onset_node length = onset_graph_constant(graph, (double)count);
    return onset_graph_apply(graph, ONSET_OP_GATHER, index, first, length);
}

static void append(onset_graph *graph, onset_node_list *list, onset_node node) {
    if (list->count == list->capacity) {
        size_t capacity = list->capacity ? 2 * list->capacity : 64;
        onset_node *nodes = realloc(list->nodes, capacity * sizeof *nodes);
        if (!nodes) {
            graph->overflowed = true;
            return;
        }
        list->nodes = nodes;
        list->capacity = capacity;
    }
    list->nodes[list->count++] = node;
}

// Depth first and oldest operand first, which keeps few values alive along a long sum. Such a sum
// is too deep for recursion.
onset_node_list onset_graph_order(onset_graph *graph, const onset_node *roots, size_t count) {
    onset_node_list order = {0}, stack = {0};
    const uint32_t visit = ++graph->visits;
    for (size_t i = count; i-- > 0;) append(graph, &stack, roots[i]);
    while (stack.count > 0 && !graph->overflowed) {
        onset_node node = stack.nodes[stack.count - 1], oldest = node;
        onset_node_data *data = &graph->nodes[node];
        for (int i = 0; i < onset_op_operands(data->op); i++)
            if (graph->nodes[data->operand[i]].visit != visit && data->operand[i] < oldest)
                oldest = data->operand[i];
        if (oldest != node) {
            append(graph, &stack, oldest);
            continue;
        }
        if (data->visit != visit) append(graph, &order, node);
        data->visit = visit;
        stack.count--;
    }
    free(stack.nodes);
    if (graph->overflowed) order.count = 0;
    return order;
}
