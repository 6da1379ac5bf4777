// The events of a posterior: each longest run of bins that are more likely than not in a burst, or
// in a drop, less any missing bins at its ends.
#ifndef ONSET_EVENTS_DETECTIONS_H
#define ONSET_EVENTS_DETECTIONS_H

#include "events/sampler.h"

typedef struct {
    size_t first, last, state;
    double observed;           // the total count
    double expected, variance; // of that total, had the bins been normal
    double probability;        // at its highest
    double evidence;           // the log likelihood ratio of its state against the normal one
} onset_detection;

// Finds the first event that starts at or after bin `from`, if there is one.
bool onset_next_detection(const onset_event_model *model, const onset_event_posterior *posterior,
                          size_t from, onset_detection *found);

#endif
