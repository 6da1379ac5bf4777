#include "mcmc/nuts.h"

#define DIVERGENT_ERROR 1000.0

onset_nuts onset_nuts_make(const onset_target *target, int max_depth, onset_arena *arena) {
    onset_nuts nuts = {0};
    double **vectors[] = {&nuts.sum, &nuts.velocity, &nuts.gradient, &nuts.choice,
                          &nuts.choice_gradient};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = onset_arena_numbers(arena, target->dim);
    for (onset_edge *edge = nuts.edges; edge < nuts.edges + 2; edge++) {
        edge->point = onset_arena_numbers(arena, target->size);
        edge->momentum = onset_arena_numbers(arena, target->dim);
        edge->force = onset_arena_numbers(arena, target->dim);
    }
    for (onset_joint *joint = nuts.joints; joint <= nuts.joints + max_depth; joint++) {
        joint->old_end = onset_arena_numbers(arena, target->dim);
        joint->new_start = onset_arena_numbers(arena, target->dim);
        joint->new_sum = onset_arena_numbers(arena, target->dim);
    }
    return nuts;
}

typedef struct {
    onset_nuts *nuts;
    onset_walker *walker;
    onset_edge *edge;
    size_t dim;
    double step, first_energy;
    double weight; // of the tree being built, relative to the first point
    double choice_log_density, choice_energy;
    double acceptance, leaps;
    bool diverged;
    onset_status status;
} path;

static void copy(double *restrict to, const double *restrict from, size_t count) {
    for (size_t i = 0; i < count; i++) to[i] = from[i];
}

// Returns the energy, which is NaN or infinite after a failure.
static double leap(path *self, double *log_density) {
    const onset_edge edge = *self->edge;
    onset_nuts *nuts = self->nuts;
    const double step = self->step;
    for (size_t i = 0; i < self->dim; i++) edge.momentum[i] += step / 2 * edge.force[i];
    onset_metric_colour(&self->walker->metric, edge.momentum, nuts->velocity);
    for (size_t i = 0; i < self->dim; i++) edge.point[i] += step * nuts->velocity[i];
    self->status = onset_walker_evaluate(self->walker, edge.point, log_density, nuts->gradient);
    if (self->status != ONSET_OK) return NAN;
    onset_metric_whiten_gradient(&self->walker->metric, nuts->gradient, edge.force);
    double squares = 0;
    for (size_t i = 0; i < self->dim; i++) {
        edge.momentum[i] += step / 2 * edge.force[i];
        squares += edge.momentum[i] * edge.momentum[i];
    }
    return squares / 2 - *log_density;
}

// Each leaf takes the place of the tree's choice by its share of the weight so far.
static bool add_leaf(path *self, double *start, double *sum) {
    double log_density = -INFINITY;
    const double energy = leap(self, &log_density), error = energy - self->first_energy;
    self->leaps++;
    self->diverged = !(error < DIVERGENT_ERROR);
    if (self->diverged) return false;
    const double weight = exp(error > -500 ? -error : 500);
    self->acceptance += weight < 1 ? weight : 1;
    self->weight += weight;
    if (weight >= self->weight * onset_stream_uniform(&self->walker->stream)) {
        copy(self->nuts->choice, self->edge->point, self->dim);
        copy(self->nuts->choice_gradient, self->nuts->gradient, self->dim);
        self->choice_log_density = log_density;
        self->choice_energy = energy;
    }
    for (size_t i = 0; i < self->dim; i++) start[i] = sum[i] = self->edge->momentum[i];
    return true;
}

// Adds the new tree's sum to the old, and says whether the whole, and each part with one more
// point, still spread out at both ends.
static bool join(const path *self, const onset_joint *joint, const double *old_start, double *sum) {
    const double *new_end = self->edge->momentum;
    double spread[6] = {0};
    for (size_t i = 0; i < self->dim; i++) {
        const double older = sum[i] + joint->new_start[i],
                     newer = joint->new_sum[i] + joint->old_end[i];
        const double whole = sum[i] += joint->new_sum[i];
        spread[0] += whole * old_start[i];
        spread[1] += whole * new_end[i];
        spread[2] += older * old_start[i];
        spread[3] += older * joint->new_start[i];
        spread[4] += newer * joint->old_end[i];
        spread[5] += newer * new_end[i];
    }
    return spread[0] > 0 && spread[1] > 0 && spread[2] > 0 && spread[3] > 0 && spread[4] > 0 &&
           spread[5] > 0;
}

// Gives the tree's first momentum and the sum of them all. Returns false if it turned or diverged.
static bool grow(path *self, int depth, double *start, double *sum) {
    if (depth == 0) return add_leaf(self, start, sum);
    const onset_joint *joint = &self->nuts->joints[depth];
    if (!grow(self, depth - 1, start, sum)) return false;
    copy(joint->old_end, self->edge->momentum, self->dim);
    return grow(self, depth - 1, joint->new_start, joint->new_sum) && join(self, joint, start, sum);
}

static path launch(onset_nuts *nuts, onset_walker *walker) {
    const onset_target *target = walker->probe.target;
    const onset_edge *back = &nuts->edges[0], *front = &nuts->edges[1];
    path self = {
        .nuts = nuts, .walker = walker, .dim = target->dim, .first_energy = -walker->log_density};
    onset_metric_whiten_gradient(&walker->metric, walker->gradient, front->force);
    for (size_t i = 0; i < self.dim; i++) {
        const double momentum = onset_stream_normal(&walker->stream);
        nuts->sum[i] = back->momentum[i] = front->momentum[i] = momentum;
        back->force[i] = front->force[i];
        self.first_energy += momentum * momentum / 2;
    }
    for (size_t i = 0; i < target->size; i++) back->point[i] = front->point[i] = walker->point[i];
    return self;
}

onset_status onset_nuts_move(onset_nuts *nuts, onset_walker *walker, int max_depth) {
    path self = launch(nuts, walker);
    const onset_joint *joint = &nuts->joints[0];
    double weight = 1, *record = walker->record;
    int depth = 0;
    record[ONSET_RECORD_ENERGY] = self.first_energy;
    for (bool goes_on = true; goes_on && depth < max_depth; depth++) {
        const bool forward = onset_stream_uniform(&walker->stream) < 0.5;
        self.edge = &nuts->edges[forward];
        self.step = forward ? walker->step : -walker->step;
        self.weight = 0;
        copy(joint->old_end, self.edge->momentum, self.dim);
        if (!grow(&self, depth, joint->new_start, joint->new_sum)) break;
        // The new tree is favoured over the old, which carries the chain further.
        if (self.weight > weight * onset_stream_uniform(&walker->stream)) {
            copy(walker->point, nuts->choice, self.dim);
            copy(walker->gradient, nuts->choice_gradient, self.dim);
            walker->log_density = self.choice_log_density;
            record[ONSET_RECORD_ENERGY] = self.choice_energy;
        }
        weight += self.weight;
        goes_on = join(&self, joint, nuts->edges[!forward].momentum, nuts->sum);
    }
    record[ONSET_RECORD_ACCEPTANCE] = self.acceptance / self.leaps;
    record[ONSET_RECORD_DEPTH] = depth;
    record[ONSET_RECORD_LEAPS] = self.leaps;
    record[ONSET_RECORD_DIVERGENT] = self.diverged;
    return self.status;
}

onset_status onset_nuts_find_step(onset_nuts *nuts, onset_walker *walker) {
    bool was_short = false;
    for (int turn = 0; turn < 100; turn++) {
        path self = launch(nuts, walker);
        self.edge = &nuts->edges[1];
        self.step = walker->step;
        double log_density;
        const bool is_short = leap(&self, &log_density) - self.first_energy < M_LN2;
        ONSET_TRY(self.status);
        if (turn > 0 && is_short != was_short) {
            walker->step /= is_short ? 1 : 2;
            break;
        }
        walker->step *= is_short ? 2 : 0.5;
        was_short = is_short;
    }
    return ONSET_OK;
}
