#include "detect/particles/memo.h"

#include <stdlib.h>
#include <string.h>

enum { USUAL_NUMBERS = 1 << 18 };

onset_status onset_memo_open(onset_memo *memo, size_t width, size_t least_count) {
    *memo = (onset_memo){.width = width, .capacity = 64, .lock = PTHREAD_MUTEX_INITIALIZER};
    while (memo->capacity < 4 * least_count || memo->capacity * (width + 1) < USUAL_NUMBERS)
        memo->capacity *= 2;
    memo->entries = calloc(memo->capacity, (width + 1) * sizeof *memo->entries);
    memo->is_used = calloc(memo->capacity, sizeof *memo->is_used);
    return memo->entries && memo->is_used ? ONSET_OK : ONSET_NO_MEMORY;
}

void onset_memo_close(onset_memo *memo) {
    free(memo->entries);
    free(memo->is_used);
    *memo = (onset_memo){0};
}

static double *entry_at(const onset_memo *memo, size_t place) {
    return memo->entries + place * (memo->width + 1);
}

// Where the key is, or would go.
static size_t place_of(const onset_memo *memo, const double *key) {
    uint64_t hash = 0;
    for (size_t j = 0; j < memo->width; j++) {
        uint64_t bits;
        memcpy(&bits, key + j, sizeof bits);
        hash = (hash ^ hash >> 32 ^ bits ^ bits >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    }
    for (size_t at = hash >> 32;; at++) {
        const size_t place = at & (memo->capacity - 1);
        if (!memo->is_used[place] ||
            memcmp(entry_at(memo, place), key, memo->width * sizeof *key) == 0)
            return place;
    }
}

void onset_memo_recall(onset_memo *memo, const double *keys, size_t count, double *values,
                       bool *found) {
    pthread_mutex_lock(&memo->lock);
    for (size_t i = 0; i < count; i++) {
        const size_t place = place_of(memo, keys + i * memo->width);
        found[i] = memo->is_used[place];
        if (found[i]) values[i] = entry_at(memo, place)[memo->width];
    }
    pthread_mutex_unlock(&memo->lock);
}

void onset_memo_store(onset_memo *memo, const double *key, double value) {
    pthread_mutex_lock(&memo->lock);
    if (4 * memo->count >= 3 * memo->capacity) {
        memset(memo->is_used, 0, memo->capacity * sizeof *memo->is_used);
        memo->count = 0;
    }
    const size_t place = place_of(memo, key);
    memo->count += !memo->is_used[place];
    memo->is_used[place] = true;
    memcpy(entry_at(memo, place), key, memo->width * sizeof *key);
    entry_at(memo, place)[memo->width] = value;
    pthread_mutex_unlock(&memo->lock);
}
