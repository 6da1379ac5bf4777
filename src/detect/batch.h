// One thread's share of a study. Its runs pass through the columns of a block, ONSET_GROUP steps at
// a time, and a column that falls free takes the next run.
#ifndef ONSET_DETECT_BATCH_H
#define ONSET_DETECT_BATCH_H

#include "detect/study.h"

// Thresholds are handled this many at a time, and padded with NaN to a multiple of it, plus one.
enum { ONSET_LEVEL_CHUNK = 8 };

typedef struct {
    const onset_study *study;
    bool ratios;          // statistics and levels are odds
    const double *levels; // the thresholds, on that scale
    size_t level_stride;  // their padded count
    size_t first_run, runs;
    double *statistic, *peak; // by run
    uint32_t *passed;         // by run: how many levels
    double *alarms;           // by run and level
    double *tallies;          // by tally and level
    double *sampler_scratch, *rule_memory;
} onset_batch;

typedef struct {
    onset_status (*run)(const onset_batch *batch, onset_job *job);
} onset_batch_kernels;

ONSET_DECLARE_KERNELS(onset_batch_kernels, onset_batches)

#endif
