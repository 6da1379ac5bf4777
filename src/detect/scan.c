// A series is cut into stretches. Threads score their stretches side by side, take turns at the
// recursion, which is short but serial, and then take their logs side by side again.
#include <sched.h>
#include <stdatomic.h>
#include <string.h>

#include "core/parallel.h"
#include "core/vector.h"
#include "detect/step.h"

enum { LONGEST_STRETCH = 16 * ONSET_BLOCK };

typedef struct {
    const onset_detector *detector;
    const onset_series *series;
    size_t stretch_rows;
    atomic_size_t turn;
    onset_detector_state state; // belongs to the stretch whose turn it is
    bool stopped;               // at an alarm
} scan;

// The recursion overwrites z and ratio with two parts of the statistic, z + log(ratio).
typedef struct {
    double z[LONGEST_STRETCH], ratio[LONGEST_STRETCH];
    double block[];
} stretch;

static double magnitude(const double *values, size_t count) {
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < count; i++) sum += fabs(values[i]);
    return sum;
}

// Scores rows, with NaN for a missing one, and returns how many come before the first bad one.
static size_t score_block(const onset_function *increment, const double *rows, size_t count,
                          double *z, void *memory, onset_job *job) {
    const size_t dim = increment->inputs;
    onset_block block = onset_block_at(increment, memory);
    block.lanes = count;
    block.out = z;
    onset_rows_to_lanes(memory, rows, count, dim);
    increment->evaluate(increment, &block, job); // only callbacks fail
    if (isfinite(magnitude(rows, count * dim) + magnitude(z, count))) return count;
    for (size_t i = 0; i < count; i++) {
        onset_presence presence = onset_presence_of(rows + i * dim, dim);
        if (presence == ONSET_MISSING)
            z[i] = NAN;
        else if (presence == ONSET_INFINITE || isnan(z[i]))
            return i;
    }
    return count;
}

ONSET_INLINE onset_status recurse_as(onset_rule_kind kind, scan *all, stretch *work, size_t *count,
                                     onset_job *job) {
    const onset_detector detector = *all->detector;
    const bool stop_at_alarm = all->series->stop_at_alarm;
    onset_detector_state state = all->state;
    for (size_t i = 0, end = *count; i < end; i++) {
        onset_status status =
            onset_advance(&detector, kind, &state, work->z[i], work->ratio[i], job);
        if (status != ONSET_OK) {
            job->failure.position = (uint64_t)state.time;
            return status;
        }
        work->z[i] = state.linear ? 0 : state.value;
        work->ratio[i] = state.linear ? state.value : 1;
        if (stop_at_alarm && state.alarm) {
            all->stopped = true;
            *count = i + 1;
            break;
        }
    }
    all->state = state;
    return ONSET_OK;
}

static onset_status recurse(scan *all, stretch *work, size_t *count, onset_job *job) {
    switch (all->detector->rule.kind) {
    case ONSET_RULE_STEADY_ODDS: return recurse_as(ONSET_RULE_STEADY_ODDS, all, work, count, job);
    case ONSET_RULE_CUSUM: return recurse_as(ONSET_RULE_CUSUM, all, work, count, job);
    default: return recurse_as(all->detector->rule.kind, all, work, count, job);
    }
}

static void write_statistics(const onset_rule *rule, stretch *work, size_t count, double *out) {
    if (!onset_rule_has_odds(rule)) {
        memcpy(out, work->z, count * sizeof *out);
        return;
    }
    onset_vector()->quick_log(work->ratio, work->ratio, count);
    for (size_t i = 0; i < count; i++) out[i] = work->z[i] + work->ratio[i];
}

static onset_status scan_stretch(void *shared, size_t task, void *workspace, onset_job *job) {
    scan *all = shared;
    stretch *work = workspace;
    const onset_function *increment = all->detector->increment;
    const size_t first = task * all->stretch_rows, left = all->series->count - first;
    const size_t count = left < all->stretch_rows ? left : all->stretch_rows;
    const double *rows = all->series->rows + first * increment->inputs;

    size_t good = 0;
    for (size_t next = 0; good == next && next < count;) {
        next = count - good < ONSET_BLOCK ? count : good + ONSET_BLOCK;
        good += score_block(increment, rows + good * increment->inputs, next - good, work->z + good,
                            work->block, job);
    }
    if (onset_rule_has_odds(&all->detector->rule)) onset_vector()->exp(work->ratio, work->z, good);

    for (size_t spins = 1; all->turn != task; spins++) {
        if (spins % 1024) continue;
        ONSET_TRY(onset_job_poll(job));
        sched_yield();
    }
    ONSET_TRY(recurse(all, work, &good, job));
    const bool stopped = all->stopped;
    if (good < count && !stopped)
        return onset_reject_observation(increment, rows + good * increment->inputs,
                                        all->state.time + 1, job);
    if (!stopped) all->turn = task + 1;
    if (all->series->statistics)
        write_statistics(&all->detector->rule, work, good, all->series->statistics + first);
    return stopped ? ONSET_REFUSED : ONSET_OK; // a failure calls off the later stretches
}

static onset_status scan_in_blocks(const onset_detector *detector, onset_detector_state *state,
                                   const onset_series *series, onset_job *job) {
    size_t rows = ONSET_BLOCK * onset_function_blocks_per_task(detector->increment);
    scan all = {.detector = detector,
                .series = series,
                .stretch_rows = rows < LONGEST_STRETCH ? rows : LONGEST_STRETCH,
                .state = *state};
    onset_tasks tasks = {.count = (series->count + all.stretch_rows - 1) / all.stretch_rows,
                         .run = scan_stretch,
                         .shared = &all,
                         .workspace_bytes =
                             sizeof(stretch) + onset_block_bytes(detector->increment)};
    tasks.serial = tasks.count < 4;
    onset_status status = onset_parallel(&tasks, job);
    *state = all.state;
    return status == ONSET_REFUSED && all.stopped ? ONSET_OK : status;
}

// Callbacks see each observation once, in order, and none after the alarm.
static onset_status scan_one_by_one(const onset_detector *detector, onset_detector_state *state,
                                    const onset_series *series, onset_job *job) {
    for (size_t i = 0; i < series->count; i++) {
        const double *row = series->rows + i * detector->increment->inputs;
        job->progress = (double)i / (double)series->count;
        if (i % ONSET_BLOCK == 0) ONSET_TRY(onset_job_poll(job));
        ONSET_TRY(onset_detector_update(detector, state, row, job));
        if (series->statistics) series->statistics[i] = onset_detector_statistic(state);
        if (series->stop_at_alarm && state->alarm) break;
    }
    return ONSET_OK;
}

onset_status onset_detector_scan(const onset_detector *detector, onset_detector_state *state,
                                 const onset_series *series, onset_job *job) {
    const onset_function *step = detector->rule.step;
    const bool calls_back = detector->increment->serial || (step && step->serial);
    onset_detector_state next = *state;
    ONSET_TRY((calls_back ? scan_one_by_one : scan_in_blocks)(detector, &next, series, job));
    *state = next;
    return ONSET_OK;
}
