// Resample-move (Gilks and Berzuini, 2001): Metropolis-Hastings sweeps towards the prior times a
// replay of the history, until the copies that resampling made have drifted apart.
#ifndef ONSET_DETECT_PARTICLES_MOVE_H
#define ONSET_DETECT_PARTICLES_MOVE_H

#include "detect/particles/history.h"
#include "detect/particles/proposal.h"
#include "detect/particles/swarm.h"

// Where the indices of moves start, for each purpose.
enum { ONSET_FOCUS_MOVES = 100, ONSET_REPORT_MOVES = 200 };

// What one move hands to the next.
typedef struct {
    double step;
    double proposed, accepted;
} onset_pace;

typedef struct {
    // The target is the prior times the first, times the second to a power. Either may have no
    // history.
    onset_replay replay, tempered;
    double share;
    // The replay is only the end of what the cloud has learnt from. The cloud's own normal fit is
    // then the target, and the replay only turns down points that do worse than every particle.
    bool is_partial;
    bool is_for_report;    // mixes for longer, on a finer grid
    double common_scale;   // a Hyvärinen scale in place of each particle's own, or 0
    onset_address address; // whose index tells apart the moves of one time
} onset_move;

typedef struct {
    onset_bench bench;
    onset_proposal proposal;
    double *candidates; // a block
    double *values;     // of the replay, by particle
} onset_mover;

onset_mover onset_mover_make(const onset_family *family, onset_arena *arena);

// Leaves the swarms as they are, and their total spread evenly over `to`.
onset_status onset_mover_run(onset_mover *mover, const onset_move *move, const onset_swarm *swarms,
                             size_t count, onset_swarm *to, onset_pace *pace, onset_job *job);

#endif
