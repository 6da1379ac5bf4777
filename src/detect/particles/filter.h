// The particle rule, as a source of increments for any stopping rule. The change time is summed out
// exactly: each particle carries its own odds of a change as its mass, and z is the log of the
// mass-weighted mean of their likelihood ratios. Masses and particles depend only on the past, so
// E[exp z] <= 1 before the change whatever the moves do, and the rules' promises hold.
//
// A fixed cloud from the prior takes in the hazard of a new change at every step. When the odds are
// high and the ESS low, all the mass is resampled into a moving cloud.
#ifndef ONSET_DETECT_PARTICLES_FILTER_H
#define ONSET_DETECT_PARTICLES_FILTER_H

#include "detect/detector.h"
#include "detect/particles/learner.h"

typedef struct {
    const onset_family *before, *after; // borrowed
    onset_rule timing;                  // Shiryaev or Shiryaev-Roberts
    double ess;                         // as a share of the particles
    double typical_scale;               // of the Hyvärinen score, or 1
    uint64_t seed;
} onset_particle_rule;

enum { ONSET_FIXED, ONSET_MOVING, ONSET_SPARE };
enum { ONSET_SALT_AFTER = 101, ONSET_SALT_BEFORE };

typedef struct {
    onset_particle_rule rule;
    onset_history history;
    onset_learner learner;
    onset_mover mover;
    onset_swarm swarms[4]; // the last two are spares
    double *shares;        // room for those of the fixed cloud
    size_t swarm_count;    // 2 while the moving cloud has mass
    onset_pace pace;
    int64_t time;
    double log_odds, next_log_odds;
    double usual_excess; // a slow average of the log of the odds over the hazard
    int64_t calm_time;   // when that was last no higher than usual
    int64_t moved_time, moved_steps;
    int64_t starved_steps; // in a row, at which few of the fixed particles have counted
    bool is_fresh;         // no move is due
} onset_filter;

// A filter and all its arrays lie in one piece of zeroed memory.
size_t onset_filter_bytes(const onset_particle_rule *rule);
onset_filter *onset_filter_at(const onset_particle_rule *rule, void *memory);
void onset_filter_start(onset_filter *filter);

// As onset_detector_update, though an interrupt may come after the observation has been taken.
onset_status onset_filter_update(onset_filter *filter, const onset_detector *detector,
                                 onset_detector_state *state, const double *observation,
                                 onset_job *job);

// Updates on each row in turn.
onset_status onset_filter_scan(onset_filter *filter, const onset_detector *detector,
                               onset_detector_state *state, const onset_series *series,
                               onset_job *job);

// A move over the stretch in which the change is likely to lie, made `stretch` times as long.
onset_move onset_filter_move(const onset_filter *filter, double stretch);

// The share of steps at which a low ESS brought a move, and the share of proposals taken, or NaN.
double onset_filter_low_ess_rate(const onset_filter *filter);
double onset_filter_acceptance_rate(const onset_filter *filter);

#endif
