// Where a Hyvärinen scale takes thousands of draws to solve, a particle borrows the mean of those
// of a few solved neighbours. Each anchor is first predicted from the others, which sets a safety
// factor and shows whether borrowing is close enough to use at all.
#ifndef ONSET_DETECT_PARTICLES_ANCHORS_H
#define ONSET_DETECT_PARTICLES_ANCHORS_H

#include "core/job.h"

enum { ONSET_MAX_ANCHORS = 256 };

typedef struct {
    size_t count, size;
    double *points;  // ONSET_MAX_ANCHORS values of each coordinate
    double *shrinks; // by coordinate: one over its spread
    double scales[ONSET_MAX_ANCHORS];
    double factor; // or 0, if borrowing is of no use
    double reach;  // the squared distance from an anchor up to which it was tried
} onset_anchors;

// Takes a row of coordinates for each scale. Close it whatever the status.
onset_status onset_anchors_open(onset_anchors *anchors, size_t size, const double *const *points,
                                const double *scales, size_t count);
void onset_anchors_close(onset_anchors *anchors);

// A scale for a point whose coordinates lie `stride` apart, or NaN if it must be solved.
double onset_anchors_borrow(const onset_anchors *anchors, const double *point, size_t stride);

#endif
