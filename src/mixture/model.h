// A mixture of an unknown number of normal components, with the priors of Richardson and Green
// (1997). Components are labelled but not ordered, and empty ones count.
#ifndef ONSET_MIXTURE_MODEL_H
#define ONSET_MIXTURE_MODEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { ONSET_MOST_COMPONENTS = 100 };

typedef struct {
    size_t most;           // components
    const double *sizes;   // the probability of each number of them, from 1
    const double *weights; // k components have Dirichlet weights with the first k of these
    double mean, mean_variance;
    double precision_shape;
    double precision_rate;        // or 0, where it is unknown
    double rate_shape, rate_rate; // of its gamma prior, if so
} onset_mixture_prior;

typedef struct {
    double weight, mean, precision;
    uint32_t row;      // where its densities are cached
    bool is_evaluated; // and whether they are
} onset_component;

typedef struct {
    size_t count;
    onset_component components[ONSET_MOST_COMPONENTS];
} onset_mixture;

static inline void onset_mixture_copy(onset_mixture *to, const onset_mixture *from) {
    to->count = from->count;
    memcpy(to->components, from->components, from->count * sizeof *from->components);
}

static inline double onset_mixture_total_precision(const onset_mixture *mixture) {
    double total = 0;
    for (size_t j = 0; j < mixture->count; j++) total += mixture->components[j].precision;
    return total;
}

#endif
