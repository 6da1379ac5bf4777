// The assignment problem, by shortest augmenting paths, in cubic time.
#ifndef ONSET_MIXTURE_ASSIGNMENT_H
#define ONSET_MIXTURE_ASSIGNMENT_H

#include "mixture/model.h"

// Gives each row of a square matrix a column of its own, at the least total cost. There are at most
// ONSET_MOST_COMPONENTS. The result is a permutation even if some costs are not finite.
void onset_assign(const double *costs, size_t count, size_t *columns);

#endif
