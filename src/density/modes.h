// Where a log density on the whole space keeps its mass: its modes, their shapes, and how far the
// tails reach. Integration and sampling both start from this survey.
#ifndef ONSET_DENSITY_MODES_H
#define ONSET_DENSITY_MODES_H

#include "core/function.h"

enum { ONSET_MAX_MODES = 32, ONSET_MAX_SURVEY_DIM = 256 };

typedef struct {
    double *centre;
    double *factor;  // lower triangular, by rows; centre + factor * N(0, I) mimics the mode
    double height;   // the log density at the centre
    double log_mass; // height + log |factor|
} onset_mode;

typedef struct {
    size_t dim, count;
    onset_mode mode[ONSET_MAX_MODES + 1]; // heaviest first; the last is a spare
    double reach; // the mass lies within sinh(reach) widths of the heaviest mode, on each axis
    double *storage;
} onset_modes;

// Refuses a density that is plainly improper. Free the result whatever the status.
onset_status onset_modes_find(onset_modes *modes, const onset_function *log_density,
                              onset_job *job);
void onset_modes_free(onset_modes *modes);

// Evaluates a block of the density. Far from every mode a NaN is taken for overflow, and becomes
// minus infinity; nearer, it is a failure.
onset_status onset_modes_evaluate(const onset_modes *modes, const onset_function *log_density,
                                  const onset_block *block, onset_job *job);

// y = factor^-1 (x - centre)
void onset_mode_whiten_point(const onset_mode *mode, size_t dim, const double *x, double *y);

// Climbs from mode->centre to a local maximum, and fills in the rest of the mode.
onset_status onset_mode_climb(onset_mode *mode, const onset_function *log_density, onset_job *job);

// Evaluates rows for a search, in which NaN counts as minus infinity.
onset_status onset_search_heights(const onset_function *log_density, const double *rows,
                                  size_t count, double *heights, onset_job *job);

#define ONSET_IMPROPER                                                                             \
    "its density is improper: the mass does not fall off, or piles up at an undeclared bound"
#define ONSET_INFINITE "its density is infinite at some point"

#endif
