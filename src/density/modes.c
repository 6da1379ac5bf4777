// The search scans lines through the origin and a cloud of points at every scale, climbs from each
// candidate that no known mode explains, and then scans lines through the modes that it found.
#include "density/modes.h"

#include <gsl/gsl_sort_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/vector.h"

enum { CLOUD = 4096, CLOUD_GROUPS = 32, LINE_CANDIDATES = 16, PATH_POINTS = 128, MOST_LINES = 10 };
#define FINEST 0.01     // the scale below which a scan's points are evenly spaced
#define NEGLIGIBLE 40.0 // in log mass
#define LONGEST_REACH 200.0

typedef struct {
    onset_modes *modes;
    const onset_function *log_density;
    size_t dim, line_points, climbs_left;
    double extent;
    double *points, *heights, *steps;
    double *path, *path_heights;
    onset_job *job;
} survey;

static double uniform_at(uint64_t index, uint64_t slot) {
    return onset_random_uniform(&(onset_address){.index = index}, slot);
}

// Whether the density only rises on the way from a point to a mode. The path is sampled most finely
// at its ends, where a narrow peak would be.
static onset_status rises_to(survey *self, const double *point, double height,
                             const onset_mode *mode, double slack, bool *rises) {
    for (size_t k = 0; k < PATH_POINTS; k++) {
        double share = 1 / (1 + exp(24 - 48.0 * (double)k / (PATH_POINTS - 1)));
        for (size_t i = 0; i < self->dim; i++)
            self->path[k * self->dim + i] = point[i] + share * (mode->centre[i] - point[i]);
    }
    ONSET_TRY(onset_search_heights(self->log_density, self->path, PATH_POINTS, self->path_heights,
                                   self->job));
    *rises = true;
    for (size_t k = 0; k < PATH_POINTS && *rises; k++) {
        *rises = self->path_heights[k] >= height - slack - 1e-9 * fabs(height);
        height = fmax(height, self->path_heights[k]);
    }
    return ONSET_OK;
}

static onset_status is_explained(survey *self, const double *point, double height, double slack,
                                 bool *explained) {
    *explained = false;
    for (size_t k = 0; k < self->modes->count && !*explained; k++)
        ONSET_TRY(rises_to(self, point, height, &self->modes->mode[k], slack, explained));
    return ONSET_OK;
}

static onset_status consider(survey *self, const double *point, double height) {
    onset_modes *modes = self->modes;
    bool explained;
    if (height == -INFINITY || self->climbs_left == 0) return ONSET_OK;
    ONSET_TRY(is_explained(self, point, height, 1e-3, &explained));
    if (explained) return ONSET_OK;

    self->climbs_left--;
    onset_mode found = modes->mode[modes->count];
    memcpy(found.centre, point, self->dim * sizeof *point);
    onset_status status = onset_mode_climb(&found, self->log_density, self->job);
    // Far down a tail, rounding makes ledges and needles that hold no mass.
    if (status == ONSET_REFUSED && modes->count > 0 && found.height < modes->mode[0].height - 500) {
        onset_job_clear(self->job);
        return ONSET_OK;
    }
    ONSET_TRY(status);
    ONSET_TRY(is_explained(self, found.centre, found.height, 0.01, &explained));
    if (explained) return ONSET_OK;

    size_t place = modes->count;
    for (; place > 0 && modes->mode[place - 1].log_mass < found.log_mass; place--)
        modes->mode[place] = modes->mode[place - 1];
    modes->mode[place] = found;
    if (modes->count < ONSET_MAX_MODES) modes->count++;
    while (modes->mode[modes->count - 1].log_mass < modes->mode[0].log_mass - NEGLIGIBLE)
        modes->count--;
    return ONSET_OK;
}

// Lines 0 and 1 are diagonals, and the rest are axes.
static double line_direction(size_t line, size_t i) {
    if (line >= 2) return i == line - 2;
    return line == 1 && i % 2 ? -1 : 1;
}

static onset_status scan_line(survey *self, const double *origin, size_t line) {
    const size_t dim = self->dim, count = self->line_points;
    for (size_t k = 0; k < count; k++)
        for (size_t i = 0; i < dim; i++)
            self->points[k * dim + i] = origin[i] + self->steps[k] * line_direction(line, i);
    double *heights = self->heights;
    ONSET_TRY(onset_search_heights(self->log_density, self->points, count, heights, self->job));

    double previous = -INFINITY;
    for (size_t k = 0; k < count; k++) {
        double here = heights[k];
        if (here <= previous || (k + 1 < count && here < heights[k + 1])) heights[k] = -INFINITY;
        previous = here;
    }
    size_t best[LINE_CANDIDATES];
    gsl_sort_largest_index(best, LINE_CANDIDATES, heights, 1, count);
    for (size_t k = 0; k < LINE_CANDIDATES; k++)
        ONSET_TRY(consider(self, self->points + best[k] * dim, heights[best[k]]));
    return ONSET_OK;
}

static onset_status scan_lines(survey *self, const double *origin) {
    for (size_t line = self->dim == 1 ? 2 : 0; line < self->dim + 2 && line < MOST_LINES; line++)
        ONSET_TRY(scan_line(self, origin, line));
    return ONSET_OK;
}

// Each group of points fills a cube of its own size, and offers its best.
static onset_status scan_cloud(survey *self) {
    const size_t dim = self->dim, group_size = CLOUD / CLOUD_GROUPS;
    for (size_t group = 0; group < CLOUD_GROUPS; group++) {
        double size = pow(fmin(self->extent, 1e5), (double)group / (CLOUD_GROUPS - 1));
        for (size_t k = 0; k < group_size * dim; k++)
            self->points[k] = size * (2 * uniform_at(k, group) - 1);
        ONSET_TRY(onset_search_heights(self->log_density, self->points, group_size, self->heights,
                                       self->job));
        size_t best;
        gsl_sort_largest_index(&best, 1, self->heights, 1, group_size);
        ONSET_TRY(consider(self, self->points + best * dim, self->heights[best]));
    }
    return ONSET_OK;
}

static onset_status search(survey *self, double extent) {
    double origin[ONSET_MAX_SURVEY_DIM] = {0};
    const size_t count = self->line_points;
    const double span = asinh(extent / FINEST);
    self->extent = extent;
    for (size_t k = 0; k < count; k++)
        self->steps[k] = span * ((double)(2 * k + 1) / (double)count - 1);
    onset_vector()->exp(self->steps, self->steps, count);
    for (size_t k = 0; k < count; k++)
        self->steps[k] = FINEST / 2 * (self->steps[k] - 1 / self->steps[k]);

    ONSET_TRY(scan_lines(self, origin));
    if (self->dim == 1) return ONSET_OK;
    ONSET_TRY(scan_cloud(self));
    for (size_t k = 0; k < self->modes->count && k < 4; k++) {
        memcpy(origin, self->modes->mode[k].centre, self->dim * sizeof *origin);
        ONSET_TRY(scan_lines(self, origin));
    }
    return ONSET_OK;
}

// The largest integrand, in the coordinates of density/integrate.c, among points on the faces of
// the cube of the given reach: on the axes, at corners, and at random.
static onset_status highest_at_reach(survey *self, double reach, double *highest) {
    const size_t dim = self->dim, count = dim == 1 ? 2 : 2 * dim + 256;
    const onset_mode *mode = &self->modes->mode[0];
    double y[ONSET_MAX_SURVEY_DIM], *log_jacobians = self->steps;
    for (size_t k = 0; k < count; k++) {
        log_jacobians[k] = 0;
        for (size_t i = 0; i < dim; i++) {
            double v = k < 2 * dim ? 0 : 2 * uniform_at(k, i) - 1;
            if (k >= 2 * dim && k % 4 == 0) v = copysign(1, v);
            if (i == k / 2 % dim) v = k % 2 ? 1 : -1;
            y[i] = sinh(reach * v);
            log_jacobians[k] += log(cosh(reach * v));
            double *x = &self->points[k * dim + i];
            *x = mode->centre[i];
            for (size_t j = 0; j <= i; j++) *x += mode->factor[i * dim + j] * y[j];
        }
    }
    ONSET_TRY(
        onset_search_heights(self->log_density, self->points, count, self->heights, self->job));
    *highest = -INFINITY;
    for (size_t k = 0; k < count; k++)
        *highest = fmax(*highest, self->heights[k] + log_jacobians[k]);
    return ONSET_OK;
}

static onset_status measure_reach(survey *self) {
    onset_modes *modes = self->modes;
    double y[ONSET_MAX_SURVEY_DIM];
    modes->reach = 4;
    for (size_t k = 1; k < modes->count; k++) {
        onset_mode_whiten_point(&modes->mode[0], self->dim, modes->mode[k].centre, y);
        for (size_t i = 0; i < self->dim; i++)
            modes->reach = fmax(modes->reach, asinh(fabs(y[i])) + 2);
    }
    while (modes->reach < LONGEST_REACH) {
        double highest;
        ONSET_TRY(highest_at_reach(self, modes->reach, &highest));
        if (highest < modes->mode[0].height - 25) return ONSET_OK;
        modes->reach *= 1.25;
    }
    return onset_job_refuse(self->job, ONSET_IMPROPER);
}

static onset_status run_survey(survey *self) {
    // A callback may loop for as long as x is large, so it is first kept nearer the origin.
    if (self->log_density->serial) ONSET_TRY(search(self, 1e4));
    if (self->modes->count == 0) ONSET_TRY(search(self, 1e10));
    if (self->modes->count > 0) return measure_reach(self);

    double origin[ONSET_MAX_SURVEY_DIM] = {0}, height;
    ONSET_TRY(self->log_density->evaluate_one(self->log_density, origin, &height, self->job));
    if (!isnan(height)) return onset_job_refuse(self->job, "its density is 0 at every point tried");
    return onset_function_blame(self->log_density, origin, 1, self->job);
}

onset_status onset_modes_find(onset_modes *modes, const onset_function *log_density,
                              onset_job *job) {
    const size_t dim = log_density->inputs, mode_size = dim + dim * dim;
    *modes = (onset_modes){.dim = dim};
    if (dim == 0 || dim > ONSET_MAX_SURVEY_DIM)
        return onset_job_refuse(job, "it has more than 256 dimensions");
    const size_t count = dim == 1 ? (log_density->serial ? 16384 : 65536) : dim <= 8 ? 4096 : 1024;
    modes->storage = onset_allocate((ONSET_MAX_MODES + 1) * mode_size, sizeof(double));
    double *memory = onset_allocate(count * (dim + 2) + PATH_POINTS * (dim + 1), sizeof(double));
    onset_status status = ONSET_NO_MEMORY;
    if (modes->storage && memory) {
        for (size_t k = 0; k <= ONSET_MAX_MODES; k++) {
            modes->mode[k].centre = modes->storage + k * mode_size;
            modes->mode[k].factor = modes->mode[k].centre + dim;
        }
        survey self = {.modes = modes,
                       .log_density = log_density,
                       .dim = dim,
                       .line_points = count,
                       .climbs_left = 4 + 256 / dim,
                       .heights = memory,
                       .steps = memory + count,
                       .points = memory + 2 * count,
                       .path = memory + count * (dim + 2),
                       .path_heights = memory + count * (dim + 2) + PATH_POINTS * dim,
                       .job = job};
        status = run_survey(&self);
    }
    free(memory);
    return status;
}

void onset_modes_free(onset_modes *modes) {
    free(modes->storage);
    *modes = (onset_modes){0};
}
