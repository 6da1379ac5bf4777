// A posterior as the samplers see it: a log density of a point, whose first coordinates are
// unconstrained and whose others are whole.
#ifndef ONSET_MCMC_TARGET_H
#define ONSET_MCMC_TARGET_H

#include "core/arena.h"
#include "mcmc/plate.h"

typedef struct {
    size_t dim, size; // the unconstrained coordinates, and all

    // The scalar program takes the point as its parameters, so its prologue is the forward pass.
    // Its inputs are the plates' totals, so its body is the reverse pass. Its outputs are its own
    // share of the log density, the gradient, the exports, and for Gibbs steps each of its own
    // terms.
    const onset_program *program;
    size_t export_count, term_count;
    onset_plate *plates;
    size_t plate_count;

    const onset_function *callback; // the whole log density, where there is no program
} onset_target;

// Rough operations for a gradient.
double onset_target_cost(const onset_target *target);

// One chain's means of evaluating it.
typedef struct {
    const onset_target *target;
    const onset_evaluator_kernels *evaluator;
    const onset_plate_kernels *kernels;
    double *slots, *scratch;
    const double *scales; // of the coordinates, for a callback's finite differences
    double *suspect;      // the last point at which the model may have raised an error, or NaN
} onset_probe;

onset_probe onset_probe_make(const onset_target *target, size_t least_scratch, onset_arena *arena);

// Gives minus infinity in place of NaN. `gradient` may be NULL. The point is disturbed only
// meanwhile.
onset_status onset_probe_evaluate(const onset_probe *probe, double *point, double *value,
                                  double *gradient, onset_job *job);

// The forward pass alone, after which plates can be run.
onset_exchange onset_probe_forward(const onset_probe *probe, const double *point);

#endif
