// What the jumps draw from, and how warm-up fits that to the jumps that were accepted.
#ifndef ONSET_MIXTURE_PROPOSALS_H
#define ONSET_MIXTURE_PROPOSALS_H

#include "mixture/variates.h"

// How one component becomes two with the same total weight, mean and variance.
typedef struct {
    onset_share weight;    // the lower component's part of it
    onset_share distance;  // its square is the part of the variance that lies between the two
    onset_share precision; // the lower component's part of their sum
} onset_split;

typedef struct {
    onset_beta weight, distance, precision;
    onset_beta newborn[ONSET_MOST_COMPONENTS]; // its weight, by the number of components before it
} onset_proposals;

// Sums over accepted jumps, in either direction.
typedef struct {
    double splits, weight_products, distances, distance_products, precision_products;
    double births, newborn_weights; // each as a multiple of an equal share
} onset_jump_history;

void onset_history_add_split(onset_jump_history *history, const onset_split *split);
void onset_history_add_birth(onset_jump_history *history, double weight, size_t count_after);

// The splits that much data tolerate: those that leave the third and fourth moments nearly as they
// were. They are too rare to be learnt, and without them a spare component is slow to go.
void onset_proposals_narrow(onset_proposals *proposals, double points_per_component);

// Matches moments. With no history, splits are Beta(2, 2) and births follow the prior.
void onset_proposals_fit(onset_proposals *proposals, const onset_mixture_prior *prior,
                         const onset_jump_history *history);

#endif
