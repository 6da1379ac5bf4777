// A chain's position, and what every kind of transition needs.
#ifndef ONSET_MCMC_WALKER_H
#define ONSET_MCMC_WALKER_H

#include "core/stream.h"
#include "mcmc/metric.h"
#include "mcmc/target.h"

// What a chain records of each transition, in the order of Stan's columns.
typedef enum {
    ONSET_RECORD_LOG_DENSITY,
    ONSET_RECORD_ACCEPTANCE,
    ONSET_RECORD_STEP,
    ONSET_RECORD_DEPTH,
    ONSET_RECORD_LEAPS,
    ONSET_RECORD_DIVERGENT,
    ONSET_RECORD_ENERGY,
    ONSET_RECORD_SIZE
} onset_record;

typedef struct {
    onset_probe probe;
    onset_metric metric;
    onset_stream stream;
    double *point, *gradient, log_density;
    double step;
    double record[ONSET_RECORD_SIZE];
    double cost, work; // of an evaluation; since the job was last polled
    onset_job *job;
} onset_walker;

static inline onset_status onset_walker_spend(onset_walker *walker) {
    if ((walker->work += walker->cost) < 2e6) return ONSET_OK;
    walker->work = 0;
    return onset_job_poll(walker->job);
}

static inline onset_status onset_walker_evaluate(onset_walker *walker, double *point, double *value,
                                                 double *gradient) {
    ONSET_TRY(onset_walker_spend(walker));
    return onset_probe_evaluate(&walker->probe, point, value, gradient, walker->job);
}

#endif
