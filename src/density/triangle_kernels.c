#include "density/triangle.h"

enum { CHUNK = 32 }; // as many sums as stay in registers

// sum += sign * (the first `count` weights) . (as many rows)
static inline void accumulate(double *restrict sum, double sign, const double *weights,
                              const double *restrict rows, size_t count) {
    for (size_t j = 0; j < count; j++, rows += ONSET_BLOCK) {
        const double weight = sign * weights[j];
        if (weight == 0) continue;
#pragma GCC unroll 32
        for (size_t lane = 0; lane < CHUNK; lane++) sum[lane] += weight * rows[lane];
    }
}

static void whiten(const onset_mode *mode, size_t dim, const double *x, double *y, size_t lanes) {
    for (size_t first = 0; first < lanes; first += CHUNK) {
        for (size_t i = 0; i < dim; i++) {
            const size_t at = i * ONSET_BLOCK + first;
            const double centre = mode->centre[i], shrink = 1 / mode->factor[i * dim + i];
            double sum[CHUNK];
            for (size_t lane = 0; lane < CHUNK; lane++) sum[lane] = x[at + lane] - centre;
            accumulate(sum, -1, mode->factor + i * dim, y + first, i);
            for (size_t lane = 0; lane < CHUNK; lane++) y[at + lane] = sum[lane] * shrink;
        }
    }
}

static void colour(const onset_mode *mode, size_t dim, const double *y, double *x, size_t lanes) {
    for (size_t first = 0; first < lanes; first += CHUNK) {
        for (size_t i = 0; i < dim; i++) {
            const double centre = mode->centre[i];
            double sum[CHUNK] = {0};
            accumulate(sum, 1, mode->factor + i * dim, y + first, i + 1);
            for (size_t lane = 0; lane < CHUNK; lane++)
                x[i * ONSET_BLOCK + first + lane] = centre + sum[lane];
        }
    }
}

const onset_triangle_kernels ONSET_FOR_THIS_ISA(onset_triangle) = {.whiten = whiten,
                                                                   .colour = colour};
