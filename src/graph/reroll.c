#include "graph/reroll.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_ROWS = 6, LARGEST_SHAPE = 2000, NOBODY = 0, SEVERAL = -1 };

static int32_t merged(int32_t owner, int32_t other) {
    return owner == NOBODY || owner == other ? other : other == NOBODY ? owner : SEVERAL;
}

// A term's own nodes and the leaves under them, each after its operands.
typedef struct {
    const onset_graph *graph;
    int32_t *owners;  // by node: the one term, from 1, that uses it
    uint32_t *places; // by node: where it is in `nodes`, if it is there
    int32_t term;
    onset_node nodes[LARGEST_SHAPE];
    size_t count, leaf_count;
    uint64_t hash;
} shape;

static bool is_leaf(const shape *self, onset_node node) {
    return self->owners[node] != self->term || onset_op_operands(self->graph->nodes[node].op) == 0;
}

static void mix(shape *self, uint64_t value) {
    self->hash = (self->hash ^ self->hash >> 29 ^ value) * UINT64_C(0x9e3779b97f4a7c15) + 1;
}

static bool visit(shape *self, onset_node node, size_t depth) {
    if (self->places[node] < self->count && self->nodes[self->places[node]] == node) return true;
    const onset_node_data *data = &self->graph->nodes[node];
    const int operands = is_leaf(self, node) ? 0 : onset_op_operands(data->op);
    for (int i = 0; i < operands; i++)
        if (depth == LARGEST_SHAPE || !visit(self, data->operand[i], depth + 1)) return false;
    if (self->count == LARGEST_SHAPE) return false;
    mix(self, operands > 0 || data->op == ONSET_OP_CONSTANT ? data->op : ONSET_OP_COUNT);
    for (int i = 0; i < operands; i++) mix(self, self->places[data->operand[i]]);
    self->leaf_count += operands == 0;
    self->places[node] = (uint32_t)self->count;
    self->nodes[self->count++] = node;
    return true;
}

static bool take_shape(shape *self, const onset_node *terms, size_t index) {
    self->term = (int32_t)index + 1;
    self->count = self->leaf_count = 0;
    self->hash = 0;
    return visit(self, terms[index], 0);
}

typedef struct {
    uint64_t hash; // 0 for a term that is too large
    size_t term, leaf_count;
} entry;

static int compare_entries(const void *first, const void *second) {
    const entry *a = first, *b = second;
    if (a->hash != b->hash) return a->hash < b->hash ? -1 : 1;
    if (a->leaf_count != b->leaf_count) return a->leaf_count < b->leaf_count ? -1 : 1;
    return (a->term > b->term) - (a->term < b->term);
}

static bool is_uniform(const onset_graph *graph, const onset_node *column, size_t rows) {
    const bool is_constant = onset_graph_is_constant(graph, column[0]);
    for (size_t row = 1; row < rows; row++)
        if (is_constant ? graph->nodes[column[row]].value != graph->nodes[column[0]].value
                        : column[row] != column[0])
            return false;
    return true;
}

// Lists every row's leaves, and rebuilds the last row over the columns among them.
static onset_loop roll(onset_graph *graph, shape *self, const onset_node *terms, const entry *rows,
                       size_t count, onset_node *leaves, size_t first_input) {
    for (size_t row = 0; row < count; row++) {
        take_shape(self, terms, rows[row].term);
        for (size_t k = 0, leaf = 0; k < self->count; k++)
            if (is_leaf(self, self->nodes[k])) leaves[leaf++ * count + row] = self->nodes[k];
    }
    onset_loop loop = {.rows = count, .first_input = first_input, .leaves = leaves};
    onset_node images[LARGEST_SHAPE];
    const onset_node *column = leaves;
    for (size_t k = 0; k < self->count; k++) {
        onset_node_data data = graph->nodes[self->nodes[k]];
        if (!is_leaf(self, self->nodes[k])) {
            for (int i = 0; i < onset_op_operands(data.op); i++)
                data.operand[i] = images[self->places[data.operand[i]]];
            loop.root = onset_graph_apply(graph, data.op, data.operand[0], data.operand[1],
                                          data.operand[2]);
        } else if (is_uniform(graph, column, count)) {
            loop.root = column[0];
            column += count;
        } else {
            loop.root = onset_graph_leaf(graph, ONSET_OP_INPUT, first_input + loop.columns, true);
            memmove(leaves + loop.columns++ * count, column, count * sizeof *leaves);
            column += count;
        }
        images[k] = loop.root;
    }
    return loop;
}

static void find_owners(shape *self, const onset_node *terms, size_t count) {
    for (size_t i = 0; i < count; i++)
        self->owners[terms[i]] = merged(self->owners[terms[i]], (int32_t)i + 1);
    for (size_t node = self->graph->count; node-- > 0;) {
        const onset_node_data *data = &self->graph->nodes[node];
        for (int i = 0; i < onset_op_operands(data->op); i++)
            self->owners[data->operand[i]] =
                merged(self->owners[data->operand[i]], self->owners[node]);
    }
}

static void group(onset_graph *graph, shape *self, const onset_node *terms, entry *entries,
                  size_t count, size_t first_input, onset_rerolled *result) {
    size_t leaf_total = 1;
    find_owners(self, terms, count);
    for (size_t i = 0; i < count; i++) {
        const bool fits = take_shape(self, terms, i);
        entries[i] = (entry){fits ? self->hash | 1 : 0, i, fits ? self->leaf_count : 0};
        leaf_total += entries[i].leaf_count;
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    onset_node *leaves = result->leaves = calloc(leaf_total, sizeof *leaves);
    if (!leaves) graph->overflowed = true;
    for (size_t first = 0, end = 0; first < count && leaves; first = end) {
        const entry *row = &entries[first];
        while (end < count && entries[end].hash == row->hash &&
               entries[end].leaf_count == row->leaf_count)
            end++;
        if (end - first < FEWEST_ROWS || row->hash == 0) {
            for (; row < entries + end; row++)
                result->rest[result->rest_count++] = terms[row->term];
            continue;
        }
        const onset_loop loop = roll(graph, self, terms, row, end - first, leaves, first_input);
        result->loops[result->loop_count++] = loop;
        leaves += loop.rows * loop.columns;
        first_input += loop.columns;
    }
}

onset_rerolled onset_graph_reroll(onset_graph *graph, const onset_node *terms, size_t count,
                                  size_t first_input) {
    onset_rerolled result = {.loops = calloc(count / FEWEST_ROWS + 1, sizeof *result.loops),
                             .rest = calloc(count + 1, sizeof *result.rest)};
    shape self = {.graph = graph,
                  .owners = calloc(graph->count, sizeof *self.owners),
                  .places = calloc(graph->count, sizeof *self.places)};
    entry *entries = calloc(count + 1, sizeof *entries);
    if (result.loops && result.rest && self.owners && self.places && entries)
        group(graph, &self, terms, entries, count, first_input, &result);
    else
        graph->overflowed = true;
    free(self.owners);
    free(self.places);
    free(entries);
    return result;
}

void onset_rerolled_free(onset_rerolled *result) {
    free(result->loops);
    free(result->leaves);
    free(result->rest);
    *result = (onset_rerolled){0};
}

void onset_graph_readers(onset_graph *graph, const onset_node *roots, size_t count,
                         const onset_node *members, size_t member_count, double *readers) {
    onset_node_list order = onset_graph_order(graph, roots, count);
    int32_t *found = calloc(graph->count, sizeof *found);
    if (!found) graph->overflowed = true;
    for (size_t i = 0; found && i < member_count; i++) found[members[i]] = (int32_t)i + 1;
    for (size_t k = 0; found && k < order.count; k++) {
        const onset_node node = order.nodes[k];
        for (int i = 0; i < 3; i++)
            found[node] = merged(found[node], found[graph->nodes[node].operand[i]]);
    }
    for (size_t i = 0; i < count; i++) readers[i] = found ? found[roots[i]] : 0;
    free(order.nodes);
    free(found);
}
