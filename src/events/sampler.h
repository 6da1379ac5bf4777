// Gibbs sampling of the model in events/model.h, with one task for each chain.
#ifndef ONSET_EVENTS_SAMPLER_H
#define ONSET_EVENTS_SAMPLER_H

#include "events/model.h"

// A draw's columns: the base rate, the shape, the share of bins in bursts and in drops, and the
// transition matrix by rows.
enum { ONSET_EVENT_COLUMNS = 4 + ONSET_STATES * ONSET_STATES };

typedef struct {
    size_t chains, warmup, draws;
    onset_key key;
} onset_event_plan;

// The arrays are the caller's.
typedef struct {
    double *draws;                  // chain after chain
    double *rates, *rate_variances; // by cell
    double *bursts, *drops;         // by bin: their probabilities
    double shape;                   // the harmonic mean, which gives the mean variance
    double *log_marginals; // by chain, or NULL; only for the classic model, and after a warm-up
} onset_event_posterior;

onset_status onset_event_sample(const onset_event_model *model, const onset_event_plan *plan,
                                onset_event_posterior *posterior, onset_job *job);

#endif
