// The period as a tree: a week splits into days, a day into parts, and so on down to cells. A
// cell's rate is the base rate times one effect from each level. Days in one group have the same
// effect, and days in one group of profiles have the same effects below.
#ifndef ONSET_EVENTS_TREE_H
#define ONSET_EVENTS_TREE_H

#include "core/job.h"

enum { ONSET_MOST_LEVELS = 20 };

typedef struct {
    size_t parts;         // that each node of the level above splits into
    double concentration; // of the prior, for each of them
    size_t first, end;    // its effects
    size_t siblings;      // so many effects in a row share out one whole
    uint32_t *effect_of;  // by cell
} onset_tree_level;

typedef struct {
    size_t depth, cells, effects;
    onset_tree_level levels[ONSET_MOST_LEVELS]; // outermost first
    double *ties;                               // by effect: how many days have it
    double *pseudo_counts;                      // likewise; tied days pool theirs
} onset_tree;

// Completes a tree that has its depth, parts and concentrations. Each list of groups has one for
// each day, numbered from 0 with none left out. Release the tree even after a failure.
onset_status onset_tree_build(onset_tree *tree, const double *day_groups,
                              const double *profile_groups);
void onset_tree_release(onset_tree *tree);

// Multiplies each cell's rate by its effects.
void onset_tree_apply(const onset_tree *tree, const double *effects, double *rates);

// Sums values of the cells into each effect of one level.
void onset_tree_gather(const onset_tree *tree, size_t level, const double *by_cell,
                       double *by_effect);

#endif
