// Elementary functions over arrays. One value gives the same bits alone as within an array, and the
// same bits under AVX2 as under AVX-512. `out` may be the same array as an argument.
#ifndef ONSET_CORE_VECTOR_H
#define ONSET_CORE_VECTOR_H

#include <stdbool.h>
#include <stddef.h>

#include "core/isa.h"

typedef void onset_vector_map(double *out, const double *x, size_t count);

typedef struct {
    onset_vector_map *exp, *log, *log1p, *sin, *cos; // within 1 ULP
    onset_vector_map *quick_log;                     // within 3.5 ULP, at twice the speed
    void (*pow)(double *out, const double *base, const double *exponent, size_t count);
    double (*exp_one)(double x);
    double (*dot)(const double *a, const double *b, size_t count);
    bool (*all_finite)(const double *x, size_t count);
    // Rows of `width` values to one run of values for each column, `stride` apart.
    void (*transpose)(double *columns, size_t stride, const double *rows, size_t count,
                      size_t width);
} onset_vector_kernels;

ONSET_DECLARE_KERNELS(onset_vector_kernels, onset_vector)

#endif
