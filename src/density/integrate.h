#ifndef ONSET_DENSITY_INTEGRATE_H
#define ONSET_DENSITY_INTEGRATE_H

#include "density/modes.h"

enum { ONSET_MAX_CUBATURE_DIM = 5 };

// The log of the integral of exp(log_density) over the whole space. It is refused unless two
// different partitions of the space agree on it to within `tolerance`.
onset_status onset_integrate(const onset_modes *modes, const onset_function *log_density,
                             double tolerance, double *result, onset_job *job);

#endif
