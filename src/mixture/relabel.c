#include "mixture/relabel.h"

#include <math.h>
#include <stdlib.h>

#include "core/arena.h"
#include "core/sort.h"
#include "mixture/assignment.h"

enum { STARTS = 4, MOST_PASSES = 20, TRAINING_COMPONENTS = 3000, DRAWS_BETWEEN_POLLS = 64 };
enum { MOST_WORK = 100000000, LEAST_DRAWS = 1024 };

typedef struct {
    onset_mixture pattern;
    // The cost of giving label j to a component is its weight times (slopes[j] + half its mean
    // square about the pattern's, in units of the pattern's variance), plus levels[j].
    double slopes[ONSET_MOST_COMPONENTS], levels[ONSET_MOST_COMPONENTS];
    double costs[ONSET_MOST_COMPONENTS * ONSET_MOST_COMPONENTS];
} matcher;

static void set_pattern(matcher *self, const onset_mixture *pattern) {
    onset_mixture_copy(&self->pattern, pattern);
    for (size_t j = 0; j < pattern->count; j++) {
        const onset_component *own = &pattern->components[j];
        self->levels[j] = -log(fmax(1 - own->weight, 1e-12));
        self->slopes[j] = -log(own->weight) - log(own->precision) / 2 - self->levels[j];
    }
}

static double mean_square(const onset_component *component, double about) {
    return 1 / component->precision + (component->mean - about) * (component->mean - about);
}

// Gives the draw with the pattern's labels, and returns the cost of the match.
static double match(matcher *self, const double *draw, onset_mixture *matched) {
    onset_mixture drawn;
    onset_draw_read(draw, &drawn);
    const size_t count = matched->count = drawn.count;
    for (size_t j = 0; j < count; j++) {
        const onset_component *own = &self->pattern.components[j];
        for (size_t i = 0; i < count; i++) {
            const onset_component *other = &drawn.components[i];
            const double misfit = own->precision * mean_square(other, own->mean) / 2;
            self->costs[j * count + i] =
                self->levels[j] + other->weight * (self->slopes[j] + misfit);
        }
    }
    size_t columns[ONSET_MOST_COMPONENTS];
    onset_assign(self->costs, count, columns);
    double cost = 0;
    for (size_t j = 0; j < count; j++) {
        matched->components[j] = drawn.components[columns[j]];
        cost += self->costs[j * count + columns[j]];
    }
    return cost;
}

// Moves the pattern to the moments of what it matches. Returns the mean cost before the move.
static double refine(matcher *self, const onset_draw_list *list, size_t used) {
    const size_t count = self->pattern.count;
    struct {
        double weight, shift, squares;
    } sums[ONSET_MOST_COMPONENTS] = {{0}};
    onset_mixture mixture;
    double cost = 0;
    for (size_t i = 0; i < used; i++) {
        cost += match(self, onset_draw_spaced(list, i, used), &mixture);
        for (size_t j = 0; j < mixture.count; j++) {
            const onset_component *other = &mixture.components[j];
            const double centre = self->pattern.components[j].mean;
            sums[j].weight += other->weight;
            sums[j].shift += other->weight * (other->mean - centre);
            sums[j].squares += other->weight * mean_square(other, centre);
        }
    }
    mixture.count = count;
    for (size_t j = 0; j < count; j++) {
        const double shift = sums[j].shift / sums[j].weight;
        const double squares = sums[j].squares / sums[j].weight;
        mixture.components[j] =
            (onset_component){.weight = sums[j].weight / (double)used,
                              .mean = self->pattern.components[j].mean + shift,
                              .precision = 1 / fmax(squares - shift * shift, 1e-12 * squares)};
    }
    set_pattern(self, &mixture);
    return cost / (double)used;
}

static int by_value(const void *a, const void *b) {
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

// By medians, since a component that is often empty has means from all over the prior.
static void order_pattern(matcher *self, const onset_draw_list *list, size_t used) {
    const size_t count = self->pattern.count;
    double means[TRAINING_COMPONENTS];
    onset_mixture mixture;
    for (size_t i = 0; i < used; i++) {
        match(self, onset_draw_spaced(list, i, used), &mixture);
        for (size_t j = 0; j < count; j++) means[j * used + i] = mixture.components[j].mean;
    }
    onset_ranked medians[2 * ONSET_MOST_COMPONENTS];
    for (size_t j = 0; j < count; j++) {
        qsort(means + j * used, used, sizeof *means, by_value);
        medians[j] = (onset_ranked){means[j * used + used / 2], j};
    }
    onset_sort(medians, medians + count, count);
    mixture.count = count;
    for (size_t j = 0; j < count; j++)
        mixture.components[j] = self->pattern.components[medians[j].place];
    set_pattern(self, &mixture);
}

// Refining finds a local optimum, so it starts from several draws.
static onset_status choose_pattern(matcher *self, const onset_draw_list *list, onset_job *job) {
    onset_mixture best, start;
    onset_draw_read(list->draws[0], &best);
    const size_t used = onset_smaller(list->count, TRAINING_COMPONENTS / best.count);
    double least = INFINITY;
    for (size_t i = 0; i < STARTS; i++) {
        onset_draw_read(onset_draw_spaced(list, i, STARTS), &start);
        set_pattern(self, &start);
        double cost = INFINITY, gain = INFINITY;
        for (size_t pass = 0; pass < MOST_PASSES && gain > 1e-4; pass++) {
            ONSET_TRY(onset_job_poll(job));
            const double next = refine(self, list, used);
            gain = cost - next;
            cost = next;
        }
        if (cost < least) onset_mixture_copy(&best, &self->pattern);
        least = fmin(least, cost);
    }
    set_pattern(self, &best);
    order_pattern(self, list, used);
    return ONSET_OK;
}

size_t onset_mixture_relabel_count(const onset_draw_list *list) {
    if (list->count == 0) return 0;
    const size_t size = (size_t)list->draws[0][0];
    return onset_smaller(list->count, onset_larger(MOST_WORK / (size * size * size), LEAST_DRAWS));
}

onset_status onset_mixture_relabel(const onset_draw_list *list, double *out, onset_job *job) {
    const size_t count = onset_mixture_relabel_count(list);
    if (count == 0) return ONSET_OK;
    matcher *self = onset_allocate(1, sizeof *self);
    if (!self) return ONSET_NO_MEMORY;
    onset_status status = choose_pattern(self, list, job);
    for (size_t i = 0; i < count && status == ONSET_OK; i++) {
        const double *draw = onset_draw_spaced(list, i, count);
        onset_mixture matched;
        match(self, draw, &matched);
        onset_draw_write(out + i * onset_draw_length(matched.count), &matched,
                         onset_draw_precision_rate(draw));
        if (i % DRAWS_BETWEEN_POLLS == 0) status = onset_job_poll(job);
    }
    free(self);
    return status;
}
