// Updates of the whole coordinates. A step moves some of them at once, which no term reads two of.
#ifndef ONSET_MCMC_GIBBS_H
#define ONSET_MCMC_GIBBS_H

#include "mcmc/walker.h"

// A plate that reads a coordinate only to ask whether each row's key lies below some threshold.
typedef struct {
    const onset_plate *plate;
    const onset_program *sides; // a row's value if it does, and if not
    const double *keys;         // in ascending order
    const double *rows;         // the row of each of those
    bool is_inclusive;
} onset_cut;

// The arrays are borrowed.
typedef struct {
    size_t count;
    const double *members; // for each: its coordinate, and its least and greatest values
    // By term, the scalar program's and then each plate's rows: the member, from 1, that it reads.
    // NULL for a lone member, which is judged by the whole density.
    const double *readers;
    size_t
        choices; // if not 0, this many values are tried, for an exact draw; else Metropolis steps

    // For a switch: from its value, and the point as parameters, to the sum of the scalar terms
    // that read it, and each cut's threshold. Running sums then give an exact draw in linear time.
    const onset_program *candidates;
    onset_cut *cuts;
    size_t cut_count;
} onset_gibbs_step;

typedef struct {
    const onset_gibbs_step *steps;
    size_t step_count;
    double *terms;
    double *scores, *best, *kept;   // by member
    double *reaches;                // by coordinate: of Metropolis proposals
    double *weights, *sides, *sums; // for a switch
    void *block;
} onset_gibbs;

// What the probe's scratch must hold.
size_t onset_gibbs_scratch(const onset_gibbs_step *steps, size_t count);
onset_gibbs onset_gibbs_make(const onset_target *target, const onset_gibbs_step *steps,
                             size_t count, onset_arena *arena);

// Leaves the walker's log density and gradient out of date.
onset_status onset_gibbs_sweep(const onset_gibbs *gibbs, onset_walker *walker, bool is_warming);

onset_status onset_gibbs_switch(const onset_gibbs *gibbs, const onset_gibbs_step *step,
                                onset_walker *walker);

#endif
