// The linear map under which a posterior looks like a standard normal, learnt over windows of
// warm-up. With gradients it is the geometric mean of the draws' covariance and the inverse of the
// gradients' (Seyboldt, Carlson and Carpenter's nutpie). That is exact for a normal posterior after
// a few draws, even ones that have not yet spread over it.
#ifndef ONSET_MCMC_METRIC_H
#define ONSET_MCMC_METRIC_H

#include "core/arena.h"
#include "core/job.h"

typedef enum { ONSET_METRIC_AUTO, ONSET_METRIC_DIAGONAL, ONSET_METRIC_DENSE } onset_metric_kind;

// Sums about a window's first value.
typedef struct {
    double *origin, *sums;
    double *squares; // a matrix if the metric may be dense, and else a diagonal
} onset_moments;

typedef struct {
    size_t dim;
    onset_metric_kind kind;
    double dense_cost; // of a step, relative to one with a diagonal metric
    bool is_dense;
    double *scales;
    double *factor, *transposed; // if it is dense
    size_t count;
    onset_moments draws, gradients;
    double *spares[2]; // matrices
} onset_metric;

// `cost` is that of a gradient.
onset_metric onset_metric_make(size_t dim, onset_metric_kind kind, double cost, onset_arena *arena);

// out = factor * white, and out = factor' * gradient
void onset_metric_colour(const onset_metric *metric, const double *white, double *out);
void onset_metric_whiten_gradient(const onset_metric *metric, const double *gradient, double *out);

// `gradient` is NULL for every draw, or for none.
void onset_metric_observe(onset_metric *metric, const double *draw, const double *gradient);

// Learns from the window, and starts another.
onset_status onset_metric_update(onset_metric *metric, bool has_gradients);

#endif
