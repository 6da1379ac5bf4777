// One walk over the state serves both directions.
#include "detect/particles/state.h"

typedef struct {
    const double *in;
    double *out;
    size_t length, position;
    bool is_sound;
} tape;

static void pass_any(tape *self, double *value) {
    if (self->in) *value = self->position < self->length ? self->in[self->position] : 0;
    if (self->out) self->out[self->position] = *value;
    self->position++;
}

static void pass(tape *self, double *value, double least, double most) {
    pass_any(self, value);
    self->is_sound &= *value >= least && *value <= most;
}

static int64_t pass_count(tape *self, int64_t count, int64_t least, int64_t most) {
    double value = (double)count;
    pass(self, &value, (double)least, (double)most);
    return self->is_sound || !self->in ? (int64_t)value : least;
}

static void pass_pace(tape *self, onset_pace *pace) {
    pass(self, &pace->step, 1e-100, 1);
    pass(self, &pace->proposed, 0, INFINITY);
    pass(self, &pace->accepted, 0, INFINITY);
}

static void pass_swarm(tape *self, onset_swarm *swarm, const onset_family *family) {
    pass(self, &swarm->sums.total, 0, 1e300);
    pass(self, &swarm->sums.squares, 0, 1e300);
    for (size_t i = 0; i < swarm->cloud.count; i++) {
        pass(self, &swarm->mass[i], 0, 1e300);
        for (size_t row = ONSET_ROW_CONSTANT; row < ONSET_ROW_POINT + onset_family_size(family);
             row++)
            pass(self, onset_row(onset_particle(&swarm->cloud, i), row), -INFINITY, INFINITY);
    }
}

static void pass_filter(tape *self, onset_filter *filter) {
    filter->time = pass_count(self, filter->time, 0, INT64_C(1) << 53);
    filter->calm_time = pass_count(self, filter->calm_time, 0, filter->time);
    filter->moved_time = pass_count(self, filter->moved_time, 0, filter->time);
    filter->moved_steps = pass_count(self, filter->moved_steps, 0, filter->time);
    filter->is_fresh = pass_count(self, filter->is_fresh, 0, 1);
    filter->swarm_count = (size_t)pass_count(self, (int64_t)filter->swarm_count, 1, 2);
    filter->starved_steps = pass_count(self, filter->starved_steps, 0, filter->time);
    pass(self, &filter->log_odds, -INFINITY, 1e300);
    pass(self, &filter->usual_excess, 0, 100);
    pass_pace(self, &filter->learner.pace);
    pass_pace(self, &filter->pace);
    pass_swarm(self, &filter->learner.swarm, filter->rule.before);
    for (size_t k = 0; k < filter->swarm_count; k++)
        pass_swarm(self, &filter->swarms[k], filter->rule.after);
    onset_swarm *fixed = &filter->swarms[ONSET_FIXED];
    fixed->shares = pass_count(self, fixed->shares != NULL, 0, 1) ? filter->shares : NULL;
    for (size_t i = 0; fixed->shares && i < fixed->cloud.count; i++)
        pass(self, &filter->shares[i], 0, 1e300);
    const int64_t first = filter->time > ONSET_WINDOW ? filter->time - ONSET_WINDOW + 1 : 1;
    for (int64_t time = first; time <= filter->time; time++)
        for (size_t j = 0; j < filter->history.stride; j++)
            pass_any(self, (double *)onset_history_at(&filter->history, time) + j);
}

size_t onset_filter_export(onset_filter *filter, double *numbers) {
    tape self = {0};
    self.out = numbers;
    pass_filter(&self, filter);
    return self.position;
}

static onset_status settle(const onset_bench *bench, const onset_cloud *cloud, onset_job *job) {
    for (size_t first = 0; first < cloud->count; first += ONSET_BLOCK)
        ONSET_TRY(onset_bench_settle(bench, onset_particle(cloud, first),
                                     onset_lanes_from(cloud, first), true, job));
    return ONSET_OK;
}

onset_status onset_filter_import(onset_filter *filter, const double *numbers, size_t count,
                                 onset_job *job) {
    tape self = {.in = numbers, .length = count, .is_sound = true};
    pass_filter(&self, filter);
    if (!self.is_sound || self.position != count || filter->learner.swarm.sums.total == 0)
        return onset_job_refuse(job, "the state does not fit this detector");
    for (size_t k = 0; k < filter->swarm_count; k++)
        ONSET_TRY(settle(&filter->mover.bench, &filter->swarms[k].cloud, job));
    return settle(&filter->learner.mover.bench, &filter->learner.swarm.cloud, job);
}
