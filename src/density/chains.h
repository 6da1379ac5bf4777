// ONSET_BLOCK Markov chains side by side, under any move that maps a state to the next.
#ifndef ONSET_DENSITY_CHAINS_H
#define ONSET_DENSITY_CHAINS_H

#include "core/function.h"

// Refers to its own fields, so it must stay where it was opened.
typedef struct {
    const onset_function *move;
    onset_block block; // the states are in block.out
    onset_draws draws;
    uint64_t stream[ONSET_COLUMNS], group[ONSET_COLUMNS];
    double *memory;
} onset_chains;

onset_status onset_chains_open(onset_chains *chains, const onset_function *move, uint64_t seed);
void onset_chains_close(onset_chains *chains);

// Turns to fresh random numbers.
void onset_chains_refresh(onset_chains *chains);

// Runs chains on from `states`, which is ONSET_BLOCK rows, and finds the `spacing` in moves at
// which their autocorrelation is about 0.02. Refuses chains that do not mix.
onset_status onset_chains_measure(const onset_function *move, double *states, size_t burn_in,
                                  size_t *spacing, onset_job *job);

// Fills `rounds` times ONSET_BLOCK rows with the chains' states, `spacing` moves apart.
onset_status onset_chains_collect(const onset_function *move, const double *states, size_t spacing,
                                  size_t rounds, double *pool, onset_job *job);

#endif
