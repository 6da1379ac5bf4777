// Products with a lower triangular matrix, stored by rows, for points laid out as in a block. Lanes
// are taken 32 at a time, so those just past `lanes` are read and written too.
#ifndef ONSET_DENSITY_TRIANGLE_H
#define ONSET_DENSITY_TRIANGLE_H

#include "density/modes.h"

typedef struct {
    // y = factor^-1 (x - centre)
    void (*whiten)(const onset_mode *mode, size_t dim, const double *x, double *y, size_t lanes);
    // x = centre + factor y
    void (*colour)(const onset_mode *mode, size_t dim, const double *y, double *x, size_t lanes);
} onset_triangle_kernels;

ONSET_DECLARE_KERNELS(onset_triangle_kernels, onset_triangle)

#endif
