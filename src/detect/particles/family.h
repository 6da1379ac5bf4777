// A model with unknown parameters, and clouds of particles that stand for them. A particle is a
// point whose coordinates are unconstrained or whole, with all that follows from that point alone.
#ifndef ONSET_DETECT_PARTICLES_FAMILY_H
#define ONSET_DETECT_PARTICLES_FAMILY_H

#include "core/arena.h"
#include "detect/particles/constants.h"
#include "detect/particles/weights.h"

// The rows of a block of particles. The point's are followed by the features'. An invalid
// particle's log prior is minus infinity.
enum { ONSET_ROW_PRIOR, ONSET_ROW_CONSTANT, ONSET_ROW_POINT };

typedef struct {
    size_t count, rows;
    double *values; // a block at a time
} onset_cloud;

static inline double *onset_row(double *block, size_t row) { return block + row * ONSET_BLOCK; }

// The particle's first row. For the first particle of a block, that is the block.
static inline double *onset_particle(const onset_cloud *cloud, size_t particle) {
    return cloud->values + particle / ONSET_BLOCK * ONSET_BLOCK * cloud->rows +
           particle % ONSET_BLOCK;
}

static inline size_t onset_lanes_from(const onset_cloud *cloud, size_t first) {
    return onset_smaller(cloud->count - first, ONSET_BLOCK);
}

static inline size_t onset_cloud_size(const onset_cloud *cloud) {
    return (cloud->count + ONSET_BLOCK - 1) / ONSET_BLOCK * ONSET_BLOCK * cloud->rows;
}

static inline void onset_cloud_fill(onset_cloud *cloud, size_t row, double value) {
    for (size_t i = 0; i < cloud->count; i++) *onset_row(onset_particle(cloud, i), row) = value;
}

// How a particle's constant enters its increment.
typedef enum { ONSET_NO_CONSTANT, ONSET_OFFSET, ONSET_SCALE } onset_constant_role;

// The functions are borrowed, and give NaN where they fail.
typedef struct {
    const onset_function *decode; // a point to its log prior, its offset, and the parameters
    const onset_function
        *features;             // the parameters to the inputs of `fit`; NULL if they are the same
    const onset_function *fit; // with the observation as its parameters, to minus the score
    const onset_function *witness; // a point and an observation, to be blamed for a NaN
    const double *is_whole;        // by coordinate
    onset_constant_role role;
    onset_constants *constants; // NULL if there are none to solve for
    onset_cloud prior;
} onset_family;

static inline size_t onset_family_size(const onset_family *family) {
    return family->decode->inputs;
}
static inline size_t onset_family_width(const onset_family *family) {
    return family->decode->outputs - ONSET_ROW_POINT;
}

// Fills in `prior` from rows of points, and opens the constants. Close it whatever the status.
onset_status onset_family_open(onset_family *family, const double *points, size_t count,
                               onset_job *job);
void onset_family_close(onset_family *family);

// One thread's memory for working on a family.
typedef struct {
    const onset_family *family;
    const onset_weight_kernels *weights;
    double *decoded, *fit;
    void *scratch, *solver_memory;
} onset_bench;

onset_bench onset_bench_make(const onset_family *family, onset_arena *arena);

// Leaves the outputs of `decode` in bench->decoded.
onset_status onset_bench_decode(const onset_bench *bench, double *block, size_t lanes,
                                onset_job *job);

// Fills in the rest of a block from its points, or all but the constants.
onset_status onset_bench_settle(const onset_bench *bench, double *block, size_t lanes,
                                bool keep_constants, onset_job *job);

// Scores a block. A NULL observation is missing, and gives z = 0. The evidence lasts until the
// bench's next use.
onset_status onset_bench_score(const onset_bench *bench, double *block, size_t lanes,
                               const double *observation, double base, onset_evidence *evidence,
                               onset_job *job);

onset_status onset_bench_blame(const onset_bench *bench, double *particle,
                               const double *observation, onset_job *job);

#endif
