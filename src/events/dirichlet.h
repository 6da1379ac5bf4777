// Gamma and Dirichlet variates from a chain's stream, and their densities.
#ifndef ONSET_EVENTS_DIRICHLET_H
#define ONSET_EVENTS_DIRICHLET_H

#include <math.h>

#include "core/stream.h"

// With rate 1. Never 0.
double onset_stream_gamma(onset_stream *stream, double shape);

void onset_stream_dirichlet(onset_stream *stream, const double *weights, size_t count,
                            double *shares);

double onset_log_gamma_density(double x, double shape, double rate);
double onset_log_dirichlet_density(const double *shares, const double *weights, size_t count);

#endif
