// The scale of the Hyvärinen score: the positive root of K(s) = log E[exp(s D)], where D is the
// difference of the scores at scale 1, before the change.
#ifndef ONSET_DETECT_SCALE_H
#define ONSET_DETECT_SCALE_H

#include "core/job.h"

typedef struct {
    // Gives K, or infinity where it is unknown.
    onset_status (*log_moment)(void *context, double scale, double *moment, onset_job *job);
    void *context;
    double mean, sd;  // of D
    double tolerance; // in K
} onset_scale_equation;

// The root if D were normal, or a small scale if that is not positive.
double onset_scale_guess(double mean, double sd);

// Approaches the root from below. Gives 0 if K is not negative anywhere.
onset_status onset_scale_solve(const onset_scale_equation *equation, double *root, onset_job *job);

#endif
