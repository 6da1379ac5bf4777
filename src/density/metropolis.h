// A Markov move that leaves a continuous density unchanged: a random-walk step tuned by robust
// adaptive Metropolis (Vihola, 2012), then two independence steps from the surveyed modes, one
// normal and one Cauchy. A random walk alone would not cross between modes or reach heavy tails.
#ifndef ONSET_DENSITY_METROPOLIS_H
#define ONSET_DENSITY_METROPOLIS_H

#include "density/modes.h"

// As a function, it maps a state to the next. A state is a point followed by its log density.
typedef struct {
    onset_function function;
    const onset_modes *modes;          // borrowed
    const onset_function *log_density; // borrowed
    onset_mode walk;                   // the random walk's steps, centred on 0
    double share[ONSET_MAX_MODES];     // of independence proposals
} onset_metropolis;

// Tunes the walk over `warmup` moves of ONSET_BLOCK chains, and leaves their states as rows. Close
// the result whatever the status.
onset_status onset_metropolis_open(onset_metropolis *move, const onset_modes *modes,
                                   const onset_function *log_density, size_t warmup, double *states,
                                   onset_job *job);
void onset_metropolis_close(onset_metropolis *move);

#endif
