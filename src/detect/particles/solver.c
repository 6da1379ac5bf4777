#include "detect/particles/solver.h"

#include <string.h>

#include "core/arena.h"

static void *lay_out(const onset_solver *solver, onset_arena *arena, size_t count,
                     onset_node_values *values) {
    void *block = onset_arena_bytes(arena, onset_block_bytes(solver->kernel));
    for (size_t j = 0; j < solver->kernel->outputs; j++)
        values->outputs[j] = onset_arena_numbers(arena, count);
    values->terms = onset_arena_numbers(arena, count);
    return block;
}

size_t onset_solver_bytes(const onset_solver *solver) {
    size_t most = 0;
    for (size_t k = 0; k < solver->level_count; k++)
        most = onset_larger(most, solver->levels[k].count);
    onset_arena arena = {0};
    lay_out(solver, &arena, most, &(onset_node_values){0});
    return arena.used;
}

onset_status onset_solver_evaluate(const onset_solver *solver, const onset_nodes *nodes,
                                   const double *parameters, void *memory,
                                   onset_node_values *values, onset_job *job) {
    const onset_function *kernel = solver->kernel;
    double *in = lay_out(solver, &(onset_arena){.memory = memory}, nodes->count, values);
    onset_block block = onset_block_at(kernel, in);
    block.shared = parameters;
    for (size_t first = 0; first < nodes->count; first += ONSET_BLOCK) {
        block.lanes = onset_smaller(nodes->count - first, ONSET_BLOCK);
        onset_rows_to_lanes(in, nodes->rows + first * kernel->inputs, block.lanes, kernel->inputs);
        ONSET_TRY(kernel->evaluate(kernel, &block, job));
        for (size_t j = 0; j < kernel->outputs; j++)
            memcpy(values->outputs[j] + first, block.out + j * ONSET_BLOCK,
                   block.lanes * sizeof(double));
    }
    return onset_job_poll(job);
}
