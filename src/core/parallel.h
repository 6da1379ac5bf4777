// Shares numbered tasks among threads. Tasks start in order, and the failure reported is that of
// the lowest-numbered task, so neither results nor errors depend on the number of threads.
#ifndef ONSET_CORE_PARALLEL_H
#define ONSET_CORE_PARALLEL_H

#include "core/job.h"

typedef struct {
    size_t count;
    onset_status (*run)(void *shared, size_t task, void *workspace, onset_job *job);
    double (*progress)(void *shared); // optional, where tasks are few and long
    void *shared;
    size_t workspace_bytes; // each thread gets this much, zeroed once and aligned
    bool serial;            // keep to the calling thread, as callbacks need
} onset_tasks;

onset_status onset_parallel(const onset_tasks *tasks, onset_job *job);

// The number of cores that this process may use.
size_t onset_core_count(void);

#endif
