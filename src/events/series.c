#include "events/series.h"

#include <math.h>
#include <stdlib.h>

#include "core/sort.h"

// Sets `first_pair` and the sizes. `latest` is zeroed, with one place for each cell.
static void count_pairs(onset_count_series *series, const onset_ranked *sorted, size_t observed,
                        const double *cell_of, uint32_t *latest) {
    for (size_t i = 0; i < observed; i++) {
        series->value_count += i == 0 || sorted[i].value != sorted[i - 1].value;
        const size_t cell = (size_t)cell_of[sorted[i].place];
        series->first_pair[cell + 1] += latest[cell] != series->value_count;
        latest[cell] = (uint32_t)series->value_count;
    }
    for (size_t cell = 0; cell < series->cells; cell++)
        series->first_pair[cell + 1] += series->first_pair[cell];
    series->pair_count = series->first_pair[series->cells];
}

static void list_pairs(onset_count_series *series, const onset_ranked *sorted, size_t observed,
                       const double *cell_of, uint32_t *next) {
    for (size_t cell = 0; cell < series->cells; cell++) next[cell] = series->first_pair[cell];
    for (size_t bin = 0; bin < series->bins; bin++)
        series->pair_of[bin] = (uint32_t)series->pair_count;
    uint32_t value = 0;
    for (size_t i = 0; i < observed; i++) {
        value += i > 0 && sorted[i].value != sorted[i - 1].value;
        const uint32_t cell = (uint32_t)cell_of[sorted[i].place];
        if (next[cell] == series->first_pair[cell] || series->pairs[next[cell] - 1].value != value)
            series->pairs[next[cell]++] = (onset_count_pair){cell, value};
        series->pair_of[sorted[i].place] = next[cell] - 1;
        series->pair_bins[next[cell] - 1]++;
        series->values[value] = sorted[i].value;
        series->value_bins[value]++;
        series->cell_bins[cell]++;
        series->cell_sums[cell] += sorted[i].value;
    }
}

static onset_status arrange(onset_count_series *series, const double *counts, const double *cell_of,
                            onset_ranked *sorted, uint32_t *by_cell) {
    size_t observed = 0;
    for (size_t bin = 0; bin < series->bins; bin++)
        if (!isnan(counts[bin])) sorted[observed++] = (onset_ranked){counts[bin], bin};
    onset_sort(sorted, sorted + series->bins, observed);
    series->first_pair = onset_allocate(series->cells + 1, sizeof(uint32_t));
    if (!series->first_pair) return ONSET_NO_MEMORY;
    count_pairs(series, sorted, observed, cell_of, by_cell);

    series->pair_of = onset_allocate(series->bins, sizeof(uint32_t));
    series->pairs = onset_allocate(series->pair_count, sizeof(onset_count_pair));
    series->pair_bins = onset_allocate(series->pair_count, sizeof(double));
    series->values = onset_allocate(series->value_count, sizeof(double));
    series->value_bins = onset_allocate(series->value_count, sizeof(double));
    series->cell_bins = onset_allocate(series->cells, sizeof(double));
    series->cell_sums = onset_allocate(series->cells, sizeof(double));
    if (!(series->pair_of && series->pairs && series->pair_bins && series->values &&
          series->value_bins && series->cell_bins && series->cell_sums))
        return ONSET_NO_MEMORY;
    list_pairs(series, sorted, observed, cell_of, by_cell);
    return ONSET_OK;
}

onset_status onset_count_series_build(onset_count_series *series, const double *counts,
                                      const double *cell_of, size_t bins, size_t cells) {
    *series = (onset_count_series){.bins = bins, .cells = cells};
    onset_ranked *sorted = onset_allocate(2 * bins, sizeof *sorted);
    uint32_t *by_cell = onset_allocate(cells, sizeof *by_cell);
    const onset_status status =
        sorted && by_cell ? arrange(series, counts, cell_of, sorted, by_cell) : ONSET_NO_MEMORY;
    free(sorted);
    free(by_cell);
    return status;
}

void onset_count_series_release(onset_count_series *series) {
    free(series->pair_of);
    free(series->pairs);
    free(series->first_pair);
    free(series->pair_bins);
    free(series->values);
    free(series->value_bins);
    free(series->cell_bins);
    free(series->cell_sums);
    *series = (onset_count_series){0};
}

void onset_typical_counts(const onset_count_series *series, double *typical) {
    for (size_t cell = 0; cell < series->cells; cell++) {
        // Rounded up, so that of three counts only the median is left.
        const double bins = series->cell_bins[cell], trimmed = floor((bins + 1) / 4);
        double below = 0, sum = 0;
        for (size_t pair = series->first_pair[cell]; pair < series->first_pair[cell + 1]; pair++) {
            const double above = below + series->pair_bins[pair];
            const double inside = fmin(above, bins - trimmed) - fmax(below, trimmed);
            sum += fmax(inside, 0) * onset_pair_count(series, pair);
            below = above;
        }
        typical[cell] = bins > 0 ? sum / (bins - 2 * trimmed) : NAN;
    }
}
