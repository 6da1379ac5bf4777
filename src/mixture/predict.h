// Averages over draws at given points. With many points, only some of the draws are used, evenly
// spaced, so that the work is about a fifth of a second's or else linear in the points.
#ifndef ONSET_MIXTURE_PREDICT_H
#define ONSET_MIXTURE_PREDICT_H

#include "mixture/draws.h"

typedef struct {
    onset_draw_list list; // not empty
    const double *x;
    size_t count;
    double *out;
} onset_prediction;

// The density of a new observation at each x. A NaN gives NaN.
onset_status onset_mixture_density(const onset_prediction *prediction, onset_job *job);

// For relabelled draws of one size, a row for each x with the probability of each component. A NaN
// gives the mean weights.
onset_status onset_mixture_membership(const onset_prediction *prediction, onset_job *job);

#endif
