// A filter's state as a list of numbers. Saved detectors hold it, so its layout is fixed: see
// docs/detection.md.
#ifndef ONSET_DETECT_PARTICLES_STATE_H
#define ONSET_DETECT_PARTICLES_STATE_H

#include "detect/particles/filter.h"

// Returns the length. `numbers` may be NULL.
size_t onset_filter_export(onset_filter *filter, double *numbers);

// Refuses numbers that no such filter could have given. After a failure the filter is of no use.
onset_status onset_filter_import(onset_filter *filter, const double *numbers, size_t count,
                                 onset_job *job);

#endif
