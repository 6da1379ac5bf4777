// Periodic counts, arranged for a sampler. A cell is a place in the period, such as Mondays at
// 09:30. Bins with the same cell and count have the same likelihood, so each such pair is listed
// once, and a long series costs little more than its hidden chain.
#ifndef ONSET_EVENTS_SERIES_H
#define ONSET_EVENTS_SERIES_H

#include "core/job.h"

typedef struct {
    uint32_t cell, value; // the second is a place in `values`
} onset_count_pair;

typedef struct {
    size_t bins, cells, pair_count, value_count;
    uint32_t *pair_of;       // by bin; `pair_count` where the count is missing
    onset_count_pair *pairs; // by cell, and then by rising count
    uint32_t *first_pair;    // by cell, with one more for the end
    double *pair_bins;       // how many bins each pair has
    double *values;          // the distinct counts, rising
    double *value_bins;
    double *cell_bins, *cell_sums; // of the observed bins
} onset_count_series;

// `counts` has NaN where missing, and `cell_of` holds whole numbers below `cells`. Release the
// series even after a failure.
onset_status onset_count_series_build(onset_count_series *series, const double *counts,
                                      const double *cell_of, size_t bins, size_t cells);
void onset_count_series_release(onset_count_series *series);

static inline double onset_pair_count(const onset_count_series *series, size_t pair) {
    return series->values[series->pairs[pair].value];
}

// Each cell's interquartile mean, which events hardly move. NaN for a cell with no counts.
void onset_typical_counts(const onset_count_series *series, double *typical);

#endif
