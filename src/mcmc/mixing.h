// How well chains have mixed, by Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). Draws are
// laid out a chain at a time. Each gives NaN where no chain moves.
#ifndef ONSET_MCMC_MIXING_H
#define ONSET_MCMC_MIXING_H

#include <stddef.h>

typedef struct {
    double *values; // which these functions leave centred on each chain's mean
    size_t chains, length;
} onset_chains;

typedef struct {
    double rhat, ess;
} onset_mixing;

// Numbers of scratch for chains of this length.
size_t onset_mixing_scratch(size_t length);

// Without scratch, the ESS is left out.
onset_mixing onset_mixing_of(const onset_chains *chains, double *scratch);

// The mean over centred chains at lags from 0 to `count` - 1, each with the divisor `length`. The
// result is the start of the scratch.
double *onset_autocovariances(const onset_chains *chains, size_t count, double *scratch);

#endif
