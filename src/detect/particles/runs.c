#include "detect/particles/runs.h"

#include <stdlib.h>

#include "core/parallel.h"

// Runs are shared out in tasks whose size depends on the study alone, and summed in order.
enum { MOST_TASKS = 512, DRAWN_AT_ONCE = 2 * ONSET_GROUP };

typedef struct {
    const onset_study *study;
    const onset_particle_rule *rule;
    size_t task_runs;
    double *tallies; // by task
} plan;

typedef struct {
    const onset_study *study;
    onset_detector detector;
    onset_filter *filter;
    void *sampler_memory;
    double *rows, *tallies;
    size_t index, passed; // the run, and the thresholds that it has reached
    onset_detector_state state;
    double started, peak;
} runner;

static void lay_out(const plan *all, runner *self, onset_arena *arena) {
    const onset_function *before = all->study->before.sampler, *after = all->study->after.sampler;
    self->filter = onset_arena_bytes(arena, onset_filter_bytes(all->rule));
    self->sampler_memory = onset_arena_bytes(
        arena, onset_larger(onset_block_bytes(before), after ? onset_block_bytes(after) : 0));
    self->rows = onset_arena_numbers(arena, DRAWN_AT_ONCE * before->outputs);
}

static void record(runner *self, bool is_censored) {
    const onset_study *study = self->study;
    const double change = study->changes[self->index];
    const double time = is_censored ? study->max_steps : (double)self->state.time;
    const double delay = fmax(time - change, 0), low_ess = onset_filter_low_ess_rate(self->filter);
    const double rate = onset_filter_acceptance_rate(self->filter),
                 acceptance = isnan(rate) ? 0 : rate;
    const double values[ONSET_PARTICLE_TALLIES] = {
        [ONSET_TALLY_FALSE_ALARMS] = !is_censored && time <= change,
        [ONSET_TALLY_CENSORED] = is_censored,
        [ONSET_TALLY_TIME] = time,
        [ONSET_TALLY_TIME_SQUARED] = time * time,
        [ONSET_TALLY_DELAY] = delay,
        [ONSET_TALLY_DELAY_SQUARED] = delay * delay,
        [ONSET_TALLY_SECONDS] = onset_seconds() - self->started,
        [ONSET_TALLY_LOW_ESS] = low_ess,
        [ONSET_TALLY_LOW_ESS_SQUARED] = low_ess * low_ess,
        [ONSET_TALLY_MOVED_RUNS] = !isnan(rate),
        [ONSET_TALLY_ACCEPTANCE] = acceptance,
        [ONSET_TALLY_ACCEPTANCE_SQUARED] = acceptance * acceptance,
    };
    for (size_t tally = 0; tally < ONSET_PARTICLE_TALLIES; tally++)
        self->tallies[tally * study->threshold_count + self->passed] += values[tally];
    if (study->alarms)
        study->alarms[self->index * study->threshold_count + self->passed] =
            is_censored ? NAN : time;
    self->passed++;
}

static bool goes_on(const runner *self, double end) {
    return (double)self->state.time < end && self->passed < self->study->threshold_count;
}

static onset_status feed(runner *self, const onset_function *sampler, bool changed, double end,
                         onset_job *job) {
    const onset_study *study = self->study;
    const int64_t origin = self->state.time;
    for (size_t drawn = 0; goes_on(self, end); drawn++) {
        if (drawn % DRAWN_AT_ONCE == 0) {
            ONSET_TRY(onset_job_poll(job));
            const onset_address at = {{study->seed, 0}, 2 * self->index + changed, drawn};
            const onset_status status = onset_function_draw_block(
                sampler, at, DRAWN_AT_ONCE, self->rows, self->sampler_memory, job);
            if (status != ONSET_OK) job->failure.position += (uint64_t)origin;
            ONSET_TRY(status);
        }
        ONSET_TRY(onset_filter_update(self->filter, &self->detector, &self->state,
                                      self->rows + drawn % DRAWN_AT_ONCE * sampler->outputs, job));
        const double statistic = onset_detector_statistic(&self->state);
        if (statistic > self->peak) self->peak = statistic;
        while (goes_on(self, INFINITY) && statistic >= study->thresholds[self->passed])
            record(self, false);
    }
    return ONSET_OK;
}

static onset_status run_one(runner *self, onset_job *job) {
    const onset_study *study = self->study;
    self->started = onset_seconds();
    self->passed = 0;
    self->peak = -INFINITY;
    self->state = onset_detector_start(&self->detector);
    onset_filter_start(self->filter);
    ONSET_TRY(feed(self, study->before.sampler, false,
                   fmin(study->changes[self->index], study->max_steps), job));
    if (study->after.sampler)
        ONSET_TRY(feed(self, study->after.sampler, true, study->max_steps, job));
    if (study->peaks) study->peaks[self->index] = self->peak;
    while (self->passed < study->threshold_count) record(self, true);
    return ONSET_OK;
}

static onset_status run_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const plan *all = shared;
    const onset_study *study = all->study;
    runner self = {.study = study,
                   .detector = onset_detector_make(study->rule, NULL, INFINITY),
                   .tallies =
                       all->tallies + task * ONSET_PARTICLE_TALLIES * study->threshold_count};
    lay_out(all, &self, &(onset_arena){.memory = workspace});
    self.filter = onset_filter_at(all->rule, self.filter);
    const size_t end = onset_smaller((task + 1) * all->task_runs, study->runs);
    for (self.index = task * all->task_runs; self.index < end; self.index++) {
        const onset_status status = run_one(&self, job);
        if (status != ONSET_OK) job->failure.run = self.index + 1;
        ONSET_TRY(status);
    }
    return ONSET_OK;
}

static bool calls_back(const onset_family *family) {
    return family->decode->serial || family->fit->serial ||
           (family->constants && family->constants->solver.kernel->serial);
}

onset_status onset_particle_study_run(const onset_study *study, const onset_particle_rule *rule,
                                      onset_job *job) {
    plan all = {.study = study, .rule = rule, .task_runs = study->runs / MOST_TASKS + 1};
    onset_arena sizing = {0};
    lay_out(&all, &(runner){0}, &sizing);
    const onset_function *after = study->after.sampler;
    // A user's rule is evaluated a point at a time, which only one thread may do.
    const onset_tasks tasks = {.count = (study->runs + all.task_runs - 1) / all.task_runs,
                               .run = run_task,
                               .shared = &all,
                               .workspace_bytes = sizing.used,
                               .serial = calls_back(rule->before) || calls_back(rule->after) ||
                                         study->before.sampler->serial ||
                                         (after && after->serial) || study->rule.step};
    const size_t size = ONSET_PARTICLE_TALLIES * study->threshold_count;
    all.tallies = onset_allocate(tasks.count, size * sizeof *all.tallies);
    if (!all.tallies) return ONSET_NO_MEMORY;
    const onset_status status = onset_parallel(&tasks, job);
    for (size_t i = 0; i < size; i++) {
        study->tallies[i] = 0;
        for (size_t task = 0; task < tasks.count; task++)
            study->tallies[i] += all.tallies[task * size + i];
    }
    free(all.tallies);
    return status;
}
