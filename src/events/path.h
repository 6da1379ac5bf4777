// The hidden chain of states, drawn by forward filtering and backward sampling. The bin before the
// first is taken to be normal.
#ifndef ONSET_EVENTS_PATH_H
#define ONSET_EVENTS_PATH_H

#include "core/stream.h"
#include "events/series.h"

enum { ONSET_NORMAL, ONSET_BURST, ONSET_DROP, ONSET_STATES };

typedef struct {
    double of[ONSET_STATES];
} onset_by_state;

typedef struct {
    onset_by_state from[ONSET_STATES];
} onset_transitions;

// The filter neither overflows nor underflows if a pair's largest likelihood lies from 1 to the
// first of these, and no move that can happen is less likely than the second.
#define ONSET_MOST_LIKELIHOOD 1e100
#define ONSET_LEAST_TRANSITION 1e-30

typedef struct {
    uint32_t first, end, state; // `end` is one past the last bin
} onset_state_run;

typedef struct {
    onset_by_state *filtered; // by bin, each up to a factor
    onset_state_run *runs;    // those that are not normal, latest first; room for one a bin
    size_t run_count;
    onset_transitions moves; // how often each was made
} onset_state_path;

// `likelihoods` goes by pair, with one more for missing bins. Returns the log of the series'.
double onset_path_filter(onset_state_path *path, const onset_count_series *series,
                         const onset_by_state *likelihoods, const onset_transitions *transitions);

// Draws the runs of a filtered path.
void onset_path_draw(onset_state_path *path, size_t bins, const onset_transitions *transitions,
                     onset_stream *stream);

#endif
