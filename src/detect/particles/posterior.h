// What a filter believes of the change, given that there has been one.
#ifndef ONSET_DETECT_PARTICLES_POSTERIOR_H
#define ONSET_DETECT_PARTICLES_POSTERIOR_H

#include "detect/particles/filter.h"

typedef struct {
    double *before, *after; // the caller's: a row of parameters for each particle, equally weighted
    int64_t change;         // the likeliest first observation of the new regime
    int64_t first;          // the observation that the first probability is for
    size_t count;           // of probabilities, or 0 if there can have been no change
    double probabilities[ONSET_WINDOW];
    double earlier; // the probability of all times before the first
} onset_posterior;

// Leaves the course of the filter as it would have been.
onset_status onset_filter_posterior(onset_filter *filter, onset_posterior *posterior,
                                    onset_job *job);

#endif
