// Adaptive cubature sees only what its first points touch, and reports success regardless. So the
// space is mapped by x = centre + factor * sinh(v), under which even a power-law tail falls off
// exponentially, and cut beforehand into boxes that shrink towards every mode.
#include "density/integrate.h"

#include <cubature.h>
#include <math.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "core/vector.h"
#include "density/triangle.h"

enum { DIM = ONSET_MAX_CUBATURE_DIM, MOST_BOXES = 100000, ATTEMPTS = 6 };

typedef struct {
    double lower[DIM], upper[DIM];
    double value, error;
} box;

typedef struct {
    const onset_modes *modes;
    const onset_function *log_density;
    double centre[ONSET_MAX_MODES][DIM], width[ONSET_MAX_MODES][DIM]; // in v
    double cut;      // the share of a box that its first part gets
    double fineness; // how many times shorter than usual a box's sides are
    double relative_error, absolute_error;
    box *boxes;
    size_t box_count;
} integration;

static void locate_modes(integration *self) {
    const size_t dim = self->modes->dim;
    const onset_mode *heaviest = &self->modes->mode[0];
    for (size_t k = 0; k < self->modes->count; k++) {
        const onset_mode *mode = &self->modes->mode[k];
        double y[DIM], moved[DIM], step[DIM];
        onset_mode_whiten_point(heaviest, dim, mode->centre, y);
        for (size_t i = 0; i < dim; i++) {
            for (size_t j = 0; j < dim; j++)
                moved[j] = mode->centre[j] + heaviest->factor[j * dim + i];
            onset_mode_whiten_point(mode, dim, moved, step);
            double widths = 0;
            for (size_t j = 0; j < dim; j++) widths = hypot(widths, step[j]);
            self->centre[k][i] = asinh(y[i]);
            self->width[k][i] = 1 / fmax(1, widths * hypot(1, y[i]));
        }
    }
}

// The axis along which a box is most too long for its distance from a mode, or `dim` if none is.
static size_t axis_to_cut(const integration *self, const box *region) {
    const size_t dim = self->modes->dim;
    size_t axis = dim;
    double worst = 1;
    for (size_t k = 0; k < self->modes->count; k++) {
        const double *centre = self->centre[k], *width = self->width[k];
        double distance = 0;
        for (size_t i = 0; i < dim; i++) {
            double gap = fmax(region->lower[i] - centre[i], centre[i] - region->upper[i]);
            distance = fmax(distance, gap / width[i]);
        }
        for (size_t i = 0; i < dim; i++) {
            double excess = (region->upper[i] - region->lower[i]) / width[i] * self->fineness /
                            (3 + 2 * distance);
            if (excess > worst) axis = i;
            worst = fmax(worst, excess);
        }
    }
    return axis;
}

static bool partition(integration *self, double reach) {
    const size_t dim = self->modes->dim;
    self->box_count = 1;
    for (size_t i = 0; i < dim; i++) {
        self->boxes[0].lower[i] = -reach;
        self->boxes[0].upper[i] = reach;
    }
    for (box *region = self->boxes; region < self->boxes + self->box_count; region++) {
        for (size_t axis; (axis = axis_to_cut(self, region)) < dim;) {
            if (self->box_count == MOST_BOXES) return false;
            box *rest = &self->boxes[self->box_count++];
            *rest = *region;
            rest->lower[axis] += self->cut * (region->upper[axis] - region->lower[axis]);
            region->upper[axis] = rest->lower[axis];
        }
    }
    return true;
}

typedef struct {
    const integration *all;
    void *workspace;
    onset_job *job;
    onset_status status;
    size_t since_poll;
    double y[DIM * ONSET_BLOCK];
} box_task;

static onset_status evaluate_block(box_task *task, const double *v, size_t lanes, double *values) {
    const onset_modes *modes = task->all->modes;
    double *y = task->y, jacobian[ONSET_BLOCK];
    onset_rows_to_lanes(y, v, lanes, modes->dim);
    for (size_t lane = 0; lane < lanes; lane++) jacobian[lane] = 1;
    for (double *row = y; row < y + modes->dim * ONSET_BLOCK; row += ONSET_BLOCK) {
        onset_vector()->exp(row, row, lanes);
        for (size_t lane = 0; lane < lanes; lane++) {
            double up = row[lane] / 2, down = 0.5 / row[lane],
                   product = jacobian[lane] * (up + down);
            row[lane] = up - down;
            jacobian[lane] = product < 1e300 ? product : 1e300;
        }
    }
    onset_block block = onset_block_at(task->all->log_density, task->workspace);
    block.lanes = lanes;
    onset_triangle()->colour(&modes->mode[0], modes->dim, y, task->workspace, lanes);
    ONSET_TRY(onset_modes_evaluate(modes, task->all->log_density, &block, task->job));
    for (size_t lane = 0; lane < lanes; lane++)
        values[lane] = block.out[lane] - modes->mode[0].height;
    onset_vector()->exp(values, values, lanes);
    for (size_t lane = 0; lane < lanes; lane++) values[lane] *= jacobian[lane];
    return ++task->since_poll % 64 ? ONSET_OK : onset_job_poll(task->job);
}

// cubature leaks if this returns an error, but stops cleanly at a batch of NaN.
static int integrand_batch(unsigned dim, size_t count, const double *v, void *data,
                           unsigned outputs, double *values) {
    (void)outputs;
    box_task *task = data;
    for (size_t first = 0; first < count && task->status == ONSET_OK; first += ONSET_BLOCK) {
        size_t lanes = count - first < ONSET_BLOCK ? count - first : ONSET_BLOCK;
        task->status = evaluate_block(task, v + first * dim, lanes, values + first);
    }
    for (size_t i = 0; i < count && task->status != ONSET_OK; i++) values[i] = NAN;
    return 0;
}

static onset_status integrate_box(void *shared, size_t index, void *workspace, onset_job *job) {
    const integration *all = shared;
    const size_t budget = all->modes->dim == 1 ? 20000 : 200000;
    box *region = &all->boxes[index];
    box_task task = {.all = all, .workspace = workspace, .job = job};
    int failed = hcubature_v(1, integrand_batch, &task, (unsigned)all->modes->dim, region->lower,
                             region->upper, budget, all->absolute_error / (double)all->box_count,
                             all->relative_error, ERROR_INDIVIDUAL, &region->value, &region->error);
    return failed ? ONSET_NO_MEMORY : task.status;
}

// Leaves NaN where cubature itself doubts the result.
static onset_status attempt(integration *self, double reach, double tolerance, double *log_value,
                            onset_job *job) {
    if (!partition(self, reach))
        return onset_job_refuse(job, "its modes are too many to integrate");
    onset_tasks tasks = {.count = self->box_count,
                         .run = integrate_box,
                         .shared = self,
                         .workspace_bytes = onset_block_bytes(self->log_density),
                         .serial = self->log_density->serial};
    ONSET_TRY(onset_parallel(&tasks, job));
    double value = 0, error = 0;
    for (size_t i = 0; i < self->box_count; i++) {
        value += self->boxes[i].value;
        error += self->boxes[i].error;
    }
    *log_value = error < 1000 * tolerance * value ? log(value) : NAN;
    return ONSET_OK;
}

// Each attempt cuts at other places and reaches further, so that a step or a tail which slips
// between the points of one does not slip through the next.
static onset_status agree(integration *self, double tolerance, double *result, onset_job *job) {
    static const double cuts[ATTEMPTS] = {0.4813, 0.5437, 0.4271, 0.5159, 0.4599, 0.5711};
    // The error estimate is that of a cruder rule, and overstates more as dimensions are added.
    static const double margins[DIM] = {1e-3, 1e-2, 1, 10, 100};
    const onset_mode *heaviest = &self->modes->mode[0];
    const double log_determinant = heaviest->log_mass - heaviest->height;
    double values[ATTEMPTS];
    self->relative_error = tolerance * margins[self->modes->dim - 1];
    for (size_t k = 0; k < ATTEMPTS; k++) {
        self->cut = cuts[k];
        self->fineness = pow(k < 2 ? 4 : k < 4 ? 32 : 256, 1 / (double)self->modes->dim);
        self->absolute_error = self->relative_error * pow(2, (double)self->modes->dim);
        ONSET_TRY(
            attempt(self, self->modes->reach * (1 + 0.2 * (double)k), tolerance, &values[k], job));
        for (size_t earlier = 0; earlier < k; earlier++) {
            if (!(fabs(values[k] - values[earlier]) <= tolerance)) continue;
            *result = heaviest->height + (log_determinant + (values[k] + values[earlier]) / 2);
            return ONSET_OK;
        }
        if (k > 0 && isnan(values[k]) && isnan(values[k - 1])) break;
        if (k > 0) self->relative_error /= 3;
    }
    return onset_job_refuse(job, "its integral does not converge: the density may be improper, or "
                                 "too rough for cubature");
}

onset_status onset_integrate(const onset_modes *modes, const onset_function *log_density,
                             double tolerance, double *result, onset_job *job) {
    if (modes->dim < 1 || modes->dim > DIM)
        return onset_job_refuse(job, "cubature stops at 5 dimensions");
    integration self = {.modes = modes, .log_density = log_density};
    self.boxes = malloc(MOST_BOXES * sizeof *self.boxes);
    if (!self.boxes) return ONSET_NO_MEMORY;
    locate_modes(&self);
    onset_status status = agree(&self, tolerance, result, job);
    free(self.boxes);
    return status;
}
