// Counter-based random numbers. A variate is a pure function of its address, so results do not
// depend on who computed what, or in which order.
#ifndef ONSET_CORE_RANDOM_H
#define ONSET_CORE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

#include "core/isa.h"

// Draws are made eight at a time: one group of consecutive indices of a stream.
enum { ONSET_GROUP = 8 };

typedef struct {
    uint64_t seed;
    uint64_t salt; // tells apart the stages of one draw
} onset_key;

// Draw `index` of a stream, such as one observation of one run. It may use many variates, and
// numbers them with slots.
typedef struct {
    onset_key key;
    uint64_t stream, index;
} onset_address;

// The draws of a block: lane `step * columns + column` is draw `step` of that column's group.
typedef struct {
    onset_key key;
    size_t columns;
    const uint64_t *stream, *group;
} onset_draws;

static inline onset_address onset_draws_lane(const onset_draws *draws, size_t lane) {
    size_t column = lane % draws->columns, step = lane / draws->columns;
    return (onset_address){draws->key, draws->stream[column],
                           draws->group[column] * ONSET_GROUP + step};
}

// GSL's counts are 32-bit, and its Poisson sampler wraps and then hangs above this.
#define ONSET_MAX_COUNT_PARAMETER 2e9

// A parameter out of range gives NaN.
double onset_random_uniform(const onset_address *at, uint64_t slot); // in (0, 1)
double onset_random_normal(const onset_address *at, uint64_t slot);
double onset_random_gamma(const onset_address *at, uint64_t slot, double shape);
double onset_random_poisson(const onset_address *at, uint64_t slot, double rate);
double onset_random_binomial(const onset_address *at, uint64_t slot, double trials, double p);

// The same variates for every lane of a block.
typedef struct {
    void (*words)(const onset_draws *draws, uint64_t slot, uint64_t *out);
    void (*uniform)(const onset_draws *draws, uint64_t slot, double *out);
    void (*normal)(const onset_draws *draws, uint64_t slot, double *out);
    // Uniform indices below `bound`, which is at most 2^32.
    void (*indices)(const onset_draws *draws, uint64_t slot, uint64_t bound, uint64_t *out);
} onset_random_kernels;

ONSET_DECLARE_KERNELS(onset_random_kernels, onset_random_block)

#endif
