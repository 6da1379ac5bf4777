#include <math.h>
#include <stdint.h>
#include <string.h>

#include "core/chunk.h"
#include "core/vector.h"

#if defined(ONSET_BUILD_avx512)
#include <immintrin.h>
#include <sleef.h>
typedef __m512d vector;
enum { WIDTH = 8 };
#define ELEMENTARY(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#elif defined(ONSET_BUILD_avx2)
#include <immintrin.h>
#include <sleef.h>
typedef __m256d vector;
enum { WIDTH = 4 };
#define ELEMENTARY(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#else
typedef double vector;
enum { WIDTH = 1 };
#define ELEMENTARY(name, accuracy) name
#endif

// Pads with ones, which no function here finds awkward.
static inline vector load(const double *x, size_t available) {
    vector value = (vector){0} + 1.0;
    if (available >= WIDTH)
        memcpy(&value, x, sizeof value);
    else
        memcpy(&value, x, available * sizeof *x);
    return value;
}

static inline void store(double *out, vector value, size_t available) {
    if (available >= WIDTH)
        memcpy(out, &value, sizeof value);
    else
        memcpy(out, &value, available * sizeof *out);
}

#define DEFINE_MAP(name, function)                                                                 \
    static void name(double *out, const double *x, size_t count) {                                 \
        size_t i = 0;                                                                              \
        for (; i + WIDTH <= count; i += WIDTH)                                                     \
            store(out + i, function(load(x + i, WIDTH)), WIDTH);                                   \
        if (i < count) store(out + i, function(load(x + i, count - i)), count - i);                \
    }

DEFINE_MAP(map_exp, ELEMENTARY(exp, u10))
DEFINE_MAP(map_log, ELEMENTARY(log, u10))
DEFINE_MAP(map_log1p, ELEMENTARY(log1p, u10))
DEFINE_MAP(map_sin, ELEMENTARY(sin, u10))
DEFINE_MAP(map_cos, ELEMENTARY(cos, u10))
DEFINE_MAP(map_quick_log, ELEMENTARY(log, u35))

static void map_pow(double *out, const double *base, const double *exponent, size_t count) {
    for (size_t i = 0; i < count; i += WIDTH) {
        size_t left = count - i;
        store(out + i, ELEMENTARY(pow, u10)(load(base + i, left), load(exponent + i, left)), left);
    }
}

static double exp_one(double x) {
    store(&x, ELEMENTARY(exp, u10)((vector){0} + x), 1);
    return x;
}

static double dot(const double *a, const double *b, size_t length) {
    chunk totals = chunk_all(0);
    EACH_CHUNK(length,
               totals = chunk_fma(chunk_load(a + at, count), chunk_load(b + at, count), totals););
    return chunk_sum(totals);
}

static bool all_finite(const double *x, size_t count) {
    int64_t others = 0;
    for (size_t i = 0; i < count; i++) others += !(fabs(x[i]) < INFINITY);
    return others == 0;
}

static inline void transpose_as(double *restrict columns, size_t stride,
                                const double *restrict rows, size_t count, size_t width) {
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < width; j++) columns[j * stride + i] = rows[i * width + j];
}

// The commonest widths get loops of their own, which become vector shuffles.
static void transpose(double *columns, size_t stride, const double *rows, size_t count,
                      size_t width) {
    if (width == 1)
        transpose_as(columns, stride, rows, count, 1);
    else if (width == 2)
        transpose_as(columns, stride, rows, count, 2);
    else
        for (size_t j = 0; j < width; j++)
            for (size_t i = 0; i < count; i++) columns[j * stride + i] = rows[i * width + j];
}

const onset_vector_kernels ONSET_FOR_THIS_ISA(onset_vector) = {
    .exp = map_exp,
    .log = map_log,
    .log1p = map_log1p,
    .sin = map_sin,
    .cos = map_cos,
    .quick_log = map_quick_log,
    .pow = map_pow,
    .exp_one = exp_one,
    .dot = dot,
    .all_finite = all_finite,
    .transpose = transpose,
};
