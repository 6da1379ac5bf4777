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

// Records why the observation at `position` could not be scored.
onset_status onset_reject_observation(const onset_function *increment, const double *observation,
                                      int64_t position, onset_job *job);

onset_status onset_custom_step(const onset_rule *rule, double statistic, double z, double *next,
                               onset_job *job);

ONSET_INLINE void onset_advance_odds(const onset_rule *rule, onset_rule_kind kind,
                                     onset_detector_state *state, double z, double ratio) {
    const double time = (double)state->time, largest = 3.7e260; // just under exp(600)
    if (state->linear) {
        const bool steady = kind == ONSET_RULE_STEADY_ODDS;
        const double odds = onset_odds_step(
            steady ? rule->growth : onset_deadline_growth(rule->upper, time), state->value, ratio);
        if (odds < largest && odds > 1 / largest && (steady || time <= rule->upper)) {
            state->value = odds;
            return;
        }
    }
    const double last = state->linear ? log(state->value) : state->value;
    const double log_odds = onset_log_odds_step(rule, time, last, z);
    state->linear = fabs(log_odds) < ONSET_LARGEST_LOG_ODDS;
    state->value = state->linear ? exp(log_odds) : log_odds;
}

ONSET_INLINE bool onset_is_over_threshold(const onset_detector *detector,
                                          onset_detector_state state) {
    if (!state.linear) return state.value >= detector->threshold;
    if (state.value < detector->surely_below) return false;
    if (state.value > detector->surely_above) return true;
    onset_detector_state copy = state; // lets the caller's state stay in registers
    return onset_detector_statistic(&copy) >= detector->threshold;
}

// `z` is NaN for a missing observation, and `ratio` is exp z. `kind` repeats the rule's, so that a
// loop can be compiled for each. After a failure the state is of no use.
ONSET_INLINE onset_status onset_advance(const onset_detector *detector, onset_rule_kind kind,
                                        onset_detector_state *state, double z, double ratio,
                                        onset_job *job) {
    const onset_rule *rule = &detector->rule;
    const bool missing = isnan(z);
    if (__builtin_expect(missing, 0)) z = 0, ratio = 1;
    if ((double)++state->time > rule->lower) {
        if (kind == ONSET_RULE_CUSTOM) {
            double next;
            ONSET_TRY(onset_custom_step(rule, state->value, z, &next, job));
            state->value = next;
        } else if (kind == ONSET_RULE_CUSUM) {
            state->value = onset_cusum_step(state->value, z);
        } else {
            onset_advance_odds(rule, kind, state, z, ratio);
        }
        // The posterior mode of the change time is a CUSUM too, with the prior's slope as drift.
        const int64_t restart =
            -(int64_t)(!(state->evidence > 0) & ((double)state->time - 1 <= rule->upper));
        state->change = (state->time & restart) | (state->change & ~restart);
        state->evidence = onset_cusum_step(state->evidence, z + rule->log_keep);
    }
    state->alarm = (state->alarm || !missing) && onset_is_over_threshold(detector, *state);
    return ONSET_OK;
}

#endif
