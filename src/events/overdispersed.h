// Negative binomial counts in every state, so that nothing is split and the size of the counts does
// not matter. An event's distribution is fixed by the model's first estimates; the normal bins then
// reach the rates only through each cell's number and sum. Each effect has a gamma prior with mean
// 1, and the shape a flat prior on its logarithm. Both take Metropolis steps.
#ifndef ONSET_EVENTS_OVERDISPERSED_H
#define ONSET_EVENTS_OVERDISPERSED_H

#include "events/model.h"

extern const onset_event_background onset_overdispersed_background;

#endif
