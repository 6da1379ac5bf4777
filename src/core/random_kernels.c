#include <math.h>

#include "core/function.h"
#include "core/random_bits.h"

enum { WORDS = 4 };

// Four words for each column, into four rows.
static void fill_rows(const onset_draws *draws, uint64_t slot, uint64_t half, uint64_t *out) {
    const onset_key key = draws->key;
    const uint64_t *stream = draws->stream, *group = draws->group;
    const size_t columns = draws->columns;
#pragma GCC ivdep
    for (size_t i = 0; i < columns; i++) {
        threefry4x64_ctr_t bits = onset_random_bits(key, stream[i], 2 * group[i] + half, slot, 0);
        out[i] = bits.v[0];
        out[columns + i] = bits.v[1];
        out[2 * columns + i] = bits.v[2];
        out[3 * columns + i] = bits.v[3];
    }
}

static void fill_words(const onset_draws *draws, uint64_t slot, uint64_t *out) {
    fill_rows(draws, slot, 0, out);
    fill_rows(draws, slot, 1, out + WORDS * draws->columns);
}

static void fill_uniform(const onset_draws *draws, uint64_t slot, double *out) {
    uint64_t words[ONSET_BLOCK];
    fill_words(draws, slot, words);
    for (size_t i = 0, lanes = ONSET_GROUP * draws->columns; i < lanes; i++)
        out[i] = onset_word_to_unit(words[i]);
}

static void fill_normal(const onset_draws *draws, uint64_t slot, double *restrict out) {
    const double *restrict edges = onset_ziggurat_edges();
    const size_t lanes = ONSET_GROUP * draws->columns;
    uint64_t words[ONSET_BLOCK];
    fill_words(draws, slot, words);
    for (size_t i = 0; i < lanes; i++) out[i] = onset_word_to_signed_unit(words[i]);
#pragma GCC unroll 4
    for (size_t i = 0; i < lanes; i++) {
        const double *layer = edges + words[i] % ONSET_LAYERS;
        out[i] *= layer[0];
        if (__builtin_expect(fabs(out[i]) < layer[1], 1)) continue;
        // About one place in 230 is not plainly under the curve.
        onset_address at = onset_draws_lane(draws, i);
        out[i] = onset_random_normal(&at, slot);
    }
}

static void fill_indices(const onset_draws *draws, uint64_t slot, uint64_t bound, uint64_t *out) {
    const size_t half = WORDS * draws->columns;
    // Half a word does for small bounds: no index is then favoured by more than one part in 4096.
    if (bound <= 1 << 20) {
        const uint32_t small = (uint32_t)bound;
        fill_rows(draws, slot, 0, out);
#pragma GCC ivdep
        for (size_t i = 0; i < half; i++) {
            uint64_t word = out[i];
            out[i] = (uint64_t)(uint32_t)(word >> 32) * small >> 32;
            out[half + i] = (uint64_t)(uint32_t)word * small >> 32;
        }
        return;
    }
    fill_words(draws, slot, out);
    for (size_t i = 0; i < 2 * half; i++)
        out[i] = ((out[i] >> 32) * bound + ((out[i] & UINT32_MAX) * bound >> 32)) >> 32;
}

const onset_random_kernels ONSET_FOR_THIS_ISA(onset_random_block) = {
    .words = fill_words,
    .uniform = fill_uniform,
    .normal = fill_normal,
    .indices = fill_indices,
};
