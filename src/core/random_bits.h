// What the scalar and the block generators share, so that they agree bit for bit.
#ifndef ONSET_CORE_RANDOM_BITS_H
#define ONSET_CORE_RANDOM_BITS_H

#include <Random123/threefry.h>
#include <string.h>

#include "core/random.h"

// Threefry-4x64 passes BigCrush from 12 rounds (Salmon, Moraes, Dror and Shaw, 2011). It needs no
// multiplication, so compilers vectorise it well. Retries feed rejection samplers.
static inline __attribute__((always_inline)) threefry4x64_ctr_t
onset_random_bits(onset_key key, uint64_t stream, uint64_t counter, uint64_t slot, uint64_t retry) {
    return threefry4x64_R(13, (threefry4x64_ctr_t){{stream, counter, slot, retry}},
                          (threefry4x64_key_t){{key.seed, key.salt, 0, 0}});
}

// The top 52 bits as a number strictly between 0 and 1.
static inline double onset_word_to_unit(uint64_t word) {
    uint64_t bits = word >> 12 | UINT64_C(0x3ff) << 52;
    double one_to_two;
    memcpy(&one_to_two, &bits, sizeof bits);
    return one_to_two - (1 - 0x1p-53);
}

// Marsaglia and Tsang's ziggurat (2000). A word's low bits choose the layer, its top bits the
// place.
enum { ONSET_LAYERS = 1024 };

// The half-width of each layer from the base up, ending in 0.
const double *onset_ziggurat_edges(void);

static inline double onset_word_to_signed_unit(uint64_t word) {
    return 2 * onset_word_to_unit(word) - 1;
}

#endif
