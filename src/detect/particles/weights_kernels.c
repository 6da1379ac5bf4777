#include "core/chunk.h"
#include "detect/particles/weights.h"

ONSET_INLINE chunk increments(const onset_evidence *evidence, size_t at, size_t count) {
    const chunk gap = chunk_sub(chunk_load(evidence->fit + at, count), chunk_all(evidence->base));
    if (evidence->scale) return chunk_mul(gap, chunk_load(evidence->scale + at, count));
    return evidence->offset ? chunk_sub(gap, chunk_load(evidence->offset + at, count)) : gap;
}

// Each takes a copy of the evidence, which its stores then cannot be thought to change.

static void weigh(const onset_evidence *evidence, const double *mass, double keep, double inflow,
                  double *out, onset_sums *sums) {
    const onset_evidence given = *evidence;
    chunk totals = chunk_all(0), squares = totals;
    EACH_CHUNK(given.lanes, {
        const chunk ratio = chunk_quick_exp(increments(&given, at, count));
        chunk next = chunk_mul(ratio, chunk_fma(chunk_all(keep), chunk_load(mass + at, count), chunk_all(inflow)));
        next = chunk_pad(chunk_if_less(next, chunk_all(ONSET_LEAST_MASS), chunk_all(0), next), count, 0);
        chunk_store(out + at, next, count);
        totals = chunk_add(totals, next);
        squares = chunk_fma(next, next, squares);
    });
    sums->total += chunk_sum(totals);
    sums->squares += chunk_sum(squares);
}

static void recur(const onset_evidence *evidence, double log_hazard, double log_keep, double *lead,
                  double *spread) {
    const onset_evidence given = *evidence;
    const chunk fresh = chunk_all(log_hazard);
    EACH_CHUNK(given.lanes, {
        const chunk old = chunk_load(lead + at, count), greater = chunk_max(old, fresh);
        const chunk grown = chunk_add(greater, chunk_all(log_keep));
        chunk_store(lead + at, chunk_add(grown, increments(&given, at, count)), count);
        const chunk lesser = chunk_quick_exp(chunk_sub(chunk_min(fresh, old), greater));
        const chunk sum = chunk_load(spread + at, count);
        chunk_store(spread + at, chunk_if_less(fresh, old, chunk_add(sum, lesser), chunk_fma(sum, lesser, chunk_all(1))), count);
    });
}

static void accumulate(const onset_evidence *evidence, double share, double *sum) {
    const onset_evidence given = *evidence;
    EACH_CHUNK(given.lanes, {
        const chunk z = increments(&given, at, count);
        chunk_store(sum + at, chunk_fma(chunk_all(share), z, chunk_load(sum + at, count)), count);
    });
}

static double tilt(const double *values, double scale, double cap, const double *logs, double shift,
                   double *terms, size_t length) {
    chunk totals = chunk_all(0);
    EACH_CHUNK(length, {
        const chunk z = chunk_min(chunk_all(cap), chunk_mul(chunk_all(scale), chunk_load(values + at, count)));
        const chunk term = chunk_quick_exp(chunk_add(chunk_add(z, chunk_load(logs + at, count)), chunk_all(shift)));
        chunk_store(terms + at, term, count);
        totals = chunk_add(totals, chunk_pad(term, count, 0));
    });
    return chunk_sum(totals);
}

static double dot(const double *a, const double *b, size_t length) {
    chunk totals = chunk_all(0);
    EACH_CHUNK(length, totals = chunk_fma(chunk_load(a + at, count), chunk_load(b + at, count), totals););
    return chunk_sum(totals);
}

static double largest_sum(const double *a, const double *b, size_t length) {
    chunk tops = chunk_all(-INFINITY);
    EACH_CHUNK(length, {
        const chunk sum = chunk_add(chunk_load(a + at, count), chunk_load(b + at, count));
        tops = chunk_max(chunk_pad(sum, count, -INFINITY), tops);
    });
    double lanes[CHUNK], top = -INFINITY;
    chunk_store(lanes, tops, CHUNK);
    for (size_t lane = 0; lane < CHUNK; lane++) top = lanes[lane] > top ? lanes[lane] : top;
    return top;
}

const onset_weight_kernels ONSET_FOR_THIS_ISA(onset_weights) = {
    .weigh = weigh,
    .recur = recur,
    .accumulate = accumulate,
    .tilt = tilt,
    .dot = dot,
    .largest_sum = largest_sum,
};
