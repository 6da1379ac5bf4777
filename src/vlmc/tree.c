#include "vlmc/tree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

uint32_t onset_vlmc_child(const onset_vlmc_tree *tree, uint32_t node, onset_symbol symbol) {
    uint32_t at = tree->nodes[node].first_child, left = tree->nodes[node].children;
    if (left == 0) return 0;
    for (; left > 1; left -= left / 2)
        at += tree->nodes[at + left / 2].symbol <= symbol ? left / 2 : 0;
    return tree->nodes[at].symbol == symbol ? at : 0;
}

static onset_vlmc_count *find_count(const onset_vlmc_tree *tree, uint32_t node,
                                    onset_symbol symbol) {
    onset_vlmc_count *at = tree->counts + tree->nodes[node].first_count;
    for (uint32_t left = tree->nodes[node].successors; left > 1; left -= left / 2)
        at += at[left / 2].symbol <= symbol ? left / 2 : 0;
    return at->symbol == symbol ? at : NULL;
}

uint32_t onset_vlmc_count_of(const onset_vlmc_tree *tree, uint32_t node, onset_symbol symbol) {
    const onset_vlmc_count *found = find_count(tree, node, symbol);
    return found ? found->count : 0;
}

size_t onset_vlmc_contexts(const onset_vlmc_tree *tree) {
    size_t contexts = 0;
    for (size_t i = 0; i < tree->node_count; i++)
        contexts += tree->nodes[i].children < tree->states;
    return contexts;
}

void onset_vlmc_weigh(onset_vlmc_tree *tree, uint32_t node) {
    onset_vlmc_node *self = tree->nodes + node;
    const onset_vlmc_count *counts = tree->counts + self->first_count;
    self->total = 0;
    for (size_t j = 0; j < self->successors; j++) self->total += counts[j].count;
    const double total = self->total, total_above = tree->nodes[self->parent].total;
    double sum = 0;
    // One ratio of whole numbers, so that equal laws give exactly 0.
    for (size_t j = 0; j < self->successors; j++) {
        const double count = counts[j].count;
        const double above = onset_vlmc_count_of(tree, self->parent, counts[j].symbol);
        sum += count * log(count * total_above / (total * above));
    }
    self->strength = self->statistic = sum > 0 ? sum : 0;
}

void onset_vlmc_link(onset_vlmc_tree *tree) {
    tree->depth = 0;
    for (size_t i = 0; i < tree->node_count; i++) {
        onset_vlmc_node *node = tree->nodes + i;
        node->children = 0;
        node->strength = node->statistic;
        node->depth = i ? tree->nodes[node->parent].depth + 1 : 0;
        if (node->depth > tree->depth) tree->depth = node->depth;
    }
    for (size_t i = tree->node_count; i-- > 1;) {
        onset_vlmc_node *parent = tree->nodes + tree->nodes[i].parent;
        parent->first_child = (uint32_t)i;
        parent->children++;
        parent->strength = fmax(parent->strength, tree->nodes[i].strength);
    }
}

static bool is_kept(const onset_vlmc_tree *tree, size_t node, double cutoff) {
    return node == 0 || tree->nodes[node].strength >= cutoff;
}

onset_vlmc_tree onset_vlmc_pruned_size(const onset_vlmc_tree *tree, double cutoff) {
    onset_vlmc_tree size = {.states = tree->states};
    for (size_t i = 0; i < tree->node_count; i++) {
        if (!is_kept(tree, i, cutoff)) continue;
        size.node_count++;
        size.count_count += tree->nodes[i].successors;
    }
    return size;
}

onset_status onset_vlmc_prune(const onset_vlmc_tree *tree, double cutoff, onset_vlmc_tree *pruned) {
    uint32_t *places = onset_allocate(tree->node_count, sizeof *places), nodes = 0, counts = 0;
    if (!places) return ONSET_NO_MEMORY;
    for (size_t i = 0; i < tree->node_count; i++) {
        if (!is_kept(tree, i, cutoff)) continue;
        onset_vlmc_node node = tree->nodes[i];
        memcpy(pruned->counts + counts, tree->counts + node.first_count,
               node.successors * sizeof *tree->counts);
        node.parent = places[node.parent];
        node.first_count = counts;
        counts += node.successors;
        places[i] = nodes;
        pruned->nodes[nodes++] = node;
    }
    free(places);
    onset_vlmc_link(pruned);
    return ONSET_OK;
}

static bool is_within(double value, double least, double most) {
    return least <= value && value <= most;
}

static bool import_counts(onset_vlmc_tree *tree, uint32_t node, const double *numbers) {
    const onset_vlmc_node *self = tree->nodes + node;
    double last = 0, total = 0;
    for (size_t j = 0; j < self->successors; j++) {
        const double symbol = numbers[2 * j], count = numbers[2 * j + 1];
        if (!is_within(symbol, last + 1, (double)tree->states)) return false;
        const double most = node ? onset_vlmc_count_of(tree, self->parent, (onset_symbol)symbol)
                                 : ONSET_MOST_SYMBOLS - total;
        if (!is_within(count, 1, most)) return false;
        tree->counts[self->first_count + j] =
            (onset_vlmc_count){(uint32_t)count, (onset_symbol)symbol};
        last = symbol;
        total += count;
    }
    return true;
}

bool onset_vlmc_import(onset_vlmc_tree *tree, const double *numbers) {
    uint32_t counts = 0;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        const double states = (double)tree->states;
        if (!is_within(numbers[0], 0, i ? i - 1 : 0) ||
            !is_within(numbers[1], i > 0, i ? states : 0) || !is_within(numbers[2], 1, states))
            return false;
        const onset_vlmc_node node = {.parent = (uint32_t)numbers[0],
                                      .symbol = (onset_symbol)numbers[1],
                                      .successors = (uint16_t)numbers[2],
                                      .first_count = counts};
        tree->nodes[i] = node;
        if (i > 0 && tree->nodes[node.parent].children++ > 0 &&
            (tree->nodes[i - 1].parent != node.parent || tree->nodes[i - 1].symbol >= node.symbol))
            return false;
        if (!import_counts(tree, i, numbers + 3)) return false;
        onset_vlmc_weigh(tree, i);
        counts += node.successors;
        numbers += 3 + 2 * (size_t)node.successors;
    }
    onset_vlmc_link(tree);
    return true;
}
