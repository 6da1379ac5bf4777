// Kept draws, end to end. Each is its number of components and the rate of the precisions' prior,
// and then a weight, a mean and a precision for each component.
#ifndef ONSET_MIXTURE_DRAWS_H
#define ONSET_MIXTURE_DRAWS_H

#include "core/job.h"
#include "mixture/model.h"

typedef struct {
    double *numbers;
    size_t length, capacity;
} onset_mixture_draws;

static inline size_t onset_draw_length(size_t components) { return 2 + 3 * components; }

void onset_draw_write(double *draw, const onset_mixture *mixture, double precision_rate);
void onset_draw_read(const double *draw, onset_mixture *mixture);
static inline double onset_draw_precision_rate(const double *draw) { return draw[1]; }

onset_status onset_draws_append(onset_mixture_draws *draws, const onset_mixture *mixture,
                                double precision_rate);

typedef struct {
    const double **draws;
    size_t count;
} onset_draw_list;

// Finds the draws with this many components, or all for 0, and returns how many there are. `found`
// may be NULL.
size_t onset_draws_find(const onset_mixture_draws *draws, size_t components, const double **found);

// Element `i` of `count` that are spread evenly through a list.
static inline const double *onset_draw_spaced(const onset_draw_list *list, size_t i, size_t count) {
    return list->draws[(2 * i + 1) * list->count / (2 * count)];
}

#endif
