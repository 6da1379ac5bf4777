#include "mixture/predict.h"

#include "core/arena.h"
#include "core/parallel.h"
#include "mixture/points.h"

enum { TASK_POINTS = 256, DRAWS_BETWEEN_POLLS = 256, LEAST_DRAWS = 100, EVALUATIONS = 100000000 };

// Far enough out that the nearest component has won, and near enough to square.
static const double FARTHEST = 1e50;

typedef struct {
    const onset_prediction *prediction;
    size_t used;  // draws
    size_t width; // of a row of memberships, or 0 for the density
    double weights[ONSET_MOST_COMPONENTS];
} plan;

static onset_status add_draws(const plan *self, onset_points *points, double *sums,
                              onset_job *job) {
    onset_mixture mixture;
    for (size_t i = 0; i < self->used; i++) {
        if (i % DRAWS_BETWEEN_POLLS == 0) ONSET_TRY(onset_job_poll(job));
        onset_draw_read(onset_draw_spaced(&self->prediction->list, i, self->used), &mixture);
        if (self->width == 0) {
            onset_points_vector()->add_density(points, &mixture, sums);
        } else {
            ONSET_TRY(onset_points_refresh(points, &mixture, &(double){0}));
            onset_points_vector()->add_membership(points, &mixture, sums);
        }
    }
    return ONSET_OK;
}

static onset_status predict_part(const plan *self, size_t first, onset_points *points, double *sums,
                                 onset_job *job) {
    const double *x = self->prediction->x + first;
    const size_t width = onset_larger(self->width, 1);
    for (size_t i = 0; i < points->count; i++)
        points->values[i] = fmin(fmax(x[i], -FARTHEST), FARTHEST);
    memset(sums, 0, width * points->capacity * sizeof *sums);
    ONSET_TRY(add_draws(self, points, sums, job));
    double *out = self->prediction->out + first * width;
    for (size_t i = 0; i < points->count; i++)
        for (size_t j = 0; j < width; j++)
            *out++ = isnan(x[i]) ? self->weights[j]
                                 : sums[j * points->capacity + i] / (double)self->used;
    return ONSET_OK;
}

static onset_status run_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const plan *self = shared;
    const size_t first = task * TASK_POINTS;
    onset_points points;
    onset_status status =
        onset_points_create(&points, onset_smaller(TASK_POINTS, self->prediction->count - first));
    if (status == ONSET_OK) status = predict_part(self, first, &points, workspace, job);
    onset_points_free(&points);
    return status;
}

static onset_status predict(plan *self, onset_job *job) {
    const onset_prediction *prediction = self->prediction;
    const size_t components = (size_t)prediction->list.draws[0][0];
    const size_t affordable = EVALUATIONS / ((prediction->count + 1) * components);
    self->used = onset_smaller(prediction->list.count, onset_larger(affordable, LEAST_DRAWS));
    const size_t sums = onset_larger(self->width, 1) * (TASK_POINTS + ONSET_POINTS_PADDING);
    const onset_tasks tasks = {.count = (prediction->count + TASK_POINTS - 1) / TASK_POINTS,
                               .run = run_task,
                               .shared = self,
                               .workspace_bytes = sums * sizeof(double)};
    return onset_parallel(&tasks, job);
}

onset_status onset_mixture_density(const onset_prediction *prediction, onset_job *job) {
    return predict(&(plan){.prediction = prediction, .weights = {NAN}}, job);
}

onset_status onset_mixture_membership(const onset_prediction *prediction, onset_job *job) {
    plan self = {.prediction = prediction};
    onset_mixture mixture;
    for (size_t i = 0; i < prediction->list.count; i++) {
        onset_draw_read(prediction->list.draws[i], &mixture);
        self.width = mixture.count;
        for (size_t j = 0; j < mixture.count; j++)
            self.weights[j] += mixture.components[j].weight / (double)prediction->list.count;
    }
    return predict(&self, job);
}
