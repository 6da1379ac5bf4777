#include "core/arena.h"
#include "core/chunk.h"
#include "mixture/points.h"

_Static_assert((int)CHUNK == (int)ONSET_POINTS_PADDING, "whole chunks must stay within the arrays");

ONSET_INLINE chunk load(const double *values) { return chunk_load(values, CHUNK); }
ONSET_INLINE void store(double *values, chunk a) { chunk_store(values, a, CHUNK); }
ONSET_INLINE chunk reciprocal(chunk a) { CHUNK_OF(1 / a.part[p]); }

ONSET_INLINE chunk half_square(const onset_component *component, chunk values) {
    const chunk gap = chunk_sub(values, chunk_all(component->mean));
    return chunk_mul(chunk_mul(gap, chunk_all(component->precision / 2)), gap);
}

static void set_offsets(onset_points *points, const onset_mixture *mixture, size_t first,
                        size_t length) {
    for (size_t at = first; at < first + length; at += CHUNK) {
        const chunk values = load(points->values + at);
        chunk least = chunk_all(INFINITY);
        for (size_t j = 0; j < mixture->count; j++)
            least = chunk_min(least, half_square(&mixture->components[j], values));
        store(points->offsets + at, least);
    }
}

ONSET_INLINE void exponentiate(const onset_points *points, onset_component component, size_t first,
                               size_t length, exp_strip *strip) {
    const double *values = points->values + first, *offsets = points->offsets + first;
    for (size_t at = 0; at < length; at += CHUNK)
        exp_strip_put(strip, at,
                      chunk_sub(load(offsets + at), half_square(&component, load(values + at))));
    exp_strip_finish(strip, length);
}

static void fill_row(onset_points *points, const onset_component *component, size_t first,
                     size_t length) {
    exp_strip strip;
    double *row = points->rows[component->row] + first;
    exponentiate(points, *component, first, length, &strip);
    for (size_t at = 0; at < length; at += CHUNK) store(row + at, exp_strip_get(&strip, at));
}

// A mixture as a weighted sum of rows.
typedef struct {
    size_t count;
    double heights[ONSET_MOST_COMPONENTS];
    const double *rows[ONSET_MOST_COMPONENTS];
} row_sum;

ONSET_INLINE void gather(row_sum *sum, const onset_points *points, const onset_mixture *mixture) {
    sum->count = mixture->count;
    for (size_t j = 0; j < mixture->count; j++) {
        sum->heights[j] = onset_component_height(&mixture->components[j]);
        sum->rows[j] = points->rows[mixture->components[j].row];
    }
}

ONSET_INLINE chunk add_term(const row_sum *sum, size_t j, size_t at, chunk total) {
    return chunk_fma(chunk_all(sum->heights[j]), load(sum->rows[j] + at), total);
}

ONSET_INLINE chunk total_at(const row_sum *sum, size_t at) {
    chunk total = chunk_all(0);
    for (size_t j = 0; j < sum->count; j++) total = add_term(sum, j, at, total);
    return total;
}

// A product with its exponents kept apart, so that a whole likelihood takes one logarithm.
typedef struct {
    chunk mantissas;
    chunk_bits exponents;
    uint64_t factors;
} long_product;

enum { MANTISSA_BITS = 52, EXPONENT_BIAS = 1023 };

ONSET_INLINE void multiply(long_product *product, chunk factors) {
    const uint64_t mantissa = (UINT64_C(1) << MANTISSA_BITS) - 1;
    const uint64_t one = (uint64_t)EXPONENT_BIAS << MANTISSA_BITS;
#pragma GCC unroll 8
    for (int p = 0; p < CHUNK_PARTS; p++) {
        const chunk_bits bits = (chunk_bits)(product->mantissas.part[p] * factors.part[p]);
        product->exponents += bits >> MANTISSA_BITS;
        product->mantissas.part[p] = (chunk_part)((bits & mantissa) | one);
    }
    product->factors += CHUNK;
}

ONSET_INLINE double logarithm(const long_product *product) {
    double lanes[CHUNK];
    store(lanes, product->mantissas);
#pragma GCC unroll 4
    for (int half = CHUNK / 2; half > 0; half /= 2)
#pragma GCC unroll 8
        for (int lane = 0; lane < half; lane++) lanes[lane] *= lanes[half + lane];
    int64_t exponent = -(int64_t)product->factors * EXPONENT_BIAS;
    for (int lane = 0; lane < ONSET_VECTOR_WIDTH; lane++)
        exponent += (int64_t)product->exponents[lane];
    return log(lanes[0]) + M_LN2 * (double)exponent;
}

static double evaluate(onset_points *points, const onset_mixture *mixture, bool resets_offsets) {
    row_sum sum;
    gather(&sum, points, mixture);
    long_product product = {.mantissas = chunk_all(1)};
    for (size_t first = 0; first < points->count; first += STRIP) {
        const size_t length = onset_smaller(STRIP, points->count - first);
        if (resets_offsets) set_offsets(points, mixture, first, length);
        for (size_t j = 0; j < mixture->count; j++)
            if (!mixture->components[j].is_evaluated)
                fill_row(points, &mixture->components[j], first, length);
        EACH_CHUNK(length, multiply(&product, chunk_pad(total_at(&sum, first + at), count, 1)););
    }
    return logarithm(&product);
}

ONSET_INLINE chunk count_if_less(chunk counts, chunk a, chunk b) {
    const chunk_bits one = (chunk_bits)chunk_all(1).part[0];
    CHUNK_OF(counts.part[p] + (chunk_part)((chunk_bits)(a.part[p] < b.part[p]) & one));
}

static void label(const onset_points *points, const onset_mixture *mixture, size_t first,
                  size_t count, const double *uniforms, double *labels) {
    row_sum sum;
    gather(&sum, points, mixture);
    for (size_t at = 0; at < count; at += CHUNK) {
        const chunk target = chunk_mul(total_at(&sum, first + at), load(uniforms + at));
        chunk running = chunk_all(0), passed = chunk_all(0);
        for (size_t j = 0; j + 1 < sum.count; j++) {
            running = add_term(&sum, j, first + at, running);
            passed = count_if_less(passed, running, target);
        }
        store(labels + at, passed);
    }
}

static void add_membership(const onset_points *points, const onset_mixture *mixture, double *sums) {
    row_sum sum;
    gather(&sum, points, mixture);
    for (size_t at = 0; at < points->count; at += CHUNK) {
        const chunk scale = reciprocal(total_at(&sum, at));
        for (size_t j = 0; j < sum.count; j++) {
            double *out = sums + j * points->capacity + at;
            store(out, chunk_fma(add_term(&sum, j, at, chunk_all(0)), scale, load(out)));
        }
    }
}

static void add_density(const onset_points *points, const onset_mixture *mixture, double *sums) {
    exp_strip strip;
    for (size_t j = 0; j < mixture->count; j++) {
        const onset_component *component = &mixture->components[j];
        const chunk height = chunk_all(onset_component_height(component) / sqrt(2 * M_PI));
        for (size_t first = 0; first < points->count; first += STRIP) {
            const size_t length = onset_smaller(STRIP, points->count - first);
            exponentiate(points, *component, first, length, &strip);
            for (size_t at = 0; at < length; at += CHUNK)
                store(sums + first + at,
                      chunk_fma(height, exp_strip_get(&strip, at), load(sums + first + at)));
        }
    }
}

const onset_points_kernels ONSET_FOR_THIS_ISA(onset_points_vector) = {
    .evaluate = evaluate,
    .label = label,
    .add_membership = add_membership,
    .add_density = add_density,
};
