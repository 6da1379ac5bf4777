// The negative binomial distribution, with variance mean + mean^2 / shape. The log probability of
// n is coefficient(n, shape) - n log(1 + shape / mean) - shape log(1 + mean / shape), in which no
// large terms cancel, whatever the size of n.
#ifndef ONSET_EVENTS_NEGATIVE_BINOMIAL_H
#define ONSET_EVENTS_NEGATIVE_BINOMIAL_H

#include <stddef.h>

double onset_negative_binomial_log(double count, double mean, double shape);

// log(Gamma(n + shape) / (Gamma(shape) n!)) for rising counts. `spare` has room for as many.
void onset_negative_binomial_coefficients(const double *counts, size_t length, double shape,
                                          double *out, double *spare);

#endif
