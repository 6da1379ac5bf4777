#include "events/dirichlet.h"

#include "graph/operations.h"

// Marsaglia and Tsang (2000). On the stream's blocks it takes a quarter of the time of
// onset_random_gamma, and a sweep needs one for each cell.
double onset_stream_gamma(onset_stream *stream, double shape) {
    if (shape < 1) {
        const double shrinkage = pow(onset_stream_uniform(stream), 1 / shape);
        return fmax(shrinkage * onset_stream_gamma(stream, shape + 1), 1e-200);
    }
    const double centre = shape - 1.0 / 3, spread = 1 / sqrt(9 * centre);
    for (;;) {
        const double x = onset_stream_normal(stream), root = 1 + spread * x;
        if (root <= 0) continue;
        const double cube = root * root * root, square = x * x, u = onset_stream_uniform(stream);
        if (u < 1 - 0.0331 * square * square ||
            log(u) < square / 2 + centre * (1 - cube + log(cube)))
            return centre * cube;
    }
}

void onset_stream_dirichlet(onset_stream *stream, const double *weights, size_t count,
                            double *shares) {
    double total = 0;
    for (size_t i = 0; i < count; i++) total += shares[i] = onset_stream_gamma(stream, weights[i]);
    for (size_t i = 0; i < count; i++) shares[i] /= total;
}

double onset_log_gamma_density(double x, double shape, double rate) {
    return shape * log(rate) + (shape - 1) * log(x) - rate * x - onset_lgamma(shape);
}

double onset_log_dirichlet_density(const double *shares, const double *weights, size_t count) {
    double sum = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (weights[i] - 1) * log(shares[i]) - onset_lgamma(weights[i]);
        total += weights[i];
    }
    return sum + onset_lgamma(total);
}
