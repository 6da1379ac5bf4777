// One call into a kernel: how many threads it may use, whom it asks before going on, and why it
// failed. Kernels report through a job and a status, and never print or exit.
#ifndef ONSET_CORE_JOB_H
#define ONSET_CORE_JOB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "core/random.h"

typedef enum {
    ONSET_OK,
    ONSET_NO_MEMORY,
    ONSET_INTERRUPTED,
    ONSET_CALLBACK_FAILED, // the host holds the error
    ONSET_UNDEFINED,       // failure.culprit gave NaN at failure.point
    ONSET_FINISHED_EARLY,  // a task found the answer, so those after it are called off
    ONSET_REFUSED,         // failure.reason says why
} onset_status;

typedef struct {
    const char *reason; // static text
    size_t lane;        // within the block that failed
    uint64_t position;  // 1-based, or 0 where there is none
    uint64_t run;       // likewise
    const struct onset_function *culprit;
    onset_address address; // of the draw, if the culprit is random
    double *point;         // the culprit's inputs, owned by the job
} onset_failure;

typedef struct {
    size_t threads;
    // Called on the thread that started the job. Returning false interrupts it.
    bool (*watch)(void *watcher, double progress);
    void *watcher;
    void *host; // for callbacks
    double progress;
    onset_failure failure;
} onset_job;

// Kernels call this every millisecond or so.
onset_status onset_job_poll(onset_job *job);

static inline onset_status onset_job_refuse(onset_job *job, const char *reason) {
    job->failure.reason = reason;
    return ONSET_REFUSED;
}

// Frees and forgets the failure.
void onset_job_clear(onset_job *job);

// Zeroed memory on a cache line, for free(). NULL when there is not enough.
void *onset_allocate(size_t count, size_t size);

// A monotonic clock.
double onset_seconds(void);

#define ONSET_TRY(call)                                                                            \
    do {                                                                                           \
        onset_status tried = (call);                                                               \
        if (tried != ONSET_OK) return tried;                                                       \
    } while (0)

#endif
