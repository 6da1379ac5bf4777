// Random-walk Metropolis, for densities whose gradient is dear or misleading. `spare` holds three
// points.
#ifndef ONSET_MCMC_WALK_H
#define ONSET_MCMC_WALK_H

#include "mcmc/walker.h"

// Proposes along each axis in turn, a few times, and tunes the metric's scales. This finds each
// coordinate's units, however far apart they are. Those marked in `held`, if it is given, stay put.
onset_status onset_walk_axes(onset_walker *walker, const double *held);

// Proposes a long step along each marked axis, to cross between modes.
onset_status onset_walk_far(onset_walker *walker, const double *marks);

// Makes several proposals under the metric. In warm-up, the metric observes the point after each.
onset_status onset_walk(onset_walker *walker, size_t proposals, bool is_warming, double *spare);

#endif
