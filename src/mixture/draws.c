#include "mixture/draws.h"

#include <stdlib.h>

void onset_draw_write(double *draw, const onset_mixture *mixture, double precision_rate) {
    *draw++ = (double)mixture->count;
    *draw++ = precision_rate;
    for (size_t j = 0; j < mixture->count; j++) {
        *draw++ = mixture->components[j].weight;
        *draw++ = mixture->components[j].mean;
        *draw++ = mixture->components[j].precision;
    }
}

void onset_draw_read(const double *draw, onset_mixture *mixture) {
    mixture->count = (size_t)draw[0];
    for (size_t j = 0; j < mixture->count; j++) {
        const double *own = draw + onset_draw_length(j);
        mixture->components[j] =
            (onset_component){.weight = own[0], .mean = own[1], .precision = own[2]};
    }
}

onset_status onset_draws_append(onset_mixture_draws *draws, const onset_mixture *mixture,
                                double precision_rate) {
    const size_t length = draws->length + onset_draw_length(mixture->count);
    if (length > draws->capacity) {
        double *larger = realloc(draws->numbers, 2 * length * sizeof *larger);
        if (!larger) return ONSET_NO_MEMORY;
        draws->numbers = larger;
        draws->capacity = 2 * length;
    }
    onset_draw_write(draws->numbers + draws->length, mixture, precision_rate);
    draws->length = length;
    return ONSET_OK;
}

size_t onset_draws_find(const onset_mixture_draws *draws, size_t components, const double **found) {
    size_t count = 0;
    for (size_t at = 0; at < draws->length;) {
        // The numbers have been in a script's hands.
        const double *draw = draws->numbers + at;
        if (!(draw[0] >= 1 && draw[0] <= ONSET_MOST_COMPONENTS)) break;
        at += onset_draw_length((size_t)draw[0]);
        if (at > draws->length || (components && (size_t)draw[0] != components)) continue;
        if (found) found[count] = draw;
        count++;
    }
    return count;
}
