#ifndef ONSET_DETECT_PARTICLES_STRATA_H
#define ONSET_DETECT_PARTICLES_STRATA_H

#include "core/job.h"

// Thins independent draws to `count` that cover them evenly. The draws are cut into cells of equal
// share, along each axis in turn, and each cell gives its earliest. So each row kept is still a
// fair draw, and neighbours in the result are neighbours in space.
onset_status onset_stratify(const double *rows, size_t row_count, size_t width, size_t count,
                            double *kept);

#endif
