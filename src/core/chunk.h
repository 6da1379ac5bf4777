// Sixteen numbers at a time, for *_kernels.c. A chunk is several of the processor's vectors, and
// each operation is done on all of them before the next begins. A long chain of dependent
// operations then keeps the processor busy, where a vectorised loop would leave it waiting.
#ifndef ONSET_CORE_CHUNK_H
#define ONSET_CORE_CHUNK_H

#include <math.h>
#include <stdint.h>
#include <string.h>

#define ONSET_INLINE static inline __attribute__((always_inline))

#if defined(ONSET_BUILD_avx512)
#include <immintrin.h>
#define ONSET_VECTOR_WIDTH 8
#define ONSET_INTRINSIC(name) _mm512_##name##_pd
#elif defined(ONSET_BUILD_avx2)
#include <immintrin.h>
#define ONSET_VECTOR_WIDTH 4
#define ONSET_INTRINSIC(name) _mm256_##name##_pd
#else
#define ONSET_VECTOR_WIDTH 2
#endif

enum { CHUNK = 16, CHUNK_PARTS = CHUNK / ONSET_VECTOR_WIDTH };

typedef double chunk_part __attribute__((vector_size(8 * ONSET_VECTOR_WIDTH)));
typedef uint64_t chunk_bits __attribute__((vector_size(8 * ONSET_VECTOR_WIDTH)));

typedef struct {
    chunk_part part[CHUNK_PARTS];
} chunk;

#define CHUNK_OF(expression)                                                                       \
    chunk result;                                                                                  \
    _Pragma("GCC unroll 8") for (int p = 0; p < CHUNK_PARTS; p++) result.part[p] = (expression);   \
    return result

ONSET_INLINE chunk_part part_select(chunk_bits mask, chunk_part yes, chunk_part no) {
    return (chunk_part)((mask & (chunk_bits)yes) | (~mask & (chunk_bits)no));
}

ONSET_INLINE chunk chunk_all(double value) { CHUNK_OF(value - (chunk_part){0}); }
ONSET_INLINE chunk chunk_add(chunk a, chunk b) { CHUNK_OF(a.part[p] + b.part[p]); }
ONSET_INLINE chunk chunk_sub(chunk a, chunk b) { CHUNK_OF(a.part[p] - b.part[p]); }
ONSET_INLINE chunk chunk_mul(chunk a, chunk b) { CHUNK_OF(a.part[p] * b.part[p]); }

// a < b ? yes : no
ONSET_INLINE chunk chunk_if_less(chunk a, chunk b, chunk yes, chunk no) {
    CHUNK_OF(part_select((chunk_bits)(a.part[p] < b.part[p]), yes.part[p], no.part[p]));
}

// The first two give b if either is NaN. The third is a * b + c, rounded once where that is quick.
#ifdef ONSET_INTRINSIC
ONSET_INLINE chunk chunk_max(chunk a, chunk b) {
    CHUNK_OF(ONSET_INTRINSIC(max)(a.part[p], b.part[p]));
}
ONSET_INLINE chunk chunk_min(chunk a, chunk b) {
    CHUNK_OF(ONSET_INTRINSIC(min)(a.part[p], b.part[p]));
}
ONSET_INLINE chunk chunk_fma(chunk a, chunk b, chunk c) {
    CHUNK_OF(ONSET_INTRINSIC(fmadd)(a.part[p], b.part[p], c.part[p]));
}
#else
ONSET_INLINE chunk chunk_max(chunk a, chunk b) { return chunk_if_less(b, a, a, b); }
ONSET_INLINE chunk chunk_min(chunk a, chunk b) { return chunk_if_less(a, b, a, b); }
ONSET_INLINE chunk chunk_fma(chunk a, chunk b, chunk c) { return chunk_add(chunk_mul(a, b), c); }
#endif

ONSET_INLINE chunk_part part_load(const double *values) {
    chunk_part part;
    memcpy(&part, values, sizeof part);
    return part;
}

#if defined(ONSET_BUILD_avx512)
#define PART_MASK(count) (__mmask8)((count) >= 8 ? 0xff : (count) > 0 ? (1 << (count)) - 1 : 0)
ONSET_INLINE chunk_part part_load_some(const double *values, int count) {
    return _mm512_maskz_loadu_pd(PART_MASK(count), values);
}
ONSET_INLINE void part_store_some(double *values, chunk_part part, int count) {
    _mm512_mask_storeu_pd(values, PART_MASK(count), part);
}
#elif defined(ONSET_BUILD_avx2)
#define PART_MASK(count)                                                                           \
    _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_setr_epi64x(0, 1, 2, 3))
ONSET_INLINE chunk_part part_load_some(const double *values, int count) {
    return _mm256_maskload_pd(values, PART_MASK(count));
}
ONSET_INLINE void part_store_some(double *values, chunk_part part, int count) {
    // A masked store is slow on some processors.
    if (count >= 4)
        _mm256_storeu_pd(values, part);
    else if (count > 0)
        _mm256_maskstore_pd(values, PART_MASK(count), part);
}
#else
ONSET_INLINE chunk_part part_load_some(const double *values, int count) {
    return (chunk_part){count > 0 ? values[0] : 0, count > 1 ? values[1] : 0};
}
ONSET_INLINE void part_store_some(double *values, chunk_part part, int count) {
    if (count > 0) values[0] = part[0];
    if (count > 1) values[1] = part[1];
}
#endif

// Past the first `count` lanes, which may be all, this gives zeros and the next writes nothing.
ONSET_INLINE chunk chunk_load(const double *values, size_t count) {
    CHUNK_OF(count < CHUNK ? part_load_some(values + (size_t)p * ONSET_VECTOR_WIDTH,
                                            (int)count - p * ONSET_VECTOR_WIDTH)
                           : part_load(values + (size_t)p * ONSET_VECTOR_WIDTH));
}

ONSET_INLINE void chunk_store(double *values, chunk a, size_t count) {
#pragma GCC unroll 8
    for (int p = 0; p < CHUNK_PARTS; p++) {
        const chunk_part part = a.part[p];
        if (count < CHUNK)
            part_store_some(values + (size_t)p * ONSET_VECTOR_WIDTH, part,
                            (int)count - p * ONSET_VECTOR_WIDTH);
        else
            memcpy(values + (size_t)p * ONSET_VECTOR_WIDTH, &part, sizeof part);
    }
}

// Replaces the lanes past the first `count`.
ONSET_INLINE chunk chunk_pad(chunk a, size_t count, double padding) {
    static const double lanes[CHUNK] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    if (count >= CHUNK) return a;
    return chunk_if_less(chunk_load(lanes, CHUNK), chunk_all((double)count), a, chunk_all(padding));
}

// In the same order for every instruction set.
ONSET_INLINE double chunk_sum(chunk a) {
#pragma GCC unroll 4
    for (int half = CHUNK_PARTS / 2; half > 0; half /= 2)
#pragma GCC unroll 8
        for (int p = 0; p < half; p++) a.part[p] += a.part[half + p];
    chunk_part last = a.part[0];
#pragma GCC unroll 4
    for (int half = ONSET_VECTOR_WIDTH / 2; half > 0; half /= 2)
#pragma GCC unroll 4
        for (int lane = 0; lane < half; lane++) last[lane] += last[half + lane];
    return last[0];
}

// Adds the low bits of b to the exponent of a. Those of a NaN are zeros.
ONSET_INLINE chunk chunk_scale(chunk a, chunk b) {
    CHUNK_OF((chunk_part)((chunk_bits)a.part[p] + ((chunk_bits)b.part[p] << 52)));
}

// Exponentials for weights, which need ten digits and not sixteen, in half the time of a library's.
// They are made in two passes, as short loops overlap better. A result lies between 2^-560 and
// 2^1010, or is NaN.
enum { STRIP = 16 * CHUNK };

typedef struct {
    _Alignas(64) double values[STRIP], exponents[STRIP];
} exp_strip;

ONSET_INLINE void exp_strip_put(exp_strip *strip, size_t at, chunk x) {
    const chunk rounder = chunk_all(0x1.8p52);
    const chunk power =
        chunk_min(chunk_all(1010), chunk_max(chunk_all(-560), chunk_mul(x, chunk_all(M_LOG2E))));
    const chunk whole = chunk_add(power, rounder);
    chunk_store(strip->exponents + at, whole, CHUNK);
    chunk_store(strip->values + at, chunk_sub(power, chunk_sub(whole, rounder)), CHUNK);
}

// The polynomial interpolates 2^r at Chebyshev points, to within 1.2e-10, and is exact at 0.
ONSET_INLINE void exp_strip_finish(exp_strip *strip, size_t length) {
    for (size_t at = 0; at < length; at += CHUNK) {
        const chunk r = chunk_load(strip->values + at, CHUNK);
        chunk sum =
            chunk_fma(r, chunk_all(1.5297323827523586e-05), chunk_all(0.00015461444698383804));
        sum = chunk_fma(r, sum, chunk_all(0.0013333502385916387));
        sum = chunk_fma(r, sum, chunk_all(0.009618056678524377));
        sum = chunk_fma(r, sum, chunk_all(0.055504108839098065));
        sum = chunk_fma(r, sum, chunk_all(0.24022650922288774));
        sum = chunk_fma(r, sum, chunk_all(0.6931471805599453));
        sum = chunk_fma(r, sum, chunk_all(1));
        chunk_store(strip->values + at, chunk_scale(sum, chunk_load(strip->exponents + at, CHUNK)),
                    CHUNK);
    }
}

ONSET_INLINE chunk exp_strip_get(const exp_strip *strip, size_t at) {
    return chunk_load(strip->values + at, CHUNK);
}

// Runs statements for each chunk of `length` numbers, which starts at `at` and has `count` of them.
#define EACH_CHUNK(length, ...)                                                                    \
    do {                                                                                           \
        const size_t end = (length);                                                               \
        size_t at = 0;                                                                             \
        for (; at + CHUNK <= end; at += CHUNK) {                                                   \
            const size_t count = CHUNK;                                                            \
            __VA_ARGS__                                                                            \
        }                                                                                          \
        if (at < end) {                                                                            \
            const size_t count = (end - at) % CHUNK;                                               \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    } while (0)

#endif
