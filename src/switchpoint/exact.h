// The exact posterior of one change, under conjugate priors and a uniform prior on its place, in
// time linear in the length.
#ifndef ONSET_SWITCHPOINT_EXACT_H
#define ONSET_SWITCHPOINT_EXACT_H

#include "core/job.h"

typedef enum {
    ONSET_SWITCH_POISSON,   // each rate is Gamma(shape, rate)
    ONSET_SWITCH_BERNOULLI, // each probability is Beta(shape, rate)
    ONSET_SWITCH_MEAN, // one precision is Gamma(shape, rate), and each mean N(0, variance / weight)
    ONSET_SWITCH_MEANVAR, // likewise, with a precision for each side
} onset_switch_family;

typedef struct {
    onset_switch_family family;
    double shape, rate, weight;
    double rounding;      // the variance that rounding hides in each value
    const double *values; // NaN where missing; at least two
    size_t count;
} onset_switch_model;

// Given that there is a change.
typedef struct {
    double mean, sd; // of the rate, the probability or the mean
    double noise;    // the root of the mean variance of an observation about that
} onset_switch_side;

typedef struct {
    double *probabilities;     // the caller's, by position: that it is the first of the new regime
    double *levels;            // likewise: the mean of an observation there
    double *spreads;           // likewise: its predictive sd
    size_t mode, lower, upper; // from 0; the last two enclose the central 95%
    onset_switch_side before, after;
    double log_evidence, log_evidence_of_none;
} onset_switch_posterior;

onset_status onset_switch_solve(const onset_switch_model *model, onset_switch_posterior *posterior,
                                onset_job *job);

#endif
