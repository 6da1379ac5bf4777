#include "mixture/gibbs.h"

#include "core/arena.h"
#include "core/vector.h"
#include "mixture/variates.h"

// Rounding under a hundredth of every sd hardly matters, so it is seldom drawn again.
enum { FINE_ROUNDING_PERIOD = 16 };
static const double FINE_ROUNDING = 0.01;

// Of a component's points, about its mean before the update, so that no digits cancel.
typedef struct {
    double count, sum, squares;
} moments;

void onset_gibbs_start(onset_gibbs *gibbs) {
    for (size_t i = 0; i < gibbs->points->count; i++) {
        const double shift = gibbs->resolution > 0 ? onset_stream_uniform(gibbs->stream) - 0.5 : 0;
        gibbs->points->values[i] = gibbs->observations[i] + gibbs->resolution * shift;
    }
}

// Good until the next call.
static const double *take_uniforms(onset_gibbs *gibbs, size_t count) {
    if (gibbs->uniforms_left < count) {
        for (size_t at = 0; at < ONSET_GIBBS_UNIFORMS; at += ONSET_BLOCK)
            onset_stream_uniforms(gibbs->stream, gibbs->uniforms + at);
        gibbs->uniforms_left = ONSET_GIBBS_UNIFORMS;
    }
    gibbs->uniforms_left -= count;
    return gibbs->uniforms + gibbs->uniforms_left;
}

static bool redraws_values(onset_gibbs *gibbs, const onset_mixture *mixture) {
    if (gibbs->resolution == 0) return false;
    return ++gibbs->sweeps % FINE_ROUNDING_PERIOD == 0 ||
           gibbs->resolution * sqrt(onset_mixture_total_precision(mixture)) > FINE_ROUNDING;
}

// A Metropolis step for each value, to anywhere that rounds to its observation.
static void redraw_values(onset_gibbs *gibbs, const onset_mixture *mixture, size_t first,
                          size_t count, const double *labels) {
    double *values = gibbs->points->values + first;
    const double *observations = gibbs->observations + first;
    const double *uniforms = take_uniforms(gibbs, 2 * count);
    double slack[ONSET_BLOCK];
    onset_vector()->quick_log(slack, uniforms + count, count);
    for (size_t i = 0; i < count; i++) {
        const onset_component *component = &mixture->components[(int)labels[i]];
        const double choices[] = {values[i],
                                  observations[i] + gibbs->resolution * (uniforms[i] - 0.5)};
        const double from = choices[0] - component->mean, to = choices[1] - component->mean;
        values[i] = choices[2 * slack[i] < component->precision * (from * from - to * to)];
    }
}

static void allocate(onset_gibbs *gibbs, const onset_mixture *mixture, moments *groups) {
    const onset_points *points = gibbs->points;
    const bool redraws = redraws_values(gibbs, mixture);
    double labels[ONSET_BLOCK];
    for (size_t first = 0; first < points->count; first += ONSET_BLOCK) {
        const size_t count = onset_smaller(ONSET_BLOCK, points->count - first);
        onset_points_vector()->label(points, mixture, first, count, take_uniforms(gibbs, count),
                                     labels);
        if (redraws) redraw_values(gibbs, mixture, first, count, labels);
        for (size_t i = 0; i < count; i++) {
            const int j = (int)labels[i];
            const double gap = points->values[first + i] - mixture->components[j].mean;
            groups[j].count += 1;
            groups[j].sum += gap;
            groups[j].squares += gap * gap;
        }
    }
}

static void update(const onset_gibbs *gibbs, onset_component *component, moments group,
                   double precision_rate) {
    const onset_mixture_prior *prior = gibbs->prior;
    component->precision =
        onset_draw_gamma(gibbs->stream, prior->precision_shape + group.count / 2) /
        (precision_rate + group.squares / 2);
    const double pull = 1 / prior->mean_variance;
    const double variance = 1 / (pull + group.count * component->precision);
    component->mean +=
        variance * (pull * (prior->mean - component->mean) + component->precision * group.sum) +
        sqrt(variance) * onset_stream_normal(gibbs->stream);
}

size_t onset_gibbs_sweep(onset_gibbs *gibbs, onset_mixture *mixture, double precision_rate) {
    moments groups[ONSET_MOST_COMPONENTS];
    memset(groups, 0, mixture->count * sizeof *groups);
    allocate(gibbs, mixture, groups);
    size_t occupied = 0;
    double total = 0;
    for (size_t j = 0; j < mixture->count; j++) {
        onset_component *component = &mixture->components[j];
        update(gibbs, component, groups[j], precision_rate);
        component->weight =
            onset_draw_gamma(gibbs->stream, gibbs->prior->weights[j] + groups[j].count);
        total += component->weight;
        occupied += groups[j].count > 0;
    }
    for (size_t j = 0; j < mixture->count; j++) mixture->components[j].weight /= total;
    return occupied;
}
