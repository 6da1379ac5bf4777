#include "density/grid.h"

#include <math.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "core/vector.h"

size_t onset_grid_count(const onset_grid *grid) {
    size_t count = 1;
    for (size_t j = 0; j < grid->dim; j++) count *= (size_t)grid->size[j];
    return count;
}

// Writes coordinate j of state first + i to out[i * state_stride + j * coordinate_stride].
static void fill_states(const onset_grid *grid, size_t first, size_t count, double *out,
                        size_t state_stride, size_t coordinate_stride) {
    size_t period = 1;
    for (size_t j = 0; j < grid->dim; j++) {
        size_t size = (size_t)grid->size[j], digit = first / period % size;
        for (size_t i = 0, change = period - first % period; i < count; change += period) {
            double value = grid->first[j] + grid->step * (double)digit;
            for (size_t end = change < count ? change : count; i < end; i++)
                out[i * state_stride + j * coordinate_stride] = value;
            digit = digit + 1 < size ? digit + 1 : 0;
        }
        period *= size;
    }
}

void onset_grid_states(const onset_grid *grid, double *rows) {
    if (onset_grid_count(grid) == 0) return;
    fill_states(grid, 0, onset_grid_count(grid), rows, grid->dim, 1);
}

// exp(shift) * sum, so that neither 1e4 nor -1e4 overflows.
typedef struct {
    double shift, sum;
} log_sum;

static void absorb(log_sum *total, log_sum part) {
    if (part.sum == 0) return;
    double shift = total->sum > 0 ? fmax(total->shift, part.shift) : part.shift;
    double kept = total->sum > 0 ? total->sum * exp(total->shift - shift) : 0;
    *total = (log_sum){shift, kept + part.sum * exp(part.shift - shift)};
}

typedef struct {
    const onset_grid *grid;
    const onset_function *log_density;
    size_t count, states_per_task;
    log_sum *parts;
} summation;

static onset_status sum_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const summation *all = shared;
    onset_block block = onset_block_at(all->log_density, workspace);
    size_t first = task * all->states_per_task, end = first + all->states_per_task;
    for (; first < end && first < all->count; first += ONSET_BLOCK) {
        block.lanes = all->count - first < ONSET_BLOCK ? all->count - first : ONSET_BLOCK;
        fill_states(all->grid, first, block.lanes, workspace, 1, ONSET_BLOCK);
        ONSET_TRY(onset_function_strictly(all->log_density, &block, job));

        log_sum part = {-INFINITY, 0};
        for (size_t i = 0; i < block.lanes; i++)
            if (block.out[i] > part.shift) part.shift = block.out[i];
        if (part.shift == INFINITY) return onset_job_refuse(job, "its density is infinite");
        if (part.shift == -INFINITY) continue;
        for (size_t i = 0; i < block.lanes; i++) block.out[i] -= part.shift;
        onset_vector()->exp(block.out, block.out, block.lanes);
        for (size_t i = 0; i < block.lanes; i++) part.sum += block.out[i];
        absorb(&all->parts[task], part);
    }
    return ONSET_OK;
}

onset_status onset_grid_log_sum(const onset_grid *grid, const onset_function *log_density,
                                double *result, onset_job *job) {
    summation all = {grid, log_density, onset_grid_count(grid),
                     ONSET_BLOCK * onset_function_blocks_per_task(log_density), NULL};
    onset_tasks tasks = {.count = (all.count + all.states_per_task - 1) / all.states_per_task,
                         .run = sum_task,
                         .shared = &all,
                         .workspace_bytes = onset_block_bytes(log_density),
                         .serial = log_density->serial};
    all.parts = onset_allocate(tasks.count, sizeof *all.parts);
    if (!all.parts) return ONSET_NO_MEMORY;
    onset_status status = onset_parallel(&tasks, job);
    log_sum total = {0, 0};
    for (size_t task = 0; task < tasks.count; task++) absorb(&total, all.parts[task]);
    *result = total.shift + log(total.sum);
    free(all.parts);
    return status;
}
