// Observations with each component's density at them, so that a jump pays only for the components
// that it changes.
//
// A row holds exp(offset - precision * (value - mean)^2 / 2). Each point's offset makes its largest
// entry 1, so an outlier underflows nowhere that matters.
#ifndef ONSET_MIXTURE_POINTS_H
#define ONSET_MIXTURE_POINTS_H

#include <math.h>

#include "core/isa.h"
#include "core/job.h"
#include "mixture/model.h"

// A mixture and a proposal may share no component.
enum { ONSET_MOST_ROWS = 2 * ONSET_MOST_COMPONENTS, ONSET_POINTS_PADDING = 16 };

typedef struct {
    size_t count, capacity; // the first `count` are in use
    double *values, *offsets;
    double *rows[ONSET_MOST_ROWS]; // each allocated when first needed
} onset_points;

onset_status onset_points_create(onset_points *points, size_t capacity);
void onset_points_free(onset_points *points);

// Turns to the first `count` points. It drops the rows, which are only as long as they need be.
void onset_points_use(onset_points *points, size_t count);

// Each gives the log likelihood, up to a constant that lasts until the next refresh. The first
// starts afresh. The second fills the rows that `proposal` lacks, and spares those of `current`.
onset_status onset_points_refresh(onset_points *points, onset_mixture *mixture,
                                  double *log_likelihood);
onset_status onset_points_try(onset_points *points, const onset_mixture *current,
                              onset_mixture *proposal, double *log_likelihood);

// What turns a component's row into its part of the density, but for a factor common to all.
static inline double onset_component_height(const onset_component *component) {
    return component->weight * sqrt(component->precision);
}

// Arrays are read and written up to the next multiple of ONSET_POINTS_PADDING.
typedef struct {
    double (*evaluate)(onset_points *points, const onset_mixture *mixture, bool resets_offsets);
    // Draws the component, from 0, of each of `count` points from `first`.
    void (*label)(const onset_points *points, const onset_mixture *mixture, size_t first,
                  size_t count, const double *uniforms, double *labels);
    // Adds the probability of component j at each point to `sums + j * points->capacity`.
    void (*add_membership)(const onset_points *points, const onset_mixture *mixture, double *sums);
    // Adds the mixture's density. It needs no rows.
    void (*add_density)(const onset_points *points, const onset_mixture *mixture, double *sums);
} onset_points_kernels;

ONSET_DECLARE_KERNELS(onset_points_kernels, onset_points_vector)

#endif
