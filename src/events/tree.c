#include "events/tree.h"

#include <stdlib.h>

#include "core/arena.h"

static size_t group_count(const double *groups, size_t days) {
    size_t count = 0;
    for (size_t day = 0; day < days; day++) count = onset_larger(count, (size_t)groups[day] + 1);
    return count;
}

// A day has `nodes` nodes at this level.
static void fill_level(onset_tree *tree, onset_tree_level *level, const double *groups,
                       size_t nodes) {
    const size_t days = tree->levels[0].parts, width = tree->cells / days / nodes;
    uint32_t *effect_of = level->effect_of;
    for (size_t day = 0; day < days; day++)
        for (size_t node = 0; node < nodes; node++) {
            const size_t effect = level->first + (size_t)groups[day] * nodes + node;
            tree->ties[effect]++;
            tree->pseudo_counts[effect] += level->concentration;
            for (size_t i = 0; i < width; i++) *effect_of++ = (uint32_t)effect;
        }
}

onset_status onset_tree_build(onset_tree *tree, const double *day_groups,
                              const double *profile_groups) {
    const size_t days = tree->levels[0].parts, profiles = group_count(profile_groups, days);
    size_t nodes[ONSET_MOST_LEVELS] = {1};
    tree->effects = tree->levels[0].siblings = tree->levels[0].end = group_count(day_groups, days);
    for (size_t k = 1; k < tree->depth; k++) {
        onset_tree_level *level = &tree->levels[k];
        nodes[k] = nodes[k - 1] * level->parts;
        level->siblings = level->parts;
        level->first = tree->effects;
        level->end = tree->effects += profiles * nodes[k];
    }
    tree->cells = days * nodes[tree->depth - 1];
    tree->ties = onset_allocate(tree->effects, sizeof(double));
    tree->pseudo_counts = onset_allocate(tree->effects, sizeof(double));
    if (!tree->ties || !tree->pseudo_counts) return ONSET_NO_MEMORY;
    for (size_t k = 0; k < tree->depth; k++) {
        tree->levels[k].effect_of = onset_allocate(tree->cells, sizeof(uint32_t));
        if (!tree->levels[k].effect_of) return ONSET_NO_MEMORY;
        fill_level(tree, &tree->levels[k], k == 0 ? day_groups : profile_groups, nodes[k]);
    }
    return ONSET_OK;
}

void onset_tree_release(onset_tree *tree) {
    for (size_t k = 0; k < tree->depth; k++) free(tree->levels[k].effect_of);
    free(tree->ties);
    free(tree->pseudo_counts);
    *tree = (onset_tree){0};
}

void onset_tree_apply(const onset_tree *tree, const double *effects, double *rates) {
    for (size_t k = 0; k < tree->depth; k++)
        for (size_t cell = 0; cell < tree->cells; cell++)
            rates[cell] *= effects[tree->levels[k].effect_of[cell]];
}

void onset_tree_gather(const onset_tree *tree, size_t level, const double *by_cell,
                       double *by_effect) {
    const onset_tree_level *own = &tree->levels[level];
    for (size_t effect = own->first; effect < own->end; effect++) by_effect[effect] = 0;
    for (size_t cell = 0; cell < tree->cells; cell++)
        by_effect[own->effect_of[cell]] += by_cell[cell];
}
