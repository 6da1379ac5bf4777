// The latest observations, and what they say for a block of particles.
#ifndef ONSET_DETECT_PARTICLES_HISTORY_H
#define ONSET_DETECT_PARTICLES_HISTORY_H

#include "detect/particles/family.h"
#include "detect/rule.h"

enum { ONSET_WINDOW = 1024 };

typedef struct {
    double base;     // its fit under no change, or NaN if it is missing
    double log_odds; // of a change, just before it
    double observation[];
} onset_entry;

// Holds ONSET_WINDOW entries, and one more for the step in hand.
typedef struct {
    size_t stride;
    double *entries;
} onset_history;

onset_history onset_history_make(size_t dim, onset_arena *arena);

static inline onset_entry *onset_history_at(const onset_history *history, int64_t time) {
    return (onset_entry *)(history->entries +
                           (size_t)(time % (ONSET_WINDOW + 1)) * history->stride);
}

// The step O <- (O + hazard) * keep * exp z at a time after the rule's `lower`.
typedef struct {
    double log_hazard, log_keep;
} onset_hazard;

onset_hazard onset_hazard_at(const onset_rule *rule, int64_t time);

// A stretch of the history. With a rule, a particle's value is its log odds of a change by the end
// of it, and without, its log likelihood.
typedef struct {
    const onset_history *history;
    int64_t first, last;
    const onset_rule *rule;
    bool is_relative; // to the fit under no change, as odds always are
} onset_replay;

onset_status onset_replay_score(const onset_replay *replay, const onset_bench *bench, double *block,
                                size_t lanes, int64_t time, onset_evidence *evidence,
                                onset_job *job);

// Gives NaN where a particle cannot be scored.
onset_status onset_replay_block(const onset_replay *replay, const onset_bench *bench, double *block,
                                size_t lanes, double *values, onset_job *job);

#endif
