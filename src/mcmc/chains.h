// Runs Markov chains on threads. Each iteration draws the whole coordinates, and then moves the
// rest.
#ifndef ONSET_MCMC_CHAINS_H
#define ONSET_MCMC_CHAINS_H

#include "mcmc/gibbs.h"

typedef struct {
    double *points;  // the caller's: a row for each draw
    double *records; // likewise, of ONSET_RECORD_SIZE
    double *suspect; // likewise: see onset_probe
    bool is_dense;
} onset_chain_result;

typedef struct {
    const onset_target *target;
    const onset_gibbs_step *steps;
    size_t step_count;
    size_t proposals; // in each iteration of Metropolis, or 0 for NUTS
    onset_metric_kind metric;
    int max_depth;
    double target_acceptance;
    size_t chain_count, warmup, draws, thin;
    uint64_t seed;
    const double *starts;     // a point of finite density for each chain
    const double *thresholds; // by coordinate: 1 if the density jumps as it moves, or else 0
    onset_chain_result *results;
} onset_sampling;

onset_status onset_sample_chains(const onset_sampling *sampling, onset_job *job);

#endif
