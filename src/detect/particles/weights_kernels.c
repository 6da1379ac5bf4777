#include "core/chunk.h"
#include "detect/particles/weights.h"

ONSET_INLINE chunk increments(const onset_evidence *evidence, size_t at, size_t count) {
    const chunk gap = chunk_sub(chunk_load(evidence->fit + at, count), chunk_all(evidence->base));
    if (evidence->scale) return chunk_mul(gap, chunk_load(evidence->scale + at, count));
    return evidence->offset ? chunk_sub(gap, chunk_load(evidence->offset + at, count)) : gap;
}

// Each takes a copy of the evidence, which its stores then cannot be thought to change.

static void weigh(const onset_evidence *evidence, const double *mass, double keep, double inflow,
                  const double *shares, double *out, onset_sums *sums) {
    const onset_evidence given = *evidence;
    exp_strip ratios;
    EACH_CHUNK(given.lanes, exp_strip_put(&ratios, at, increments(&given, at, count)););
    exp_strip_finish(&ratios, given.lanes);
    const chunk added = chunk_all(inflow < ONSET_LEAST_MASS ? ONSET_LEAST_MASS : inflow);
    chunk totals = chunk_all(0), squares = totals;
    EACH_CHUNK(given.lanes, {
        const chunk fresh = shares ? chunk_mul(added, chunk_load(shares + at, count)) : added;
        const chunk grown = chunk_fma(chunk_all(keep), chunk_load(mass + at, count), fresh);
        const chunk next = chunk_pad(chunk_mul(grown, exp_strip_get(&ratios, at)), count, 0);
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
    exp_strip lessers;
    EACH_CHUNK(given.lanes, {
        const chunk old = chunk_load(lead + at, count);
        exp_strip_put(&lessers, at, chunk_sub(chunk_min(fresh, old), chunk_max(fresh, old)));
    });
    exp_strip_finish(&lessers, given.lanes);
    EACH_CHUNK(given.lanes, {
        const chunk old = chunk_load(lead + at, count), sum = chunk_load(spread + at, count);
        const chunk lesser = exp_strip_get(&lessers, at);
        chunk_store(
            spread + at,
            chunk_if_less(fresh, old, chunk_add(sum, lesser), chunk_fma(sum, lesser, chunk_all(1))),
            count);
        const chunk grown = chunk_add(chunk_max(fresh, old), chunk_all(log_keep));
        chunk_store(lead + at, chunk_add(grown, increments(&given, at, count)), count);
    });
}

static void accumulate(const onset_evidence *evidence, double *sum) {
    const onset_evidence given = *evidence;
    EACH_CHUNK(given.lanes, {
        const chunk z = increments(&given, at, count);
        chunk_store(sum + at, chunk_add(z, chunk_load(sum + at, count)), count);
    });
}

static double tilt(const double *values, double scale, double cap, const double *logs, double shift,
                   double *terms, size_t length) {
    chunk totals = chunk_all(0);
    exp_strip strip;
    for (size_t first = 0; first < length; first += STRIP) {
        const size_t part = length - first < STRIP ? length - first : STRIP;
        EACH_CHUNK(part, {
            const chunk z =
                chunk_min(chunk_all(cap),
                          chunk_mul(chunk_all(scale), chunk_load(values + first + at, count)));
            exp_strip_put(
                &strip, at,
                chunk_add(chunk_add(z, chunk_load(logs + first + at, count)), chunk_all(shift)));
        });
        exp_strip_finish(&strip, part);
        EACH_CHUNK(part, {
            chunk_store(terms + first + at, exp_strip_get(&strip, at), count);
            totals = chunk_add(totals, chunk_pad(exp_strip_get(&strip, at), count, 0));
        });
    }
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
    .largest_sum = largest_sum,
};
