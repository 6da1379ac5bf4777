#include "mixture/survey.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/sort.h"

enum { MOST_DIVISIONS = 1000 };

// Values this close differ only by the rounding of the arithmetic that made them.
static double noise_between(double a, double b) { return 4 * DBL_EPSILON * fmax(fabs(a), fabs(b)); }

static bool lies_on_grid(const onset_ranked *sorted, size_t count, double step) {
    for (size_t i = 1; i < count; i++) {
        const double steps = (sorted[i].value - sorted[i - 1].value) / step;
        if (fabs(steps - round(steps)) > 1e-3) return false;
    }
    return true;
}

static void find_ties_and_step(const onset_ranked *sorted, size_t count, onset_survey *survey) {
    double least_gap = INFINITY;
    survey->commonest = sorted[0].value;
    survey->ties = 1;
    for (size_t i = 1, run = 1; i < count; i++) {
        const double gap = sorted[i].value - sorted[i - 1].value;
        const bool is_tie = gap <= noise_between(sorted[i].value, sorted[i - 1].value);
        run = is_tie ? run + 1 : 1;
        if (!is_tie && gap < least_gap) least_gap = gap;
        if (run <= survey->ties) continue;
        survey->commonest = sorted[i].value;
        survey->ties = run;
    }
    survey->step = least_gap < INFINITY ? least_gap : 0;
    for (int divisions = 1; survey->step > 0 && divisions <= MOST_DIVISIONS; divisions++) {
        if (!lies_on_grid(sorted, count, least_gap / divisions)) continue;
        survey->step = least_gap / divisions;
        break;
    }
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
    find_ties_and_step(sorted, present, survey);
    spread_out(sorted, present, survey->ordered);
    free(sorted);
    return ONSET_OK;
}
