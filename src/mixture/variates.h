// The variates of a sweep. They come from a stream's blocks, which is several times as fast as
// giving each an address of its own.
#ifndef ONSET_MIXTURE_VARIATES_H
#define ONSET_MIXTURE_VARIATES_H

#include <math.h>

#include "core/stream.h"
#include "graph/operations.h"
#include "mixture/model.h"

// The largest uniform is 1 - 2^-53, so the product never rounds up to `count`.
static inline size_t onset_draw_index(onset_stream *stream, size_t count) {
    return (size_t)(onset_stream_uniform(stream) * (double)count);
}

// With rate 1, by Marsaglia and Tsang (2000). A small shape would underflow, so there is a floor.
static inline double onset_draw_gamma(onset_stream *stream, double shape) {
    if (shape < 1) {
        const double shrink = pow(onset_stream_uniform(stream), 1 / shape);
        return fmax(shrink * onset_draw_gamma(stream, shape + 1), 1e-100);
    }
    const double centre = shape - 1.0 / 3, step = 1 / sqrt(9 * centre);
    for (;;) {
        const double x = onset_stream_normal(stream), root = 1 + step * x;
        if (root <= 0) continue;
        const double cube = root * root * root, u = onset_stream_uniform(stream);
        if (u < 1 - 0.0331 * (x * x) * (x * x) ||
            log(u) < x * x / 2 + centre * (1 - cube + log(cube)))
            return centre * cube;
    }
}

// Over-relaxation (Adler, 1981): a step that keeps a standard normal's distribution, and lands on
// the far side of its mean for a negative correlation. With none, it is a fresh draw.
static inline double onset_relax_normal(onset_stream *stream, double x, double correlation) {
    return correlation * x + sqrt(1 - correlation * correlation) * onset_stream_normal(stream);
}

// The same for a gamma variate, whose cube root is nearly normal. Metropolis corrects for the rest.
static inline double onset_relax_gamma(onset_stream *stream, double value, double shape,
                                       double correlation) {
    if (correlation == 0 || shape < 3) return onset_draw_gamma(stream, shape);
    const double centre = shape - 1.0 / 3, steps = sqrt(9 * centre);
    const double from = (cbrt(value / centre) - 1) * steps;
    const double to = onset_relax_normal(stream, from, correlation), root = 1 + to / steps;
    if (root <= 0) return value;
    const double next = centre * root * root * root, u = onset_stream_uniform(stream);
    if (u < 1 - 0.0331 * (to * to) * (to * to)) return next;
    const double log_ratio =
        (to * to - from * from) / 2 + centre * log(next / value) + value - next;
    return log(u) < log_ratio ? next : value;
}

// Two parts of 1. Each keeps its digits when the other is nearly the whole.
typedef struct {
    double part, rest;
} onset_share;

static inline onset_share onset_share_of(double part, double rest) {
    const double scale = 1 / (part + rest);
    return (onset_share){part * scale, rest * scale};
}

typedef struct {
    double a, b, log_normaliser;
} onset_beta;

static inline onset_beta onset_beta_with(double a, double b) {
    return (onset_beta){a, b, onset_lgamma(a) + onset_lgamma(b) - onset_lgamma(a + b)};
}

static inline onset_share onset_draw_beta(onset_stream *stream, const onset_beta *beta) {
    const double part = onset_draw_gamma(stream, beta->a);
    return onset_share_of(part, onset_draw_gamma(stream, beta->b));
}

static inline double onset_log_power(double base, double exponent) {
    return exponent == 0 ? 0 : exponent * log(base);
}

static inline double onset_beta_log_density(const onset_beta *beta, onset_share x) {
    if (beta->a == beta->b)
        return onset_log_power(x.part * x.rest, beta->a - 1) - beta->log_normaliser;
    return onset_log_power(x.part, beta->a - 1) + onset_log_power(x.rest, beta->b - 1) -
           beta->log_normaliser;
}

// The rate of the precisions' prior, given the precisions.
static inline double onset_draw_rate(onset_stream *stream, const onset_mixture_prior *prior,
                                     const onset_mixture *mixture) {
    if (prior->precision_rate > 0) return prior->precision_rate;
    const double shape = prior->rate_shape + (double)mixture->count * prior->precision_shape;
    return onset_draw_gamma(stream, shape) /
           (prior->rate_rate + onset_mixture_total_precision(mixture));
}

#endif
