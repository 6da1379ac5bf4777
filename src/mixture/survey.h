// A first look at the observations: their ties, the grid that they lie on, and an order for them.
#ifndef ONSET_MIXTURE_SURVEY_H
#define ONSET_MIXTURE_SURVEY_H

#include "core/job.h"

typedef struct {
    double *ordered; // the caller's; any first few of them cover the distribution evenly
    double median;
    double commonest; // value
    size_t ties;      // how often that occurs
    double step;      // of the coarsest grid that holds them, or else the least gap; 0 if none
} onset_survey;

// Leaves out NaNs, so `ordered` needs room only for the rest. There must be some.
onset_status onset_survey_values(const double *values, size_t count, onset_survey *survey);

#endif
