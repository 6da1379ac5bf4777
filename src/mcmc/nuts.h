// The no-U-turn sampler (Hoffman and Gelman, 2014), with multinomial draws and the criterion on
// summed momenta (Betancourt, 2017). Momenta are kept in the metric's white coordinates.
#ifndef ONSET_MCMC_NUTS_H
#define ONSET_MCMC_NUTS_H

#include "mcmc/walker.h"

enum { ONSET_MAX_DEPTH = 20 };

typedef struct {
    double *point, *momentum, *force; // the last is the white gradient
} onset_edge;

// For joining two trees: the momenta that meet in the middle, and the sum of the later tree's.
typedef struct {
    double *old_end, *new_start, *new_sum;
} onset_joint;

typedef struct {
    onset_edge edges[2]; // backward and forward
    onset_joint joints[ONSET_MAX_DEPTH + 1];
    double *sum, *velocity, *gradient;
    double *choice, *choice_gradient; // of the tree being built
} onset_nuts;

onset_nuts onset_nuts_make(const onset_target *target, int max_depth, onset_arena *arena);

// Needs the walker's gradient to be current, and leaves it so.
onset_status onset_nuts_move(onset_nuts *nuts, onset_walker *walker, int max_depth);

// Doubles or halves the step until one leap is accepted about half the time.
onset_status onset_nuts_find_step(onset_nuts *nuts, onset_walker *walker);

#endif
