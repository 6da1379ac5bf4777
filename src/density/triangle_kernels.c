#include "density/triangle.h"

enum { CHUNK = 32 }; // few enough that every row stays in the cache

// sum += sign * (the first `count` weights) . (as many rows)
static inline void accumulate(double *restrict sum, double sign, const double *weights,
                              const double *restrict rows, size_t count) {
    size_t j = 0;
    while (j < count && weights[j] == 0) j++; // independent coordinates are common
    for (; j + 4 <= count; j += 4) {
        const double *w = weights + j, *row = rows + j * ONSET_BLOCK;
#pragma omp simd
        for (size_t lane = 0; lane < CHUNK; lane++)
            sum[lane] += sign * ((w[0] * row[lane] + w[1] * row[ONSET_BLOCK + lane]) +
                                 (w[2] * row[2 * (size_t)ONSET_BLOCK + lane] +
                                  w[3] * row[3 * (size_t)ONSET_BLOCK + lane]));
    }
    for (; j < count; j++) {
#pragma omp simd
        for (size_t lane = 0; lane < CHUNK; lane++)
            sum[lane] += sign * weights[j] * rows[j * ONSET_BLOCK + lane];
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
