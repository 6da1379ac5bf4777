#include "vlmc/study.h"

#include <stdlib.h>

#include "core/arena.h"
#include "core/parallel.h"
#include "detect/step.h"
#include "vlmc/window.h"

// The size of a task depends on the study alone, and tasks are summed in order.
enum { MOST_TASKS = 512, POLL_STEPS = 1 << 12 };

typedef struct {
    const onset_study *study;
    const onset_vlmc_contest *contest;
    onset_detector detector;
    size_t depth, task_runs;
    double *tallies; // by task
} plan;

typedef struct {
    size_t index, passed; // the run, and the thresholds that it has reached
    onset_detector_state state;
    onset_window window;
    uint32_t before, after; // the states of the detector's chains
    double peak, *tallies;
} run;

bool onset_vlmc_contest_is_sound(const onset_vlmc_contest *contest) {
    if (!contest->before || !contest->after || !contest->true_before) return false;
    const size_t states = contest->before->tree->states;
    return contest->after->tree->states == states && contest->true_before->tree->states == states &&
           (!contest->true_after || contest->true_after->tree->states == states);
}

static void record(const onset_study *study, run *self, bool is_censored) {
    const size_t count = study->threshold_count, level = self->passed++;
    const double time = is_censored ? study->max_steps : (double)self->state.time;
    const double lateness = time - study->changes[self->index], delay = fmax(lateness, 0);
    double *tallies = self->tallies + level;
    tallies[ONSET_TALLY_FALSE_ALARMS * count] += !is_censored && lateness <= 0;
    tallies[ONSET_TALLY_CENSORED * count] += is_censored;
    tallies[ONSET_TALLY_TIME * count] += time;
    tallies[ONSET_TALLY_TIME_SQUARED * count] += time * time;
    tallies[ONSET_TALLY_DELAY * count] += delay;
    tallies[ONSET_TALLY_DELAY_SQUARED * count] += delay * delay;
    if (study->alarms) study->alarms[self->index * count + level] = is_censored ? NAN : time;
}

static onset_status observe(const plan *all, run *self, const onset_symbol *latest,
                            onset_job *job) {
    const onset_vlmc_reader *before = all->contest->before, *after = all->contest->after;
    const double z =
        onset_vlmc_log(after, self->after, *latest) - onset_vlmc_log(before, self->before, *latest);
    if (isnan(z))
        return onset_job_refuse(job,
                                "it is impossible under both chains; fit them with 'smoothing'");
    self->before = onset_vlmc_step(before, self->before, latest);
    self->after = onset_vlmc_step(after, self->after, latest);
    const double ratio = onset_rule_has_odds(&all->detector.rule) ? exp(z) : 0;
    return onset_advance(&all->detector, &self->state, z, ratio, job);
}

static onset_status feed(const plan *all, run *self, bool has_changed, double end, onset_job *job) {
    const onset_study *study = all->study;
    const onset_vlmc_reader *truth =
        has_changed ? all->contest->true_after : all->contest->true_before;
    onset_tickets tickets = {.at = {{study->seed, 0}, 2 * self->index + has_changed, 0}};
    uint32_t state = onset_vlmc_state_after(truth, self->window.at, self->window.count);
    while ((double)self->state.time < end && self->passed < study->threshold_count) {
        if (self->state.time % POLL_STEPS == 0) ONSET_TRY(onset_job_poll(job));
        const onset_symbol *latest = onset_window_push(
            &self->window, onset_vlmc_draw(truth, state, onset_next_ticket(&tickets)));
        state = onset_vlmc_step(truth, state, latest);
        ONSET_TRY(observe(all, self, latest, job));
        const double statistic = self->state.linear ? log(self->state.value) : self->state.value;
        if (statistic > self->peak) self->peak = statistic;
        while (self->passed < study->threshold_count &&
               statistic >= study->thresholds[self->passed])
            record(study, self, false);
    }
    return ONSET_OK;
}

static onset_status finish_run(const plan *all, run *self, onset_job *job) {
    const onset_study *study = all->study;
    ONSET_TRY(feed(all, self, false, fmin(study->changes[self->index], study->max_steps), job));
    if (all->contest->true_after) ONSET_TRY(feed(all, self, true, study->max_steps, job));
    if (study->peaks) study->peaks[self->index] = self->peak;
    while (self->passed < study->threshold_count) record(study, self, true);
    return ONSET_OK;
}

static onset_status run_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const plan *all = shared;
    const size_t end = onset_smaller((task + 1) * all->task_runs, all->study->runs);
    for (size_t index = task * all->task_runs; index < end; index++) {
        run self = {.index = index,
                    .state = onset_detector_start(&all->detector),
                    .window = {.depth = all->depth, .at = workspace},
                    .peak = -INFINITY,
                    .tallies = all->tallies + task * ONSET_TALLIES * all->study->threshold_count};
        const onset_status status = finish_run(all, &self, job);
        if (status == ONSET_OK) continue;
        job->failure.run = index + 1;
        job->failure.position = (uint64_t)self.state.time + 1;
        return status;
    }
    return ONSET_OK;
}

onset_status onset_vlmc_study_run(const onset_study *study, const onset_vlmc_contest *contest,
                                  onset_job *job) {
    plan all = {.study = study,
                .contest = contest,
                .detector = onset_detector_make(study->rule, NULL, INFINITY),
                .task_runs = study->runs / MOST_TASKS + 1};
    const onset_vlmc_reader *chains[] = {contest->before, contest->after, contest->true_before,
                                         contest->true_after};
    for (size_t i = 0; i < 4 && chains[i]; i++)
        all.depth = onset_larger(all.depth, chains[i]->tree->depth);
    const onset_tasks tasks = {.count = (study->runs + all.task_runs - 1) / all.task_runs,
                               .run = run_task,
                               .shared = &all,
                               .workspace_bytes =
                                   onset_window_room(all.depth) * sizeof(onset_symbol),
                               .serial = study->rule.step != NULL};
    const size_t size = ONSET_TALLIES * study->threshold_count;
    all.tallies = onset_allocate(tasks.count, size * sizeof *all.tallies);
    if (!all.tallies) return ONSET_NO_MEMORY;
    const onset_status status = onset_parallel(&tasks, job);
    memset(study->tallies, 0, size * sizeof *study->tallies);
    for (size_t i = 0; i < tasks.count * size; i++) study->tallies[i % size] += all.tallies[i];
    free(all.tallies);
    return status;
}
