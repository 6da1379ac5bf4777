#include "core/job.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CACHE_LINE = 64 };

onset_status onset_job_poll(onset_job *job) {
    return !job->watch || job->watch(job->watcher, job->progress) ? ONSET_OK : ONSET_INTERRUPTED;
}

void onset_job_clear(onset_job *job) {
    free(job->failure.point);
    job->failure = (onset_failure){0};
}

void *onset_allocate(size_t count, size_t size) {
    if (size && count > (SIZE_MAX - CACHE_LINE) / size) return NULL;
    size_t bytes = (count * size / CACHE_LINE + 1) * CACHE_LINE;
    void *memory = aligned_alloc(CACHE_LINE, bytes);
    return memory ? memset(memory, 0, bytes) : NULL;
}

double onset_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
