// Each particle's normaliser or scale: remembered if it has been solved, borrowed if that is safe,
// and else solved. Threads may share it.
#ifndef ONSET_DETECT_PARTICLES_CONSTANTS_H
#define ONSET_DETECT_PARTICLES_CONSTANTS_H

#include "detect/particles/anchors.h"
#include "detect/particles/memo.h"
#include "detect/particles/solver.h"

typedef struct {
    onset_solver solver;
    size_t anchor_count; // 0 where solving is cheap
    onset_memo memo;
    onset_anchors anchors;
} onset_constants;

// The particles of the prior, as rows.
typedef struct {
    size_t count, size;
    const double *points;
    const double *parameters;
    size_t stride; // between their rows
} onset_first_particles;

// Solves for those, on all threads. Fill in the first two fields beforehand, and close it whatever
// the status.
onset_status onset_constants_open(onset_constants *constants, const onset_first_particles *first,
                                  onset_job *job);
void onset_constants_close(onset_constants *constants);

size_t onset_constants_bytes(const onset_constants *constants);

// For a block of points and their parameters. Lanes whose log prior is not finite are skipped.
onset_status onset_constants_find(onset_constants *constants, const double *points,
                                  const double *parameters, const double *log_priors, size_t lanes,
                                  void *memory, double *values, onset_job *job);

#endif
