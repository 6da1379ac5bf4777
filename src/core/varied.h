// A sampler that differs from stream to stream, as when each run of a study has parameters of its
// own. Group g of streams uses sampler g and row g of inputs, each list starting over at its end.
#ifndef ONSET_CORE_VARIED_H
#define ONSET_CORE_VARIED_H

#include "core/function.h"

typedef struct {
    onset_function function;
    const onset_function *const *samplers; // borrowed, and all of one shape
    size_t sampler_count;
    const double *rows; // borrowed, if the samplers take inputs
    size_t row_count;
    size_t streams_each;
} onset_varied;

// Fills in `function`.
onset_varied onset_varied_make(onset_varied parts);

#endif
