#include "mixture/points.h"

#include <stdlib.h>

static size_t padded(size_t count) {
    return (count / ONSET_POINTS_PADDING + 1) * ONSET_POINTS_PADDING;
}

onset_status onset_points_create(onset_points *points, size_t capacity) {
    *points = (onset_points){.count = capacity, .capacity = padded(capacity)};
    points->values = onset_allocate(points->capacity, sizeof(double));
    points->offsets = onset_allocate(points->capacity, sizeof(double));
    return points->values && points->offsets ? ONSET_OK : ONSET_NO_MEMORY;
}

void onset_points_free(onset_points *points) {
    free(points->values);
    free(points->offsets);
    onset_points_use(points, 0);
}

void onset_points_use(onset_points *points, size_t count) {
    for (size_t row = 0; row < ONSET_MOST_ROWS; row++) {
        free(points->rows[row]);
        points->rows[row] = NULL;
    }
    points->count = count;
}

static onset_status assign_row(onset_points *points, onset_component *component, uint32_t row) {
    component->row = row;
    component->is_evaluated = false;
    if (!points->rows[row])
        points->rows[row] = onset_allocate(padded(points->count), sizeof(double));
    return points->rows[row] ? ONSET_OK : ONSET_NO_MEMORY;
}

static double evaluate(onset_points *points, onset_mixture *mixture, bool resets_offsets) {
    const double log_likelihood = onset_points_vector()->evaluate(points, mixture, resets_offsets);
    for (size_t j = 0; j < mixture->count; j++) mixture->components[j].is_evaluated = true;
    return log_likelihood;
}

onset_status onset_points_refresh(onset_points *points, onset_mixture *mixture,
                                  double *log_likelihood) {
    for (uint32_t j = 0; j < mixture->count; j++)
        ONSET_TRY(assign_row(points, &mixture->components[j], j));
    *log_likelihood = evaluate(points, mixture, true);
    return ONSET_OK;
}

onset_status onset_points_try(onset_points *points, const onset_mixture *current,
                              onset_mixture *proposal, double *log_likelihood) {
    uint64_t taken[ONSET_MOST_ROWS / 64 + 1] = {0};
    for (size_t j = 0; j < current->count; j++) {
        const uint32_t row = current->components[j].row;
        taken[row / 64] |= UINT64_C(1) << row % 64;
    }
    uint32_t row = 0;
    for (size_t j = 0; j < proposal->count; j++) {
        if (proposal->components[j].is_evaluated) continue;
        while (taken[row / 64] >> row % 64 & 1) row++;
        ONSET_TRY(assign_row(points, &proposal->components[j], row++));
    }
    *log_likelihood = evaluate(points, proposal, false);
    return ONSET_OK;
}
