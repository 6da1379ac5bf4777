// Poisson counts, to which an event adds or from which it takes. The base rate has a gamma prior,
// and each node of the tree shares its rate among its parts by a Dirichlet prior: a Polya tree.
// Every step is conjugate.
#ifndef ONSET_EVENTS_CLASSIC_H
#define ONSET_EVENTS_CLASSIC_H

#include "events/model.h"

extern const onset_event_background onset_classic_background;

// The background's parameters, or the pseudo-counts of a distribution over them.
typedef struct {
    double base, exposure; // the second only among pseudo-counts
    double *shares;        // by effect
} onset_classic_values;

typedef struct {
    onset_classic_values drawn, conditional; // the latest draw, and what it came from
    double *sums;                            // by cell, of the Poisson parts
    double *lacking;                         // how many fewer counts each cell has than the fullest
    double *effects;
} onset_classic_chain;

// Sets a chain's base rate and rates.
void onset_classic_place(onset_event_chain *chain, const onset_classic_values *values);

#endif
