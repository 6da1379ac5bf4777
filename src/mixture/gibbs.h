// Gibbs updates for a given number of components. Allocations last only as long as it takes to sum
// over them.
#ifndef ONSET_MIXTURE_GIBBS_H
#define ONSET_MIXTURE_GIBBS_H

#include "core/stream.h"
#include "mixture/points.h"

enum { ONSET_GIBBS_UNIFORMS = 4 * ONSET_BLOCK };

typedef struct {
    const onset_mixture_prior *prior;
    onset_stream *stream;
    onset_points *points;
    // Each observation was rounded to this step, unless it is 0. The points then hold the values
    // before rounding, which are unknowns like any other.
    const double *observations;
    double resolution;
    size_t sweeps, uniforms_left;
    double uniforms[ONSET_GIBBS_UNIFORMS + ONSET_POINTS_PADDING];
} onset_gibbs;

// Gives the points their first values.
void onset_gibbs_start(onset_gibbs *gibbs);

// Draws allocations, and then weights, means and precisions. The points must hold the mixture's
// rows, which this leaves stale. Returns the number of components that were given a point.
size_t onset_gibbs_sweep(onset_gibbs *gibbs, onset_mixture *mixture, double precision_rate);

#endif
