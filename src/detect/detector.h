// A stopping rule applied to observations, one at a time or a series at once, with the same bits.
#ifndef ONSET_DETECT_DETECTOR_H
#define ONSET_DETECT_DETECTOR_H

#include "detect/rule.h"

typedef struct {
    onset_rule rule;
    const onset_function *increment; // an observation to its z; borrowed
    double threshold;
    double surely_below, surely_above; // odds that need no log to compare with the threshold
    double (*exp)(double);             // the one that a scan uses
} onset_detector;

typedef struct {
    int64_t time;
    double value; // the statistic, or its exponential while `linear`
    bool linear;
    bool alarm;
    int64_t change;  // the likeliest first observation of the new regime
    double evidence; // for that, relative to a change at the next observation
} onset_detector_state;

onset_detector onset_detector_make(onset_rule rule, const onset_function *increment,
                                   double threshold);
onset_detector_state onset_detector_start(const onset_detector *detector);
double onset_detector_statistic(const onset_detector_state *state);

// An observation with a NaN in it is missing: time passes, z is 0, and no alarm is raised. A
// failure leaves the state as it was.
onset_status onset_detector_update(const onset_detector *detector, onset_detector_state *state,
                                   const double *observation, onset_job *job);

typedef struct {
    const double *rows;
    size_t count;
    bool stop_at_alarm;
    double *statistics; // one for each row taken, or NULL
} onset_series;

// Updates on each row in turn, on all threads. A failure leaves the state as it was.
onset_status onset_detector_scan(const onset_detector *detector, onset_detector_state *state,
                                 const onset_series *series, onset_job *job);

#endif
