// A count in an event of the classic model: a Poisson count, plus or minus a negative binomial one.
// Likelihoods here are ratios to that of the same count in a normal bin.
#ifndef ONSET_EVENTS_SPLIT_H
#define ONSET_EVENTS_SPLIT_H

#include "events/path.h"

// The event's own count: Poisson, with a Gamma(shape, rate) mean.
typedef struct {
    double shape;
    double decay;    // 1 / (1 + rate)
    double log_zero; // of the probability of 0
} onset_event_size;

onset_event_size onset_event_size_of(double shape, double rate);

double onset_split_log_ratio(const onset_event_size *size, size_t state, double count, double rate);

// Draws the Poisson part of a count.
double onset_split_draw(const onset_event_size *size, size_t state, double count, double rate,
                        double uniform);

// Each fills in its state's ratio for every pair of one cell, up to ONSET_MOST_LIKELIHOOD.
void onset_split_bursts(const onset_event_size *size, const onset_count_series *series, size_t cell,
                        double rate, onset_by_state *ratios);
void onset_split_drops(const onset_event_size *size, const onset_count_series *series, size_t cell,
                       double rate, onset_by_state *ratios);

#endif
