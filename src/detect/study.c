#include "detect/study.h"

#include <stdlib.h>

#include "core/parallel.h"
#include "detect/batch.h"

typedef struct {
    onset_batch layout;
    size_t batch_runs, scratch_bytes, rule_bytes;
    double *tallies; // each batch's own, to be summed in order
} plan;

bool onset_study_takes_ratios(const onset_rule *rule, const double *thresholds, size_t count) {
    for (size_t k = 0; k < count; k++)
        if (isfinite(thresholds[k]) && fabs(thresholds[k]) > ONSET_LARGEST_LOG_ODDS) return false;
    return onset_rule_has_odds(rule);
}

static onset_status run_batch(void *shared, size_t task, void *workspace, onset_job *job) {
    const plan *all = shared;
    onset_batch batch = all->layout;
    batch.first_run = task * all->batch_runs;
    batch.runs = batch.study->runs - batch.first_run;
    if (batch.runs > all->batch_runs) batch.runs = all->batch_runs;
    batch.tallies = all->tallies + task * ONSET_TALLIES * batch.level_stride;
    batch.sampler_scratch = workspace;
    batch.rule_memory = batch.sampler_scratch + all->scratch_bytes / sizeof(double);
    batch.alarms = batch.rule_memory + all->rule_bytes / sizeof(double);
    batch.statistic = batch.alarms + all->batch_runs * batch.level_stride;
    batch.peak = batch.statistic + all->batch_runs;
    batch.passed = (uint32_t *)(batch.peak + all->batch_runs);
    return onset_batches()->run(&batch, job);
}

// Depends on the study alone, so that sums are grouped alike for any number of threads. Small
// batches spread better over threads, and large ones leave fewer columns idle at their end.
static size_t batch_size(size_t runs) {
    size_t size = 4 * (size_t)ONSET_COLUMNS;
    while (size < 1024 && size * 64 < runs) size *= 2;
    return size;
}

static onset_tasks plan_tasks(plan *all) {
    const onset_study *study = all->layout.study;
    const onset_function *parts[] = {study->before.sampler, study->after.sampler, study->rule.step};
    onset_tasks tasks = {.run = run_batch, .shared = all};
    for (size_t i = 0; i < 3; i++) {
        if (!parts[i]) continue;
        tasks.serial |= parts[i]->serial;
        if (parts[i]->scratch_bytes > all->scratch_bytes)
            all->scratch_bytes = parts[i]->scratch_bytes;
    }
    all->rule_bytes = study->rule.step ? onset_block_bytes(study->rule.step) : 0;
    all->batch_runs = batch_size(study->runs);
    tasks.count = (study->runs + all->batch_runs - 1) / all->batch_runs;
    tasks.workspace_bytes = all->scratch_bytes + all->rule_bytes +
                            all->batch_runs * (all->layout.level_stride + 3) * sizeof(double);
    return tasks;
}

onset_status onset_study_run(const onset_study *study, onset_job *job) {
    const size_t count = study->threshold_count;
    const size_t stride = (count / ONSET_LEVEL_CHUNK + 2) * ONSET_LEVEL_CHUNK;
    plan all = {
        .layout = {.study = study,
                   .ratios = onset_study_takes_ratios(&study->rule, study->thresholds, count),
                   .level_stride = stride}};
    const onset_tasks tasks = plan_tasks(&all);
    double *levels = onset_allocate((1 + tasks.count * ONSET_TALLIES) * stride, sizeof *levels);
    if (!levels) return ONSET_NO_MEMORY;
    for (size_t k = 0; k < stride; k++) {
        levels[k] = k < count ? study->thresholds[k] : NAN;
        if (all.layout.ratios) levels[k] = exp(levels[k]);
    }
    all.layout.levels = levels;
    all.tallies = levels + stride;

    onset_status status = onset_parallel(&tasks, job);
    for (size_t tally = 0; tally < ONSET_TALLIES; tally++) {
        for (size_t k = 0; k < count; k++) {
            double sum = 0;
            for (size_t task = 0; task < tasks.count; task++)
                sum += all.tallies[(task * ONSET_TALLIES + tally) * stride + k];
            study->tallies[tally * count + k] = sum;
        }
    }
    free(levels);
    return status;
}
