// Simulates many runs of a stopping rule. One path serves every threshold. Run r, from 0, takes its
// observations before the change from stream 2r and the rest from stream 2r + 1, so a seed gives
// the same data to every rule, on any number of threads.
#ifndef ONSET_DETECT_STUDY_H
#define ONSET_DETECT_STUDY_H

#include "detect/rule.h"

// Sums over runs, for one threshold. T is the time of the alarm, and nu that of the change.
typedef enum {
    ONSET_TALLY_FALSE_ALARMS, // T <= nu
    ONSET_TALLY_CENSORED,     // no alarm by max_steps, which then stands for T
    ONSET_TALLY_TIME,         // T
    ONSET_TALLY_TIME_SQUARED,
    ONSET_TALLY_DELAY, // max(T - nu, 0)
    ONSET_TALLY_DELAY_SQUARED,
    ONSET_TALLIES
} onset_tally;

typedef struct {
    const onset_function *sampler; // of z; it fails rather than give NaN
    bool exponentiated;            // of exp z instead, if onset_study_takes_ratios
} onset_increments;

typedef struct {
    onset_rule rule;
    onset_increments before, after; // with no sampler after it, a run ends at the change
    const double *changes;          // nu for each run, which may be infinite
    size_t runs;
    const double *thresholds; // ascending
    size_t threshold_count;
    double max_steps;
    uint64_t seed;

    double *tallies; // ONSET_TALLIES rows, with a column for each threshold
    double *alarms;  // optional: a row for each run, with T or else NaN for each threshold
    double *peaks;   // optional: each run's highest statistic
} onset_study;

// Whether the rule will be run on odds rather than on their logs.
bool onset_study_takes_ratios(const onset_rule *rule, const double *thresholds, size_t count);

onset_status onset_study_run(const onset_study *study, onset_job *job);

#endif
