// Reversible jumps between numbers of components. They follow Richardson and Green (1997), with
// these departures, for the sake of mixing:
//
// - Allocations are summed out (Cappé, Robert and Rydén, 2003), so any component may die.
// - An unknown rate of the precisions' prior is integrated out.
// - A split draws the ratio of the two precisions, which does not depend on the two weights.
// - Any two components may merge. Those that overlap, and light ones for a death, are tried most.
// - Each pair of moves keeps its direction until it is refused (Gagnon and Doucet, 2021).
// - Numbers of components that the prior rules out are crossed in one jump of several steps.
#ifndef ONSET_MIXTURE_JUMPS_H
#define ONSET_MIXTURE_JUMPS_H

#include "mixture/points.h"
#include "mixture/proposals.h"

typedef enum { ONSET_SPLIT, ONSET_MERGE, ONSET_BIRTH, ONSET_DEATH, ONSET_MOVE_COUNT } onset_move;

typedef struct {
    uint64_t tried[ONSET_MOVE_COUNT], accepted[ONSET_MOVE_COUNT];
} onset_move_counts;

// All that depends only on the number of components.
typedef struct {
    size_t above, below;   // the nearest numbers that the prior allows, or 0
    double log_weight;     // its prior, and the Dirichlet's constant
    double log_precisions; // the constant of their joint prior
} onset_rung;

typedef struct {
    const onset_mixture_prior *prior;
    onset_stream *stream;
    onset_points *points;
    onset_rung rungs[ONSET_MOST_COMPONENTS + 1];
    double log_mean_constant;
    onset_proposals plain, tuned, narrow;
    double narrow_share; // of the attempts
    onset_jump_history history;
    onset_move_counts counts;
    onset_move split_or_merge, birth_or_death; // which of each to try next
} onset_jumper;

void onset_jumper_start(onset_jumper *jumper, const onset_mixture_prior *prior,
                        onset_stream *stream, onset_points *points);

// Fits the proposals to the jumps since the last call, and to the mean number of components. For
// warm-up only.
void onset_jumper_tune(onset_jumper *jumper, double components);

// Refreshes the points, and then tries a split or merge and a birth or death, `rounds` times.
onset_status onset_jump(onset_jumper *jumper, onset_mixture *mixture, size_t rounds);

#endif
