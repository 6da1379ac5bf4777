// Finds a local maximum and its shape without derivatives, so kinks, walls and callbacks all work.
// Each round searches along a frame of directions, scales each to the width of the peak, and turns
// the frame to the principal axes of the curvature. On a quadratic the next round is a Newton step.
#include <float.h>
#include <gsl/gsl_eigen.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "density/modes.h"

enum { MOST_ROUNDS = 60, MOST_STEPS = 200 };
#define FARTHEST 1e100
#define DROP 0.5 // at one standard deviation from the mode of a normal density

typedef struct {
    const onset_function *log_density;
    size_t dim;
    onset_mode *mode;
    double *frame;                       // a direction in each row
    double *curvature, *axes, *turned;   // dim by dim
    double *points, *heights, *spectrum; // for one row of the curvature; eigenvalues
    onset_job *job;
    onset_status status; // the first failure, after which every height is minus infinity
} climber;

static double height_at(climber *self, const double *direction, double t) {
    double height = -INFINITY;
    for (size_t i = 0; i < self->dim && self->status == ONSET_OK; i++) {
        self->points[i] = self->mode->centre[i] + t * direction[i];
        if (!(fabs(self->points[i]) < FARTHEST))
            self->status = onset_job_refuse(self->job, ONSET_IMPROPER);
    }
    if (self->status == ONSET_OK)
        self->status = onset_search_heights(self->log_density, self->points, 1, &height, self->job);
    return self->status == ONSET_OK ? height : -INFINITY;
}

typedef struct {
    double t, height;
} probe;

static probe probe_at(climber *self, const double *direction, double t) {
    return (probe){t, height_at(self, direction, t)};
}

// Moves the centre to the nearest maximum along a line: doubling steps, then golden section.
static void ascend(climber *self, const double *direction) {
    const double first_step = 0.01, golden = 0.381966;
    probe best = {0, self->mode->height};
    probe end[2] = {probe_at(self, direction, -first_step), probe_at(self, direction, first_step)};
    for (int side = 0; side < 2; side++) {
        while (end[side].height >= best.height && self->status == ONSET_OK) {
            if (end[side].height > best.height) {
                end[!side] = best;
                best = end[side];
            }
            end[side] = probe_at(self, direction, 2 * end[side].t);
        }
        if (best.t != 0) break;
    }
    for (int step = 0; step < MOST_STEPS && self->status == ONSET_OK; step++) {
        if (best.height - fmin(end[0].height, end[1].height) < 1e-5) break;
        int side = end[1].t - best.t > best.t - end[0].t;
        probe next = probe_at(self, direction, best.t + golden * (end[side].t - best.t));
        if (next.t == best.t) break;
        end[next.height > best.height ? !side : side] = next.height > best.height ? best : next;
        if (next.height > best.height) best = next;
    }
    for (size_t i = 0; i < self->dim; i++) self->mode->centre[i] += best.t * direction[i];
    self->mode->height = best.height;
}

// How far along a line, in the given sense, the density falls by DROP.
static double half_width(climber *self, const double *direction, double sense) {
    const double level = self->mode->height - DROP;
    double inside = 1, outside = 1;
    while (height_at(self, direction, sense * outside) > level) outside = 2 * (inside = outside);
    for (int step = 0; inside == outside && self->status == ONSET_OK; step++) {
        if (step == MOST_STEPS) return 0;
        inside /= 2;
        if (!(height_at(self, direction, sense * inside) > level)) outside = inside;
    }
    for (int step = 0; step < 6; step++) {
        double middle = (inside + outside) / 2;
        *(height_at(self, direction, sense * middle) > level ? &inside : &outside) = middle;
    }
    return (inside + outside) / 2;
}

// Fills the curvature in the frame's coordinates, and returns its largest cross term.
static double measure_curvature(climber *self) {
    const size_t dim = self->dim;
    const double step = 0.5;
    double largest = 0;
    for (size_t i = 0; i < dim && self->status == ONSET_OK; i++) {
        double *point = self->points;
        for (size_t corner = 0; corner < 4 * i; corner++) {
            const double *across = self->frame + corner / 4 * dim, *along = self->frame + i * dim;
            const double a = corner & 1 ? step : -step, b = corner & 2 ? step : -step;
            for (size_t k = 0; k < dim; k++)
                *point++ = self->mode->centre[k] + a * along[k] + b * across[k];
        }
        self->status =
            onset_search_heights(self->log_density, self->points, 4 * i, self->heights, self->job);
        self->curvature[i * dim + i] = 1;
        for (size_t j = 0; j < i; j++) {
            const double *corner = self->heights + 4 * j;
            double cross = ((corner[1] - corner[0]) + (corner[2] - corner[3])) / (4 * step * step);
            if (!isfinite(cross) || fabs(cross) < 1e-6) cross = 0;
            self->curvature[i * dim + j] = self->curvature[j * dim + i] = cross;
            largest = fmax(largest, fabs(cross));
        }
    }
    return largest;
}

static void turn_frame(climber *self) {
    const size_t dim = self->dim;
    gsl_eigen_symmv_workspace *workspace = gsl_eigen_symmv_alloc(dim);
    if (!workspace) {
        self->status = ONSET_NO_MEMORY;
        return;
    }
    gsl_matrix_view curvature = gsl_matrix_view_array(self->curvature, dim, dim);
    gsl_matrix_view axes = gsl_matrix_view_array(self->axes, dim, dim);
    gsl_matrix_view frame = gsl_matrix_view_array(self->frame, dim, dim);
    gsl_matrix_view turned = gsl_matrix_view_array(self->turned, dim, dim);
    gsl_vector_view spectrum = gsl_vector_view_array(self->spectrum, dim);
    gsl_eigen_symmv(&curvature.matrix, &spectrum.vector, &axes.matrix, workspace);
    gsl_eigen_symmv_free(workspace);
    gsl_blas_dgemm(CblasTrans, CblasNoTrans, 1, &axes.matrix, &frame.matrix, 0, &turned.matrix);
    gsl_matrix_memcpy(&frame.matrix, &turned.matrix);
}

// The triangular factor that spans the same ellipsoid as the frame. QR keeps the digits that
// squaring the frame for a Cholesky factorisation would lose.
static onset_status settle(climber *self) {
    const size_t dim = self->dim;
    onset_mode *mode = self->mode;
    gsl_matrix_view frame = gsl_matrix_view_array(self->frame, dim, dim);
    gsl_vector_view reflections = gsl_vector_view_array(self->spectrum, dim);
    gsl_linalg_QR_decomp(&frame.matrix, &reflections.vector);
    mode->log_mass = mode->height;
    for (size_t i = 0; i < dim; i++) {
        double extent = fabs(mode->centre[i]), *row = mode->factor + i * dim;
        for (size_t j = 0; j < dim; j++) {
            row[j] = j <= i ? self->frame[j * dim + i] * copysign(1, self->frame[j * dim + j]) : 0;
            extent += fabs(row[j]);
        }
        // An endless ridge ends up here too, once rounding has bent it.
        if (!(row[i] > 1e4 * DBL_EPSILON * extent))
            return onset_job_refuse(self->job, "its density is improper, or has a peak or ridge "
                                               "too thin for double precision");
        mode->log_mass += log(row[i]);
    }
    return ONSET_OK;
}

// A climb along a curved ridge can run out of rounds with a frame far wider than the density, which
// would then pass for the heaviest mode.
static onset_status trim_frame(climber *self) {
    for (double *direction = self->frame; direction < self->frame + self->dim * self->dim;
         direction += self->dim) {
        double share = 1;
        while (share > 1e-300 && self->status == ONSET_OK &&
               fmax(height_at(self, direction, -share), height_at(self, direction, share)) <
                   self->mode->height - 20 * DROP)
            share /= 2;
        for (size_t k = 0; k < self->dim; k++) direction[k] *= share;
    }
    return self->status;
}

static onset_status climb(climber *self) {
    const size_t dim = self->dim;
    self->mode->height = height_at(self, self->frame, 0);
    for (int round = 0, idle = 0; round < MOST_ROUNDS; round++) {
        const double start = self->mode->height;
        for (size_t i = 0; i < dim; i++) {
            double *direction = self->frame + i * dim;
            ascend(self, direction);
            double width = (half_width(self, direction, -1) + half_width(self, direction, 1)) / 2;
            for (size_t k = 0; k < dim && width > 0; k++) direction[k] *= width;
            ONSET_TRY(self->status);
            ONSET_TRY(onset_job_poll(self->job));
        }
        idle = self->mode->height - start < 1e-3 ? idle + 1 : 0;
        bool skewed = measure_curvature(self) > 0.05;
        ONSET_TRY(self->status);
        if (idle > (skewed ? 4 : 0)) break;
        if (skewed && round + 1 < MOST_ROUNDS) turn_frame(self);
    }
    ONSET_TRY(trim_frame(self));
    return settle(self);
}

onset_status onset_mode_climb(onset_mode *mode, const onset_function *log_density, onset_job *job) {
    const size_t dim = log_density->inputs, square = dim * dim;
    double *memory = onset_allocate(8 * square + 5 * dim, sizeof *memory);
    if (!memory) return ONSET_NO_MEMORY;
    climber self = {.log_density = log_density,
                    .dim = dim,
                    .mode = mode,
                    .frame = memory,
                    .curvature = memory + square,
                    .axes = memory + 2 * square,
                    .turned = memory + 3 * square,
                    .points = memory + 4 * square,
                    .heights = memory + 8 * square,
                    .spectrum = memory + 8 * square + 4 * dim,
                    .job = job};
    for (size_t i = 0; i < dim; i++)
        self.frame[i * dim + i] = fmax(1e-3, 1e-6 * fabs(mode->centre[i]));
    onset_status status = climb(&self);
    free(memory);
    return status;
}
