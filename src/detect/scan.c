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

// Scores rows, with NaN for a missing one, and returns how many come before the first bad one.
static size_t score_block(const onset_function *increment, const double *rows, size_t count,
                          double *z, void *memory, onset_job *job) {
    const size_t dim = increment->inputs;
    onset_block block = onset_block_at(increment, memory);
    block.lanes = count;
    block.out = z;
    onset_rows_to_lanes(memory, rows, count, dim);
    increment->evaluate(increment, &block, job); // only callbacks fail
    if (onset_vector()->all_finite(rows, count * dim) && onset_vector()->all_finite(z, count))
        return count;
    for (size_t i = 0; i < count; i++) {
        onset_presence presence = onset_presence_of(rows + i * dim, dim);
        if (presence == ONSET_MISSING)
            z[i] = NAN;
        else if (presence == ONSET_INFINITE || isnan(z[i]))
            return i;
    }
    return count;
}

typedef enum { GLIDE_ODDS, GLIDE_LOG_ODDS, GLIDE_CUSUM } glide_kind;

// Takes steps for as long as they are routine, with the statistic strictly between two limits, and
// returns where that ends. It is onset_advance with the rare cases left out.
ONSET_INLINE size_t glide(glide_kind kind, const onset_rule *rule, onset_detector_state *state,
                          stretch *work, size_t i, size_t end, double floor, double ceiling) {
    const onset_growth growth = rule->growth;
    static const volatile double hidden_zero = 0; // see onset_cusum_step
    const double log_keep = rule->log_keep, zero = hidden_zero;
    onset_detector_state now = *state;
    for (; i < end; i++) {
        const double z = work->z[i];
        const double next = kind == GLIDE_ODDS ? onset_odds_step(growth, now.value, work->ratio[i])
                            : kind == GLIDE_CUSUM ? onset_cusum_step(now.value, z, zero)
                                                  : now.value + (log_keep + z);
        if (!(next > floor && next < ceiling) || (kind == GLIDE_CUSUM && isnan(z))) break;
        now.value = next;
        now.time++;
        onset_track_change(&now, log_keep + z, true, zero);
        work->z[i] = kind == GLIDE_ODDS ? 0 : next;
        work->ratio[i] = kind == GLIDE_ODDS ? next : 1;
    }
    *state = now;
    return i;
}

static size_t take_routine_steps(scan *all, stretch *work, size_t first, size_t end) {
    const onset_detector *detector = all->detector;
    const onset_rule *rule = &detector->rule;
    onset_detector_state *state = &all->state;
    const bool stops = all->series->stop_at_alarm, steady = rule->kind == ONSET_RULE_STEADY_ODDS;
    const double ceiling = stops ? detector->threshold : INFINITY;
    size_t next = first;
    if (rule->kind == ONSET_RULE_CUSUM)
        next = glide(GLIDE_CUSUM, rule, state, work, first, end, -1, ceiling);
    else if (steady && state->linear)
        next = glide(GLIDE_ODDS, rule, state, work, first, end, 1 / ONSET_LARGEST_ODDS,
                     fmin(stops ? detector->surely_below : INFINITY, ONSET_LARGEST_ODDS));
    else if (steady && state->value >= ONSET_LARGEST_LOG_ODDS)
        next =
            glide(GLIDE_LOG_ODDS, rule, state, work, first, end, ONSET_LARGEST_LOG_ODDS, ceiling);
    if (next > first) state->alarm = onset_is_over_threshold(detector, state);
    return next;
}

static onset_status recurse(scan *all, stretch *work, size_t *count, onset_job *job) {
    onset_detector_state *state = &all->state;
    for (size_t i = 0; (i = take_routine_steps(all, work, i, *count)) < *count; i++) {
        job->failure.position = (uint64_t)state->time + 1;
        ONSET_TRY(onset_advance(all->detector, state, work->z[i], work->ratio[i], job));
        work->z[i] = state->linear ? 0 : state->value;
        work->ratio[i] = state->linear ? state->value : 1;
        all->stopped = all->series->stop_at_alarm && state->alarm;
        if (all->stopped) *count = i + 1;
    }
    return ONSET_OK;
}

static void write_statistics(const onset_rule *rule, stretch *work, size_t count, double *out) {
    if (!onset_rule_has_odds(rule)) {
        memcpy(out, work->z, count * sizeof *out);
        return;
    }
    onset_vector()->quick_log(out, work->ratio, count);
    for (size_t i = 0; i < count; i++) out[i] += work->z[i];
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
    return stopped ? ONSET_FINISHED_EARLY : ONSET_OK;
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
    return status == ONSET_FINISHED_EARLY ? ONSET_OK : status;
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
