#include "mcmc/metric.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_eigen.h>
#include <gsl/gsl_linalg.h>
#include <math.h>

enum { MOST_AUTO_DENSE = 128 };

#define RIDGE 1e-9 // keeps a direction that the window has not explored at its diagonal scale

static size_t square_count(const onset_metric *metric) {
    return metric->kind == ONSET_METRIC_DIAGONAL ? metric->dim : metric->dim * metric->dim;
}

onset_metric onset_metric_make(size_t dim, onset_metric_kind kind, double cost,
                               onset_arena *arena) {
    if (dim < 2 || (kind == ONSET_METRIC_AUTO && dim > MOST_AUTO_DENSE))
        kind = ONSET_METRIC_DIAGONAL;
    onset_metric metric = {
        .dim = dim, .kind = kind, .dense_cost = 1 + 3 * (double)(dim * dim) / (cost + 400)};
    double **vectors[] = {&metric.scales, &metric.draws.origin, &metric.draws.sums,
                          &metric.gradients.origin, &metric.gradients.sums};
    double **matrices[] = {&metric.factor,        &metric.transposed,
                           &metric.draws.squares, &metric.gradients.squares,
                           &metric.spares[0],     &metric.spares[1]};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = onset_arena_numbers(arena, dim);
    for (size_t k = 0; k < sizeof matrices / sizeof *matrices; k++)
        *matrices[k] = onset_arena_numbers(arena, square_count(&metric));
    return metric;
}

// out = the sum of the rows, each times its weight
static void combine(const onset_metric *metric, const double *restrict rows,
                    const double *restrict weights, double *restrict out) {
    const size_t dim = metric->dim;
    if (!metric->is_dense) {
        for (size_t i = 0; i < dim; i++) out[i] = metric->scales[i] * weights[i];
        return;
    }
    for (size_t i = 0; i < dim; i++) out[i] = weights[0] * rows[i];
    for (size_t j = 1; j < dim; j++)
        for (size_t i = 0; i < dim; i++) out[i] += weights[j] * rows[j * dim + i];
}

void onset_metric_colour(const onset_metric *metric, const double *white, double *out) {
    combine(metric, metric->transposed, white, out);
}

void onset_metric_whiten_gradient(const onset_metric *metric, const double *gradient, double *out) {
    combine(metric, metric->factor, gradient, out);
}

static void include(const onset_metric *metric, onset_moments *moments, const double *values) {
    const size_t dim = metric->dim;
    for (size_t i = 0; i < dim && metric->count == 0; i++)
        moments->origin[i] = values[i], moments->sums[i] = 0;
    for (size_t i = 0; metric->count == 0 && i < square_count(metric); i++) moments->squares[i] = 0;
    for (size_t i = 0; i < dim; i++) {
        const double gap = values[i] - moments->origin[i];
        moments->sums[i] += gap;
        if (metric->kind == ONSET_METRIC_DIAGONAL) moments->squares[i] += gap * gap;
        for (size_t j = 0; j <= i && metric->kind != ONSET_METRIC_DIAGONAL; j++)
            moments->squares[i * dim + j] += gap * (values[j] - moments->origin[j]);
    }
}

void onset_metric_observe(onset_metric *metric, const double *draw, const double *gradient) {
    include(metric, &metric->draws, draw);
    if (gradient) include(metric, &metric->gradients, gradient);
    metric->count++;
}

static double covariance(const onset_metric *metric, const onset_moments *moments, size_t i,
                         size_t j) {
    const size_t place = metric->kind == ONSET_METRIC_DIAGONAL
                             ? i
                             : onset_larger(i, j) * metric->dim + onset_smaller(i, j);
    const double count = (double)metric->count;
    return (moments->squares[place] - moments->sums[i] * moments->sums[j] / count) / count;
}

// The covariance in units of the diagonal scales, which a gradient has to the power -1.
static gsl_matrix_view scaled_covariance(const onset_metric *metric, bool of_gradients,
                                         double ridge, double *room) {
    const size_t dim = metric->dim;
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j < dim; j++) {
            const double unit = metric->scales[i] * metric->scales[j];
            room[i * dim + j] = of_gradients ? covariance(metric, &metric->gradients, i, j) * unit
                                             : covariance(metric, &metric->draws, i, j) / unit;
        }
        room[i * dim + i] += ridge * room[i * dim + i] + 1e-100;
    }
    return gsl_matrix_view_array(room, dim, dim);
}

static void adopt_factor(onset_metric *metric) {
    const size_t dim = metric->dim;
    metric->is_dense = true;
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j < dim; j++) {
            metric->transposed[j * dim + i] = metric->factor[i * dim + j] *= metric->scales[i];
            metric->is_dense &= isfinite(metric->factor[i * dim + j]);
        }
    }
}

static void update_from_draws(onset_metric *metric) {
    const size_t dim = metric->dim;
    const double ridge = fmin(pow(10 * (double)dim / (double)metric->count, 3), 1);
    gsl_matrix_view factor = scaled_covariance(metric, false, ridge + RIDGE, metric->factor);
    if (gsl_linalg_cholesky_decomp1(&factor.matrix) != GSL_SUCCESS) return;
    for (size_t i = 0; i < dim; i++)
        for (size_t j = i + 1; j < dim; j++) metric->factor[i * dim + j] = 0;
    adopt_factor(metric);
}

// With the gradients' covariance L L', and L' (the draws' covariance) L = V D V', the factor is
// L'^-1 V D^(1/4).
static void update_from_both(onset_metric *metric, gsl_eigen_symmv_workspace *workspace) {
    const size_t dim = metric->dim;
    gsl_matrix_view lower = scaled_covariance(metric, true, RIDGE, metric->spares[0]);
    gsl_matrix_view middle = scaled_covariance(metric, false, RIDGE, metric->spares[1]);
    gsl_matrix_view factor = gsl_matrix_view_array(metric->factor, dim, dim);
    gsl_vector_view spectrum = gsl_vector_view_array(metric->draws.origin, dim);
    for (size_t i = 0; i < dim * dim; i++)
        if (!(fabs(metric->spares[0][i]) + fabs(metric->spares[1][i]) < 1e50)) return;
    if (gsl_linalg_cholesky_decomp1(&lower.matrix) != GSL_SUCCESS) return;
    gsl_blas_dtrmm(CblasLeft, CblasLower, CblasTrans, CblasNonUnit, 1, &lower.matrix,
                   &middle.matrix);
    gsl_blas_dtrmm(CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, 1, &lower.matrix,
                   &middle.matrix);
    gsl_eigen_symmv(&middle.matrix, &spectrum.vector, &factor.matrix, workspace);
    const double least = RIDGE * RIDGE * gsl_vector_max(&spectrum.vector);
    if (!(least > 0)) return;
    for (size_t j = 0; j < dim; j++) {
        gsl_vector_view column = gsl_matrix_column(&factor.matrix, j);
        gsl_vector_scale(&column.vector, pow(fmax(spectrum.vector.data[j], least), 0.25));
    }
    gsl_blas_dtrsm(CblasLeft, CblasLower, CblasTrans, CblasNonUnit, 1, &lower.matrix,
                   &factor.matrix);

    // A diagonal metric takes steps in proportion to the ratio of the longest axis to the shortest.
    gsl_blas_dgemm(CblasNoTrans, CblasTrans, 1, &factor.matrix, &factor.matrix, 0, &middle.matrix);
    gsl_eigen_symmv(&middle.matrix, &spectrum.vector, &lower.matrix, workspace);
    const double gain =
        sqrt(gsl_vector_max(&spectrum.vector) / fabs(gsl_vector_min(&spectrum.vector)));
    const double by_chance = 1.2 + 3 * sqrt((double)dim / (double)metric->count);
    if (metric->kind == ONSET_METRIC_DENSE || gain > by_chance * metric->dense_cost)
        adopt_factor(metric);
}

onset_status onset_metric_update(onset_metric *metric, bool has_gradients) {
    for (size_t i = 0; i < metric->dim; i++) {
        const double variance = covariance(metric, &metric->draws, i, i);
        const double slopes = has_gradients ? covariance(metric, &metric->gradients, i, i) : 0;
        const double scale = slopes > 0 ? pow(variance / slopes, 0.25) : sqrt(variance);
        // A gradient that hardly changes says little, and would give a huge scale.
        if (isnormal(scale)) metric->scales[i] = fmin(scale, 1e3 * sqrt(variance));
    }
    metric->is_dense = false;
    onset_status status = ONSET_OK;
    if (metric->kind != ONSET_METRIC_DIAGONAL && metric->count > metric->dim + 3) {
        gsl_eigen_symmv_workspace *workspace =
            has_gradients ? gsl_eigen_symmv_alloc(metric->dim) : NULL;
        if (workspace) update_from_both(metric, workspace);
        if (!has_gradients) update_from_draws(metric);
        if (has_gradients && !workspace) status = ONSET_NO_MEMORY;
        gsl_eigen_symmv_free(workspace);
    }
    metric->count = 0;
    return status;
}
