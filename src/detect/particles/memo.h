// Remembers a number for each list of parameters, for all threads. When it is full it starts over.
#ifndef ONSET_DETECT_PARTICLES_MEMO_H
#define ONSET_DETECT_PARTICLES_MEMO_H

#include <pthread.h>

#include "core/job.h"

typedef struct {
    size_t width, capacity, count;
    double *entries; // a key, and then its value
    bool *is_used;
    pthread_mutex_t lock;
} onset_memo;

// Close it whatever the status.
onset_status onset_memo_open(onset_memo *memo, size_t width, size_t least_count);
void onset_memo_close(onset_memo *memo);

// Looks up `count` keys, laid out as rows. A value whose key is unknown is left alone.
void onset_memo_recall(onset_memo *memo, const double *keys, size_t count, double *values,
                       bool *found);
void onset_memo_store(onset_memo *memo, const double *key, double value);

#endif
