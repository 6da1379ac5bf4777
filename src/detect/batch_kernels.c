#include <string.h>

#include "core/vector.h"
#include "detect/batch.h"

#define INLINE static inline __attribute__((always_inline))

// The runs now in the block. A column's group of draws may begin before its observations do, or
// finish after them, and those steps are skipped.
typedef struct {
    _Alignas(64) double z[ONSET_BLOCK];
    double peaks[1 + ONSET_GROUP][ONSET_COLUMNS]; // before the group, and after each step
    double statistic[ONSET_COLUMNS];
    double time[ONSET_COLUMNS];                      // just before the group
    double first[ONSET_COLUMNS], end[ONSET_COLUMNS]; // the steps to take, counted from there
    double next_level[ONSET_COLUMNS];
    uint64_t stream[ONSET_COLUMNS], group[ONSET_COLUMNS];
    size_t run[ONSET_COLUMNS];
    size_t count, waiting; // columns in use; the next run to be seated
    bool changed;          // which side of the change this pass is on
} columns;

// Gives a column the next run that has steps to take in this pass, if there is one.
INLINE bool seat(const onset_batch *batch, columns *active, size_t column) {
    const onset_study *study = batch->study;
    while (active->waiting < batch->runs) {
        const size_t run = active->waiting++;
        const double change = study->changes[batch->first_run + run];
        const double origin = active->changed ? change : 0;
        const double start = origin > study->rule.lower ? origin : study->rule.lower;
        const double end =
            !active->changed && change < study->max_steps ? change : study->max_steps;
        if (start >= end || batch->passed[run] == study->threshold_count) continue;

        const int64_t group = (int64_t)(start - origin) / ONSET_GROUP;
        active->run[column] = run;
        active->stream[column] = 2 * (batch->first_run + run) + active->changed;
        active->group[column] = (uint64_t)group;
        active->time[column] = origin + (double)(group * ONSET_GROUP);
        active->first[column] = start - active->time[column];
        active->end[column] = end - active->time[column];
        active->statistic[column] = batch->statistic[run];
        active->peaks[0][column] = batch->peak[run];
        active->next_level[column] = batch->levels[batch->passed[run]];
        return true;
    }
    return false;
}

static void move_column(columns *active, size_t to, size_t from) {
    active->run[to] = active->run[from];
    active->stream[to] = active->stream[from];
    active->group[to] = active->group[from];
    active->time[to] = active->time[from];
    active->first[to] = active->first[from];
    active->end[to] = active->end[from];
    active->statistic[to] = active->statistic[from];
    active->peaks[0][to] = active->peaks[0][from];
    active->next_level[to] = active->next_level[from];
}

// Takes a step, unless the column skips it.
INLINE void settle(columns *active, size_t step, size_t column, double next) {
    const bool is_taken =
        ((double)step >= active->first[column]) & ((double)step < active->end[column]);
    const double kept = active->statistic[column], statistic = is_taken ? next : kept;
    const double peak = active->peaks[step][column];
    active->statistic[column] = statistic;
    active->peaks[step + 1][column] = statistic > peak ? statistic : peak;
}

// Unlike onset_odds_step, this takes odds of 0 and an infinite ratio to infinity, not to NaN.
INLINE double grow(onset_growth growth, double odds, double ratio) {
    return (odds * growth.keep + growth.add) * ratio;
}

INLINE void advance_built_in(const onset_rule *rule, onset_rule_kind kind, columns *active) {
    const onset_growth steady = rule->growth;
    const double upper = rule->upper;
    const size_t count = active->count;
    for (size_t step = 0; step < ONSET_GROUP; step++) {
        const double *row = active->z + step * count;
#pragma omp simd
        for (size_t i = 0; i < count; i++) {
            const double last = active->statistic[i], time = active->time[i] + (double)step + 1;
            double next;
            if (kind == ONSET_RULE_CUSUM) {
                next = onset_cusum_step(last, row[i], 0);
            } else if (kind == ONSET_RULE_STEADY_ODDS) {
                next = grow(steady, last, row[i]);
            } else {
                next = grow(onset_deadline_growth(upper, time), last, row[i]);
                next = time > upper ? INFINITY : next;
            }
            settle(active, step, i, next);
        }
    }
}

static void advance_log_odds(const onset_rule *rule, columns *active) {
    for (size_t lane = 0; lane < ONSET_GROUP * active->count; lane++) {
        const size_t step = lane / active->count, i = lane % active->count;
        const double time = active->time[i] + (double)step + 1;
        settle(active, step, i,
               onset_log_odds_step(rule, time, active->statistic[i], active->z[lane]));
    }
}

static onset_status advance_custom(const onset_batch *batch, columns *active, onset_job *job) {
    const onset_function *rule = batch->study->rule.step;
    onset_block block = onset_block_at(rule, batch->rule_memory);
    block.lanes = active->count;
    for (size_t step = 0; step < ONSET_GROUP; step++) {
        memcpy(batch->rule_memory, active->statistic, sizeof active->statistic);
        memcpy(batch->rule_memory + ONSET_BLOCK, active->z + step * active->count,
               active->count * sizeof(double));
        onset_status status = onset_function_strictly(rule, &block, job);
        if (status != ONSET_OK) {
            job->failure.lane += step * active->count;
            return status;
        }
#pragma omp simd
        for (size_t i = 0; i < active->count; i++) settle(active, step, i, block.out[i]);
    }
    return ONSET_OK;
}

static onset_status advance(const onset_batch *batch, columns *active, onset_job *job) {
    const onset_study *study = batch->study;
    const onset_rule *rule = &study->rule;
    const onset_increments *side = active->changed ? &study->after : &study->before;
    const onset_draws draws = {{study->seed, 0}, active->count, active->stream, active->group};
    const onset_block block = {.lanes = ONSET_GROUP * active->count,
                               .out = active->z,
                               .draws = &draws,
                               .scratch = batch->sampler_scratch};
    ONSET_TRY(side->sampler->evaluate(side->sampler, &block, job));
    if (batch->ratios && !side->exponentiated)
        ONSET_FOR_THIS_ISA(onset_vector).exp(active->z, active->z, block.lanes);

    if (rule->kind == ONSET_RULE_CUSTOM) return advance_custom(batch, active, job);
    if (rule->kind == ONSET_RULE_CUSUM)
        advance_built_in(rule, ONSET_RULE_CUSUM, active);
    else if (!batch->ratios)
        advance_log_odds(rule, active);
    else if (rule->kind == ONSET_RULE_STEADY_ODDS)
        advance_built_in(rule, ONSET_RULE_STEADY_ODDS, active);
    else
        advance_built_in(rule, ONSET_RULE_DEADLINE_ODDS, active);
    return ONSET_OK;
}

// How many of eight ascending values are below a level, if the last is not.
INLINE double count_below(const double *values, double level) {
    const bool four = values[3] < level;
    const bool two = (four ? values[5] : values[1]) < level;
    const double upper = two ? values[6] : values[4], lower = two ? values[2] : values[0];
    return (four ? 4.0 : 0.0) + (two ? 2.0 : 0.0) + ((four ? upper : lower) < level ? 1.0 : 0.0);
}

// Peaks only rise, so a level's alarm follows as many steps as have a peak below it. Levels not yet
// reached get times too, which a later group overwrites.
INLINE void record_alarms(const onset_batch *batch, columns *active, size_t column) {
    const size_t run = active->run[column];
    const double peak = active->peaks[ONSET_GROUP][column], first_time = active->time[column] + 1;
    double *alarms = batch->alarms + run * batch->level_stride;
    size_t passed = batch->passed[run];
    double path[ONSET_GROUP];
    for (size_t step = 0; step < ONSET_GROUP; step++) path[step] = active->peaks[step + 1][column];
    const double *levels;
    do {
        levels = batch->levels + passed;
        int64_t reached = 0;
#pragma omp simd reduction(+ : reached)
        for (size_t k = 0; k < ONSET_LEVEL_CHUNK; k++) {
            alarms[passed + k] = first_time + count_below(path, levels[k]);
            reached += peak >= levels[k];
        }
        passed += (size_t)reached;
    } while (peak >= levels[ONSET_LEVEL_CHUNK]);
    batch->passed[run] = (uint32_t)passed;
    active->next_level[column] = batch->levels[passed];
}

INLINE size_t lowest_bit(uint32_t bits) { return (size_t)__builtin_ctz(bits); }

// Columns are picked out by bit masks, which costs one hard branch a block rather than one a
// column.
static void review(const onset_batch *batch, columns *active) {
    uint32_t crossed = 0, finished = 0;
    for (size_t i = 0; i < active->count; i++)
        crossed |= (uint32_t)(active->peaks[ONSET_GROUP][i] >= active->next_level[i]) << i;
    for (; crossed; crossed &= crossed - 1) record_alarms(batch, active, lowest_bit(crossed));

    for (size_t i = 0; i < active->count; i++) {
        active->time[i] += ONSET_GROUP;
        active->first[i] = 0;
        active->end[i] -= ONSET_GROUP;
        active->peaks[0][i] = active->peaks[ONSET_GROUP][i];
        active->group[i]++;
    }
    for (size_t i = 0; i < active->count; i++) {
        const bool ended = active->end[i] <= 0, won = isnan(active->next_level[i]);
        finished |= (uint32_t)(ended | won) << (ONSET_COLUMNS - 1 - i);
    }
    // From the last column down, so that the one moved into a gap has been reviewed.
    for (; finished; finished &= finished - 1) {
        const size_t column = ONSET_COLUMNS - 1 - lowest_bit(finished);
        batch->statistic[active->run[column]] = active->statistic[column];
        batch->peak[active->run[column]] = active->peaks[0][column];
        if (!seat(batch, active, column)) move_column(active, column, --active->count);
    }
}

static onset_status run_pass(const onset_batch *batch, bool changed, onset_job *job) {
    const onset_study *study = batch->study;
    const onset_function *sampler = changed ? study->after.sampler : study->before.sampler;
    // A callback gets one run at a time, so that it is called in the order of the observations.
    const size_t most = sampler->serial ? 1 : ONSET_COLUMNS;
    const size_t blocks_per_poll = onset_function_blocks_per_task(sampler);
    columns active = {.changed = changed};
    while (active.count < most && seat(batch, &active, active.count)) active.count++;
    for (size_t until_poll = blocks_per_poll; active.count > 0; review(batch, &active)) {
        onset_status status = advance(batch, &active, job);
        if (status != ONSET_OK) {
            const size_t column = job->failure.lane % active.count;
            job->failure.run = batch->first_run + active.run[column] + 1;
            job->failure.position =
                (uint64_t)active.time[column] + job->failure.lane / active.count + 1;
            return status;
        }
        if (--until_poll > 0) continue;
        until_poll = blocks_per_poll;
        ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}

static void tally(const onset_batch *batch, size_t run) {
    const onset_study *study = batch->study;
    const size_t count = study->threshold_count, stride = batch->level_stride;
    const size_t passed = batch->passed[run], index = batch->first_run + run;
    const double change = study->changes[index];
    double *alarms = batch->alarms + run * stride, *sums = batch->tallies;
    if (study->alarms)
        for (size_t k = 0; k < count; k++)
            study->alarms[index * count + k] = k < passed ? alarms[k] : NAN;
    if (study->peaks)
        study->peaks[index] = batch->ratios ? log(batch->peak[run]) : batch->peak[run];
    for (size_t k = passed; k < count; k++) {
        alarms[k] = study->max_steps;
        sums[ONSET_TALLY_CENSORED * stride + k] += 1;
        sums[ONSET_TALLY_FALSE_ALARMS * stride + k] -= alarms[k] <= change; // it is counted below
    }
#pragma omp simd
    for (size_t k = 0; k < count; k++) {
        const double time = alarms[k], delay = time > change ? time - change : 0;
        sums[ONSET_TALLY_FALSE_ALARMS * stride + k] += time > change ? 0.0 : 1.0;
        sums[ONSET_TALLY_TIME * stride + k] += time;
        sums[ONSET_TALLY_TIME_SQUARED * stride + k] += time * time;
        sums[ONSET_TALLY_DELAY * stride + k] += delay;
        sums[ONSET_TALLY_DELAY_SQUARED * stride + k] += delay * delay;
    }
}

static onset_status run_batch(const onset_batch *batch, onset_job *job) {
    const onset_study *study = batch->study;
    for (size_t run = 0; run < batch->runs; run++) {
        batch->statistic[run] = batch->ratios ? 0 : study->rule.start;
        batch->peak[run] = batch->ratios ? 0 : -INFINITY;
        batch->passed[run] = 0;
    }
    ONSET_TRY(run_pass(batch, false, job));
    if (study->after.sampler) ONSET_TRY(run_pass(batch, true, job));
    for (size_t run = 0; run < batch->runs; run++) tally(batch, run);
    return ONSET_OK;
}

const onset_batch_kernels ONSET_FOR_THIS_ISA(onset_batches) = {.run = run_batch};
