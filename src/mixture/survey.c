#include "mixture/survey.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/sort.h"

enum { MOST_DIVISIONS = 1000 };

// Values this close differ only by the rounding of the arithmetic that made them.
static double noise_between(double a, double b) { return 4 * DBL_EPSILON * fmax(fabs(a), fabs(b)); }

// The distinct values in order, each with its number of ties as its place. Returns how many.
static size_t find_levels(const onset_ranked *sorted, size_t count, onset_ranked *levels) {
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = sorted[i].value, before = sorted[i > 0 ? i - 1 : 0].value;
        if (i == 0 || value - before > noise_between(value, before))
            levels[found++] = (onset_ranked){value, 0};
        levels[found - 1].place++;
    }
    return found;
}

// Where a few common values are nearly all the data, a stray such as an imputed mean must not hide
// their grid. Returns how many levels remain.
static size_t drop_strays(onset_ranked *levels, size_t count, size_t most_ties) {
    const size_t least_ties = 2 + most_ties / 10;
    size_t common = 0, covered = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        total += levels[i].place;
        common += levels[i].place >= least_ties;
        covered += levels[i].place >= least_ties ? levels[i].place : 0;
    }
    if (common < 3 || 5 * covered < 4 * total) return count;
    for (size_t i = 0, kept = 0; i < count; i++)
        if (levels[i].place >= least_ties) levels[kept++] = levels[i];
    return common;
}

static bool lies_on_grid(const onset_ranked *levels, size_t count, double step) {
    for (size_t i = 1; i < count; i++) {
        const double steps = (levels[i].value - levels[i - 1].value) / step;
        if (fabs(steps - round(steps)) > 1e-3) return false;
    }
    return true;
}

static double find_step(const onset_ranked *levels, size_t count) {
    if (count < 2) return 0;
    double least_gap = INFINITY;
    for (size_t i = 1; i < count; i++)
        least_gap = fmin(least_gap, levels[i].value - levels[i - 1].value);
    for (int divisions = 1; divisions <= MOST_DIVISIONS; divisions++)
        if (lies_on_grid(levels, count, least_gap / divisions)) return least_gap / divisions;
    return least_gap;
}

static void survey_levels(onset_ranked *levels, size_t count, onset_survey *survey) {
    survey->ties = 0;
    for (size_t i = 0; i < count; i++) {
        if (levels[i].place <= survey->ties) continue;
        survey->commonest = levels[i].value;
        survey->ties = levels[i].place;
    }
    survey->step = find_step(levels, drop_strays(levels, count, survey->ties));
}

// Takes the ranks with their bits reversed: the middle, the quartiles, the octiles and so on.
static void spread_out(const onset_ranked *sorted, size_t count, double *ordered) {
    size_t top = 1;
    while (2 * top < count) top *= 2;
    for (size_t taken = 0, rank = 0; taken < count;) {
        if (rank < count) ordered[taken++] = sorted[rank].value;
        size_t bit = top;
        for (; rank & bit; bit /= 2) rank ^= bit;
        rank |= bit;
    }
}

onset_status onset_survey_values(const double *values, size_t count, onset_survey *survey) {
    onset_ranked *sorted = onset_allocate(count, 2 * sizeof *sorted);
    if (!sorted) return ONSET_NO_MEMORY;
    size_t present = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i])) sorted[present++].value = values[i];
    onset_sort(sorted, sorted + count, present);
    survey->median = sorted[present / 2].value;
    onset_ranked *levels = sorted + count;
    survey_levels(levels, find_levels(sorted, present, levels), survey);
    spread_out(sorted, present, survey->ordered);
    free(sorted);
    return ONSET_OK;
}
