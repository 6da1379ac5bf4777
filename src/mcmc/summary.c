#include "mcmc/summary.h"

#include <gsl/gsl_cdf.h>
#include <math.h>
#include <stdlib.h>

#include "core/arena.h"
#include "core/parallel.h"
#include "core/sort.h"
#include "core/vector.h"
#include "mcmc/mixing.h"

typedef struct {
    const onset_sample *sample;
    size_t count, half, kept; // of draws; in half a chain; in all the halves
    double *scores;           // the normal score of each whole rank
    double *rows;
} plan;

// The draws come in halves of chains, and then the middle draws that an odd length leaves over.
typedef struct {
    const plan *all;
    double *draws, *changed, *scratch;
    onset_ranked *sorted, *spare;
} desk;

static desk lay_out(const plan *all, onset_arena *arena) {
    desk self = {.all = all};
    self.draws = onset_arena_numbers(arena, all->count);
    self.changed = onset_arena_numbers(arena, all->count);
    self.scratch = onset_arena_numbers(arena, onset_mixing_scratch(all->half));
    self.sorted = onset_arena_bytes(arena, all->count * sizeof *self.sorted);
    self.spare = onset_arena_bytes(arena, all->count * sizeof *self.spare);
    return self;
}

static double normal_score(double rank, size_t count) {
    return gsl_cdf_ugaussian_Pinv((rank - 0.375) / ((double)count + 0.25));
}

static void gather(const desk *self, size_t variable) {
    const plan *all = self->all;
    const onset_sample *sample = all->sample;
    for (size_t chain = 0; chain < sample->chain_count; chain++) {
        const double *column = sample->chains[chain] + variable;
        double *halves = self->draws + 2 * chain * all->half;
        for (size_t i = 0; i < all->half; i++) {
            halves[i] = column[i * sample->variables];
            halves[all->half + i] = column[(sample->length - all->half + i) * sample->variables];
        }
        if (sample->length % 2)
            self->draws[all->kept + chain] = column[all->half * sample->variables];
    }
}

static onset_mixing mixing_of_changed(const desk *self, bool with_ess) {
    const onset_chains halves = {self->changed, 2 * self->all->sample->chain_count,
                                 self->all->half};
    return self->all->half < 2 ? (onset_mixing){NAN, NAN}
                               : onset_mixing_of(&halves, with_ess ? self->scratch : NULL);
}

// From all the draws in order. Ties share the score of their mean rank.
static onset_mixing mixing_of_ranks(const desk *self, const onset_ranked *order, bool with_ess) {
    const plan *all = self->all;
    for (size_t first = 0, end = 0, below = 0; first < all->count; first = end) {
        size_t ties = 0;
        for (; end < all->count && order[end].value == order[first].value; end++)
            ties += order[end].place < all->kept;
        const double score = ties % 2
                                 ? all->scores[below + ties / 2]
                                 : normal_score((double)below + (double)(ties + 1) / 2, all->kept);
        for (size_t i = first; i < end; i++) self->changed[order[i].place] = score;
        below += ties;
    }
    return mixing_of_changed(self, with_ess);
}

// Orders the distances from the median by merging the two sides of it.
static const onset_ranked *fold(const desk *self, double median) {
    const size_t count = self->all->count;
    size_t above = 0;
    while (above < count && self->sorted[above].value < median) above++;
    for (size_t below = above, i = 0; i < count; i++) {
        const bool goes_up =
            below == 0 || (above < count && self->sorted[above].value - median <
                                                median - self->sorted[below - 1].value);
        self->spare[i] = self->sorted[goes_up ? above++ : --below];
        self->spare[i].value = fabs(self->spare[i].value - median);
    }
    return self->spare;
}

static double quantile(const desk *self, double share) {
    const double place = share * (double)(self->all->count - 1), part = place - floor(place);
    const double low = self->sorted[(size_t)place].value,
                 high = self->sorted[(size_t)ceil(place)].value;
    return low == high ? low : (1 - part) * low + part * high;
}

static double ess_below(const desk *self, double level) {
    for (size_t i = 0; i < self->all->kept; i++) self->changed[i] = self->draws[i] <= level;
    return mixing_of_changed(self, true).ess;
}

static void find_hpd(const desk *self, double *row) {
    const size_t count = self->all->count;
    const size_t gap = onset_smaller(
        (size_t)fmax(nearbyint(self->all->sample->mass * (double)count), 1), count - 1);
    const onset_ranked *best = self->sorted;
    for (const onset_ranked *low = best; low + gap < self->sorted + count; low++)
        if (low[gap].value - low->value < best[gap].value - best->value) best = low;
    row[ONSET_SUMMARY_HPD_LOWER] = best->value;
    row[ONSET_SUMMARY_HPD_UPPER] = best[gap].value;
}

static void find_moments(const desk *self, double *row) {
    const size_t count = self->all->count;
    const double origin = isfinite(self->draws[0]) ? self->draws[0] : 0;
    double mean = 0;
    for (size_t i = 0; i < count; i++) mean += self->changed[i] = self->draws[i] - origin;
    mean /= (double)count;
    for (size_t i = 0; i < count; i++) self->changed[i] -= mean;
    row[ONSET_SUMMARY_MEAN] = origin + mean;
    row[ONSET_SUMMARY_SD] =
        sqrt(onset_vector()->dot(self->changed, self->changed, count) / (double)(count - 1));
}

static onset_status summarise_one(void *shared, size_t variable, void *workspace, onset_job *job) {
    (void)job;
    static const double shares[] = {0.025, 0.25, 0.5, 0.75, 0.975};
    const plan *all = shared;
    const desk self = lay_out(all, &(onset_arena){.memory = workspace});
    double *row = all->rows + variable * ONSET_SUMMARY_SIZE;
    for (size_t j = 0; j < ONSET_SUMMARY_SIZE; j++) row[j] = NAN;
    gather(&self, variable);
    find_moments(&self, row);
    if (!onset_vector()->all_finite(self.draws, all->count)) return ONSET_OK;
    const onset_mixing basic = mixing_of_changed(&self, true);
    row[ONSET_SUMMARY_RHAT_BASIC] = basic.rhat;
    row[ONSET_SUMMARY_ESS_BASIC] = basic.ess;

    for (size_t i = 0; i < all->count; i++) self.sorted[i] = (onset_ranked){self.draws[i], i};
    onset_sort(self.sorted, self.spare, all->count);
    for (size_t k = 0; k < 5; k++) row[ONSET_SUMMARY_QUANTILES + k] = quantile(&self, shares[k]);
    find_hpd(&self, row);
    const onset_mixing bulk = mixing_of_ranks(&self, self.sorted, true);
    row[ONSET_SUMMARY_ESS_BULK] = bulk.ess;
    row[ONSET_SUMMARY_RHAT] =
        fmax(bulk.rhat, mixing_of_ranks(&self, fold(&self, quantile(&self, 0.5)), false).rhat);
    const double low = ess_below(&self, quantile(&self, 0.05)),
                 high = ess_below(&self, quantile(&self, 0.95));
    row[ONSET_SUMMARY_ESS_TAIL] = isnan(low + high) ? NAN : fmin(low, high);
    return ONSET_OK;
}

onset_status onset_summarise(const onset_sample *sample, double *rows, onset_job *job) {
    plan all = {.sample = sample,
                .count = sample->chain_count * sample->length,
                .half = sample->length / 2};
    all.rows = rows;
    all.kept = 2 * sample->chain_count * all.half;
    all.scores = onset_allocate(all.kept, sizeof *all.scores);
    if (!all.scores) return ONSET_NO_MEMORY;
    for (size_t i = 0; i < all.kept / 2; i++) {
        all.scores[i] = normal_score((double)i + 1, all.kept);
        all.scores[all.kept - 1 - i] = -all.scores[i];
    }
    onset_arena sizing = {0};
    lay_out(&all, &sizing);
    const onset_tasks tasks = {.count = sample->variables,
                               .run = summarise_one,
                               .shared = &all,
                               .workspace_bytes = sizing.used};
    const onset_status status = onset_parallel(&tasks, job);
    free(all.scores);
    return status;
}
