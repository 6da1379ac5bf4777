// The one thing that kernels know of a model: a function from numbers to numbers, evaluated a block
// of lanes at a time. Densities, scores, samplers, Markov moves and users' rules all have this
// form, whether compiled or called back.
#ifndef ONSET_CORE_FUNCTION_H
#define ONSET_CORE_FUNCTION_H

#include "core/job.h"
#include "core/random.h"

enum { ONSET_BLOCK = 256, ONSET_COLUMNS = ONSET_BLOCK / ONSET_GROUP };

// Value j of a lane is at [j * ONSET_BLOCK + lane]. A function may read and write all ONSET_BLOCK
// lanes, though only the first `lanes` matter. `in` and `out` do not overlap.
typedef struct {
    size_t lanes;
    const double *in;
    double *out;
    const onset_draws *draws; // for random functions, whose lanes fill whole columns
    const double *shared;     // the parameters for this call, or NULL for those that were bound
    void *scratch;
} onset_block;

typedef struct onset_function onset_function;
struct onset_function {
    size_t inputs, outputs;
    size_t parameters;    // values that are the same in every lane
    size_t scratch_bytes; // a multiple of 64
    double cost;          // rough operations for each lane
    bool random;
    bool never_nan; // so its results need no check
    bool serial;    // calls the host, so it must stay on the job's own thread
    // On failure, sets job->failure.lane; the lanes before it are done.
    onset_status (*evaluate)(const onset_function *self, const onset_block *block, onset_job *job);
    // One point of a function that is not random, with the same bits as a block would give. Not for
    // two threads at once.
    onset_status (*evaluate_one)(const onset_function *self, const double *in, double *out,
                                 onset_job *job);
};

static inline size_t onset_rows_bytes(size_t rows) { return rows * ONSET_BLOCK * sizeof(double); }

// The memory for a function's inputs, outputs and scratch, and a block laid over it.
size_t onset_block_bytes(const onset_function *function);
onset_block onset_block_at(const onset_function *function, void *memory);

// Records that a function gave NaN at a point, whose values lie `stride` apart.
onset_status onset_function_blame(const onset_function *function, const double *point,
                                  size_t stride, onset_job *job);

// Evaluates a block, and takes a NaN for a failure at that lane's inputs.
onset_status onset_function_strictly(const onset_function *function, const onset_block *block,
                                     onset_job *job);

// Copies `count` rows of `width` values into the first lanes of a block's layout, or back.
void onset_rows_to_lanes(double *lanes, const double *rows, size_t count, size_t width);
void onset_lanes_to_rows(double *rows, const double *lanes, size_t count, size_t width);

// Evaluates rows of inputs to rows of outputs, on all threads. NaN is passed on.
onset_status onset_function_map(const onset_function *function, const double *rows, size_t count,
                                double *out, onset_job *job);

// Fills `count` rows with a sampler's draws, from an index that is a multiple of ONSET_GROUP.
onset_status onset_function_draw(const onset_function *sampler, onset_address first, size_t count,
                                 double *out, onset_job *job);

// Likewise for a function that also takes inputs: one draw for each row. NaN is passed on.
onset_status onset_function_draw_for(const onset_function *function, const double *rows,
                                     onset_address first, size_t count, double *out,
                                     onset_job *job);

// A sampler's draws for at most one block, on this thread, in onset_block_bytes of memory.
onset_status onset_function_draw_block(const onset_function *sampler, onset_address first,
                                       size_t count, double *out, void *memory, onset_job *job);

// How many blocks of a function make a task that is worth a thread, yet soon over.
size_t onset_function_blocks_per_task(const onset_function *function);

#endif
