// The marginal likelihood of the classic model, by Chib's (1995) identity: at any point h,
// p(counts) = p(counts | h) p(h) / p(h | counts), and the last is the mean over sweeps of the
// density that h had under each sweep's conjugate step.
#ifndef ONSET_EVENTS_MARGINAL_H
#define ONSET_EVENTS_MARGINAL_H

#include "events/classic.h"

typedef struct {
    onset_classic_values point;
    onset_transitions transitions; // the rest of the point
    double draws;                  // that it is the mean of
    double log_sum, sweeps;        // of the densities
} onset_marginal;

void onset_marginal_start(onset_marginal *marginal, const onset_tree *tree, double *shares);

// Takes the latest draw into the point.
void onset_marginal_locate(onset_marginal *marginal, const onset_event_chain *chain);

// Takes in the latest sweep, once the point is settled.
void onset_marginal_add(onset_marginal *marginal, const onset_event_chain *chain);

// The log of the marginal likelihood. The chain is of no more use.
double onset_marginal_finish(const onset_marginal *marginal, onset_event_chain *chain);

#endif
