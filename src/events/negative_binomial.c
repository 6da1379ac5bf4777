#include "events/negative_binomial.h"

#include "core/vector.h"
#include "events/dirichlet.h"
#include "graph/operations.h"

// From here on, two terms of Stirling's series are good to 1e-10.
static const double LARGE_COUNT = 24;

static inline double stirling_remainder(double x) {
    const double inverse = 1 / x;
    return inverse * (1.0 / 12 - inverse * inverse * (1.0 / 360));
}

// Each is log(Gamma(count + shape) / count!).
static double of_small_count(double count, double shape) {
    return onset_lgamma(count + shape) - onset_lgamma(count + 1);
}
static inline double of_large_count(double count, double shape, double log_sum, double log_ratio) {
    return (count + 0.5) * log_ratio + (shape - 1) * (log_sum - 1) +
           stirling_remainder(count + shape) - stirling_remainder(count + 1);
}

double onset_negative_binomial_log(double count, double mean, double shape) {
    const double rising = count < LARGE_COUNT ? of_small_count(count, shape)
                                              : of_large_count(count, shape, log(count + shape),
                                                               log1p((shape - 1) / (count + 1)));
    return rising - onset_lgamma(shape) - count * log1p(shape / mean) - shape * log1p(mean / shape);
}

void onset_negative_binomial_coefficients(const double *counts, size_t length, double shape,
                                          double *out, double *spare) {
    const double of_shape = onset_lgamma(shape);
    size_t small = 0;
    for (; small < length && counts[small] < LARGE_COUNT; small++)
        out[small] = of_small_count(counts[small], shape) - of_shape;
    for (size_t i = small; i < length; i++) {
        out[i] = counts[i] + shape;
        spare[i] = (shape - 1) / (counts[i] + 1);
    }
    onset_vector()->quick_log(out + small, out + small, length - small);
    onset_vector()->log1p(spare + small, spare + small, length - small);
    for (size_t i = small; i < length; i++)
        out[i] = of_large_count(counts[i], shape, out[i], spare[i]) - of_shape;
}
