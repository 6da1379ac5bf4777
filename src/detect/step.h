// One step of a detector, shared by the single update and the scan of a series.
#ifndef ONSET_DETECT_STEP_H
#define ONSET_DETECT_STEP_H

#include "detect/detector.h"

#define ONSET_INLINE static inline __attribute__((always_inline))

typedef enum { ONSET_PRESENT, ONSET_MISSING, ONSET_INFINITE } onset_presence;

static inline onset_presence onset_presence_of(const double *observation, size_t dim) {
    onset_presence presence = ONSET_PRESENT;
    for (size_t j = 0; j < dim; j++) {
        if (isinf(observation[j])) return ONSET_INFINITE;
        if (isnan(observation[j])) presence = ONSET_MISSING;
    }
    return presence;
}

#define ONSET_INFINITE_OBSERVATION "an observation must be finite or missing"

// Records why the observation at `position` could not be scored.
onset_status onset_reject_observation(const onset_function *increment, const double *observation,
                                      int64_t position, onset_job *job);

onset_status onset_custom_step(const onset_rule *rule, double statistic, double z, double *next,
                               onset_job *job);

ONSET_INLINE void onset_advance_odds(const onset_rule *rule, onset_detector_state *state, double z,
                                     double ratio) {
    const double time = (double)state->time;
    if (state->linear && time <= rule->upper) {
        const double odds = onset_odds_step(onset_rule_growth(rule, time), state->value, ratio);
        if (odds < ONSET_LARGEST_ODDS && odds > 1 / ONSET_LARGEST_ODDS) {
            state->value = odds;
            return;
        }
    }
    const double last = state->linear ? log(state->value) : state->value;
    const double log_odds = onset_log_odds_step(rule, time, last, z);
    state->linear = fabs(log_odds) < ONSET_LARGEST_LOG_ODDS;
    state->value = state->linear ? exp(log_odds) : log_odds;
}

// The posterior mode of the change time is a CUSUM too, with the prior's slope added to z. Whether
// it restarts is a coin toss, so that is done with masks.
ONSET_INLINE void onset_track_change(onset_detector_state *state, double gain, bool may_restart,
                                     double zero) {
    const int64_t stays = -(int64_t)((state->evidence > 0) | !may_restart);
    state->change = (state->change & stays) | (state->time & ~stays);
    state->evidence = onset_cusum_step(state->evidence, gain, zero);
}

ONSET_INLINE bool onset_is_over_threshold(const onset_detector *detector,
                                          const onset_detector_state *state) {
    if (!state->linear) return state->value >= detector->threshold;
    if (state->value < detector->surely_below) return false;
    return state->value > detector->surely_above ||
           onset_detector_statistic(state) >= detector->threshold;
}

// `z` is NaN for a missing observation, and `ratio` is exp z. A failure leaves the state as it was.
ONSET_INLINE onset_status onset_advance(const onset_detector *detector, onset_detector_state *state,
                                        double z, double ratio, onset_job *job) {
    const onset_rule *rule = &detector->rule;
    const bool missing = isnan(z);
    if (missing) z = 0, ratio = 1;
    if (rule->kind == ONSET_RULE_CUSTOM) {
        double next;
        ONSET_TRY(onset_custom_step(rule, state->value, z, &next, job));
        state->value = next;
    }
    const double earlier = (double)state->time++;
    if (earlier >= rule->lower) {
        if (rule->kind == ONSET_RULE_CUSUM) state->value = onset_cusum_step(state->value, z, 0);
        if (onset_rule_has_odds(rule)) onset_advance_odds(rule, state, z, ratio);
        onset_track_change(state, rule->log_keep + z, earlier <= rule->upper, 0);
    }
    state->alarm = (state->alarm || !missing) && onset_is_over_threshold(detector, state);
    return ONSET_OK;
}

#endif
