// The trapezoid rule converges exponentially on a smooth density, so a few dozen nodes usually do.
// A sum that fails its checks goes to the next level, and in the end to adaptive cubature.
#include <math.h>

#include "core/vector.h"
#include "density/integrate.h"
#include "detect/particles/solver.h"
#include "detect/particles/weights.h"

// The checks measure the error of a grid half as fine, which is far above that of the sum.
#define TOLERANCE 2e-5
#define CUBATURE_TOLERANCE 5e-6

static double checked_log_sum(const onset_solver *solver, const onset_nodes *nodes,
                              const onset_node_values *values) {
    const onset_weight_kernels *weights = onset_weights();
    const double *heights = values->outputs[0];
    const double top = weights->largest_sum(heights, nodes->log_weights, nodes->count);
    if (!isfinite(top)) return NAN;
    const double total =
        weights->tilt(heights, 1, INFINITY, nodes->log_weights, -top, values->terms, nodes->count);
    double error = 0;
    for (size_t k = 0; k < nodes->check_count; k++)
        error += fabs(onset_vector()->dot(values->terms, nodes->checks[k], nodes->count));
    // A peak midway between two nodes passes the checks, however narrow it is.
    const bool is_resolved =
        !solver->is_continuous || total >= pow(3, (double)solver->kernel->inputs);
    return is_resolved && error <= TOLERANCE * total ? top + log(total) : NAN;
}

// The kernel with one particle's parameters, as a density by itself.
typedef struct {
    onset_function function;
    const onset_function *kernel;
    const double *parameters;
    void *memory; // for single points
} bound_density;

static onset_status evaluate_bound(const onset_function *function, const onset_block *block,
                                   onset_job *job) {
    const bound_density *self = (const bound_density *)function;
    onset_block with_parameters = *block;
    with_parameters.shared = self->parameters;
    return self->kernel->evaluate(self->kernel, &with_parameters, job);
}

static onset_status evaluate_bound_once(const onset_function *function, const double *in,
                                        double *out, onset_job *job) {
    void *memory = ((const bound_density *)function)->memory;
    onset_block block = onset_block_at(function, memory);
    block.lanes = 1;
    onset_rows_to_lanes(memory, in, 1, function->inputs);
    ONSET_TRY(evaluate_bound(function, &block, job));
    *out = block.out[0];
    return ONSET_OK;
}

static onset_status integrate(const onset_solver *solver, const double *parameters, void *memory,
                              double *result, onset_job *job) {
    bound_density density = {*solver->kernel, solver->kernel, parameters, memory};
    density.function.evaluate = evaluate_bound;
    density.function.evaluate_one = evaluate_bound_once;
    onset_modes modes = {0};
    onset_status status = onset_modes_find(&modes, &density.function, job);
    if (status == ONSET_OK)
        status = onset_integrate(&modes, &density.function, CUBATURE_TOLERANCE, result, job);
    onset_modes_free(&modes);
    if (status != ONSET_REFUSED && status != ONSET_UNDEFINED) return status;
    onset_job_clear(job);
    *result = NAN;
    return ONSET_OK;
}

onset_status onset_solve_normaliser(const onset_solver *solver, const double *parameters,
                                    void *memory, double *result, onset_job *job) {
    *result = NAN;
    for (size_t k = 0; k < solver->level_count && isnan(*result); k++) {
        onset_node_values values;
        ONSET_TRY(
            onset_solver_evaluate(solver, &solver->levels[k], parameters, memory, &values, job));
        *result = checked_log_sum(solver, &solver->levels[k], &values);
    }
    if (!isnan(*result) || !solver->is_continuous) return ONSET_OK;
    return integrate(solver, parameters, memory, result, job);
}
