#include "mixture/gibbs.h"

#include "core/arena.h"
#include "core/vector.h"
#include "mixture/variates.h"

// Where components overlap, allocations and parameters hold each other back, and over-relaxation
// quickens them. It is slow to come in from a far tail, so some sweeps are plain.
static const double CORRELATION = -0.8;
enum { PLAIN_PERIOD = 8 };

// Rounding under this share of every sd hardly matters, so only plain sweeps draw it again.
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

static void allocate(onset_gibbs *gibbs, const onset_mixture *mixture, bool is_plain,
                     moments *groups) {
    const onset_points *points = gibbs->points;
    const double coarseness = gibbs->resolution * sqrt(onset_mixture_total_precision(mixture));
    const bool redraws = coarseness > (is_plain ? 0 : FINE_ROUNDING);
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

static void update_shape(const onset_gibbs *gibbs, onset_component *component, moments group,
                         double precision_rate, double correlation) {
    const onset_mixture_prior *prior = gibbs->prior;
    const double shape = prior->precision_shape + group.count / 2;
    const double rate = precision_rate + group.squares / 2;
    component->precision =
        onset_relax_gamma(gibbs->stream, component->precision * rate, shape, correlation) / rate;

    const double pull = 1 / prior->mean_variance;
    const double sd = 1 / sqrt(pull + group.count * component->precision);
    const double sds_away =
        sd * (pull * (component->mean - prior->mean) - component->precision * group.sum);
    component->mean += sd * (onset_relax_normal(gibbs->stream, sds_away, correlation) - sds_away);
}

// Dirichlet weights are shares of independent gamma variates, whose total tells nothing about them.
static void update_weights(const onset_gibbs *gibbs, onset_mixture *mixture, const moments *groups,
                           double correlation) {
    const double *shapes = gibbs->prior->weights;
    double total_shape = (double)gibbs->points->count, total = 0;
    for (size_t j = 0; j < mixture->count; j++) total_shape += shapes[j];
    const double old_total = onset_draw_gamma(gibbs->stream, total_shape);
    for (size_t j = 0; j < mixture->count; j++) {
        double *weight = &mixture->components[j].weight;
        total += *weight = onset_relax_gamma(gibbs->stream, *weight * old_total,
                                             shapes[j] + groups[j].count, correlation);
    }
    for (size_t j = 0; j < mixture->count; j++) mixture->components[j].weight /= total;
}

size_t onset_gibbs_sweep(onset_gibbs *gibbs, onset_mixture *mixture, double precision_rate) {
    moments groups[ONSET_MOST_COMPONENTS];
    memset(groups, 0, mixture->count * sizeof *groups);
    const bool is_plain = gibbs->sweeps++ % PLAIN_PERIOD == 0;
    const double correlation = is_plain ? 0 : CORRELATION;
    allocate(gibbs, mixture, is_plain, groups);
    update_weights(gibbs, mixture, groups, correlation);
    size_t occupied = 0;
    for (size_t j = 0; j < mixture->count; j++) {
        update_shape(gibbs, &mixture->components[j], groups[j], precision_rate, correlation);
        occupied += groups[j].count > 0;
    }
    return occupied;
}
