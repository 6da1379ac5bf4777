// The inner loops of the particle rule. Sums are taken in one order, so AVX2 and AVX-512 agree.
#ifndef ONSET_DETECT_PARTICLES_WEIGHTS_H
#define ONSET_DETECT_PARTICLES_WEIGHTS_H

#include <stddef.h>

#include "core/isa.h"

// What one observation says for up to a block of particles: z = scale * (fit - base) - offset.
typedef struct {
    size_t lanes;
    const double *fit;
    double base;
    const double *scale, *offset; // NULL for ones, and for zeros
} onset_evidence;

typedef struct {
    double total, squares;
} onset_sums;

// The least inflow, which keeps every mass clear of the slow subnormal numbers.
#define ONSET_LEAST_MASS 1e-130

typedef struct {
    // out = (keep * mass + inflow * shares) * exp z, which is added to the sums. NULL shares are
    // ones. z is cut off near 700.
    void (*weigh)(const onset_evidence *evidence, const double *mass, double keep, double inflow,
                  const double *shares, double *out, onset_sums *sums);
    // O <- (O + hazard) * keep * exp z for odds of any size, held as exp(lead) * spread.
    void (*recur)(const onset_evidence *evidence, double log_hazard, double log_keep, double *lead,
                  double *spread);
    // sum += z
    void (*accumulate)(const onset_evidence *evidence, double *sum);
    // terms = exp(min(scale * values, cap) + logs + shift). Returns their sum.
    double (*tilt)(const double *values, double scale, double cap, const double *logs, double shift,
                   double *terms, size_t count);
    double (*largest_sum)(const double *a, const double *b, size_t count); // skipping NaN
} onset_weight_kernels;

ONSET_DECLARE_KERNELS(onset_weight_kernels, onset_weights)

#endif
