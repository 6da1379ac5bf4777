#include "detect/particles/anchors.h"

#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>

enum { NEIGHBOURS = 3, FEWEST = 30 };

// Quantiles of the true scale over the predicted one.
#define SAFE_SHARE 0.15
#define WORST_SHARE 0.03
#define WORST_SHORTFALL 1.5 // from the median

// The mean scale of the neighbours, leaving out one anchor or none.
static double predict(const onset_anchors *anchors, const double *point, size_t stride,
                      size_t left_out, double *distance) {
    double squares[ONSET_MAX_ANCHORS] = {0}, mean = 0;
    for (size_t j = 0; j < anchors->size; j++) {
        const double *row = anchors->points + j * ONSET_MAX_ANCHORS;
        const double value = point[j * stride], shrink = anchors->shrinks[j];
        for (size_t i = 0; i < ONSET_MAX_ANCHORS; i++)
            squares[i] += (row[i] - value) * shrink * ((row[i] - value) * shrink);
    }
    if (left_out < anchors->count) squares[left_out] = INFINITY;
    size_t nearest[NEIGHBOURS];
    gsl_sort_smallest_index(nearest, NEIGHBOURS, squares, 1, anchors->count);
    for (size_t k = 0; k < NEIGHBOURS; k++) mean += anchors->scales[nearest[k]] / NEIGHBOURS;
    *distance = squares[nearest[0]];
    return mean;
}

static void cross_validate(onset_anchors *anchors) {
    double ratios[ONSET_MAX_ANCHORS];
    for (size_t i = 0; i < anchors->count; i++) {
        double distance;
        const double guess = predict(anchors, anchors->points + i, ONSET_MAX_ANCHORS, i, &distance);
        ratios[i] = guess > 0 ? anchors->scales[i] / guess : 1;
        anchors->reach = fmax(anchors->reach, distance);
    }
    gsl_sort(ratios, 1, anchors->count);
    const double count = (double)anchors->count;
    if (ratios[anchors->count / 2] <= WORST_SHORTFALL * ratios[(size_t)(WORST_SHARE * count)])
        anchors->factor = fmin(ratios[(size_t)(SAFE_SHARE * count)], 1);
}

onset_status onset_anchors_open(onset_anchors *anchors, size_t size, const double *const *points,
                                const double *scales, size_t count) {
    *anchors = (onset_anchors){.count = count, .size = size};
    if (count < FEWEST) return ONSET_OK;
    anchors->points = onset_allocate(size, (ONSET_MAX_ANCHORS + 1) * sizeof(double));
    if (!anchors->points) return ONSET_NO_MEMORY;
    anchors->shrinks = anchors->points + size * ONSET_MAX_ANCHORS;
    for (size_t i = 0; i < count; i++) anchors->scales[i] = scales[i];
    for (size_t j = 0; j < size; j++) {
        double *row = anchors->points + j * ONSET_MAX_ANCHORS;
        for (size_t i = 0; i < count; i++) row[i] = points[i][j];
        const double sd = gsl_stats_sd(row, 1, count);
        anchors->shrinks[j] = sd > 0 ? 1 / sd : 1;
    }
    cross_validate(anchors);
    return ONSET_OK;
}

void onset_anchors_close(onset_anchors *anchors) {
    free(anchors->points);
    *anchors = (onset_anchors){0};
}

double onset_anchors_borrow(const onset_anchors *anchors, const double *point, size_t stride) {
    if (anchors->factor == 0) return NAN;
    double distance;
    const double scale = predict(anchors, point, stride, SIZE_MAX, &distance);
    return distance <= anchors->reach ? anchors->factor * scale : NAN;
}
