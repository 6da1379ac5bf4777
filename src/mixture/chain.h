// Markov chains over mixtures of any size. A sweep is some jumps and then a Gibbs update.
#ifndef ONSET_MIXTURE_CHAIN_H
#define ONSET_MIXTURE_CHAIN_H

#include "mixture/draws.h"
#include "mixture/jumps.h"

typedef struct {
    onset_mixture_prior prior;
    // With a range of about 1, and in an order such that any first few are a fair sample. With
    // none, the chains draw from the prior.
    const double *observations;
    size_t count;
    double resolution; // the step that they were rounded to, or 0
    uint64_t seed;
    size_t chains, warmup, draws; // the last two in sweeps of each chain
    size_t thin;                  // one draw in this many is kept, though all are counted
} onset_mixture_run;

// Visits are counted in batches of consecutive draws, so memory does not grow with the run.
static inline size_t onset_mixture_batches(const onset_mixture_run *run) {
    return run->draws < 1024 ? run->draws : 1024;
}

typedef struct {
    uint32_t *visits; // for each batch, to each number of components
    uint64_t occupied[ONSET_MOST_COMPONENTS + 1];
    onset_move_counts moves;
    onset_mixture_draws kept;
} onset_mixture_chain;

// The chains start zeroed, and are the caller's to free whatever the status.
onset_status onset_mixture_sample(const onset_mixture_run *run, onset_mixture_chain *chains,
                                  onset_job *job);
void onset_mixture_chain_free(onset_mixture_chain *chain);

#endif
