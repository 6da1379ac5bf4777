// A sampler whose draws pass through a further function, once or several times: a score of each
// draw, or Markov moves from it. A NaN from either part is a failure.
#ifndef ONSET_CORE_PIPELINE_H
#define ONSET_CORE_PIPELINE_H

#include "core/function.h"

typedef struct {
    onset_function function;
    const onset_function *source, *stage; // borrowed
    size_t repeats;
} onset_pipeline;

// The stage reads the first of the source's outputs. To repeat, it must give as many as it takes.
onset_pipeline onset_pipeline_make(const onset_function *source, const onset_function *stage,
                                   size_t repeats);

#endif
