#include "core/function.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/parallel.h"
#include "core/vector.h"

size_t onset_block_bytes(const onset_function *function) {
    return onset_rows_bytes(function->inputs + function->outputs) + function->scratch_bytes;
}

onset_block onset_block_at(const onset_function *function, void *memory) {
    double *in = memory, *out = in + function->inputs * ONSET_BLOCK;
    return (onset_block){.in = in, .out = out, .scratch = out + function->outputs * ONSET_BLOCK};
}

static size_t first_undefined(const double *out, size_t outputs, size_t lanes) {
    for (size_t j = 0; j < outputs; j++, out += ONSET_BLOCK) {
        if (onset_vector()->all_finite(out, lanes)) continue;
        for (size_t lane = 0; lane < lanes; lane++)
            if (isnan(out[lane])) lanes = lane;
    }
    return lanes;
}

onset_status onset_function_blame(const onset_function *function, const double *point,
                                  size_t stride, onset_job *job) {
    double *copy = onset_allocate(function->inputs, sizeof *copy);
    if (!copy) return ONSET_NO_MEMORY;
    for (size_t j = 0; point && j < function->inputs; j++) copy[j] = point[j * stride];
    free(job->failure.point);
    job->failure.point = copy;
    job->failure.culprit = function;
    return ONSET_UNDEFINED;
}

onset_status onset_function_strictly(const onset_function *function, const onset_block *block,
                                     onset_job *job) {
    ONSET_TRY(function->evaluate(function, block, job));
    if (function->never_nan) return ONSET_OK;
    size_t lane = first_undefined(block->out, function->outputs, block->lanes);
    if (lane == block->lanes) return ONSET_OK;
    job->failure.lane = lane;
    if (function->random) job->failure.address = onset_draws_lane(block->draws, lane);
    return onset_function_blame(function, function->inputs ? block->in + lane : NULL, ONSET_BLOCK,
                                job);
}

void onset_rows_to_lanes(double *lanes, const double *rows, size_t count, size_t width) {
    onset_vector()->transpose(lanes, ONSET_BLOCK, rows, count, width);
}

void onset_lanes_to_rows(double *rows, const double *lanes, size_t count, size_t width) {
    if (width == 1) {
        memcpy(rows, lanes, count * sizeof *rows);
        return;
    }
    for (size_t j = 0; j < width; j++)
        for (size_t i = 0; i < count; i++) rows[i * width + j] = lanes[j * ONSET_BLOCK + i];
}

size_t onset_function_blocks_per_task(const onset_function *function) {
    return (size_t)fmin(fmax(4096 / (function->cost + 1), 1), 64);
}

typedef struct sweep sweep;
struct sweep {
    const onset_function *function;
    size_t count, rows_per_task;
    const double *rows;
    onset_address first;
    double *out;
    onset_status (*do_block)(const sweep *, size_t first, size_t count, void *memory, onset_job *);
};

static onset_status sweep_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const sweep *all = shared;
    size_t end = (task + 1) * all->rows_per_task;
    if (end > all->count) end = all->count;
    for (size_t first = task * all->rows_per_task; first < end; first += ONSET_BLOCK) {
        size_t count = end - first < ONSET_BLOCK ? end - first : ONSET_BLOCK;
        ONSET_TRY(all->do_block(all, first, count, workspace, job));
    }
    return ONSET_OK;
}

static onset_status run_sweep(sweep *all, onset_job *job) {
    all->rows_per_task = ONSET_BLOCK * onset_function_blocks_per_task(all->function);
    onset_tasks tasks = {.count = (all->count + all->rows_per_task - 1) / all->rows_per_task,
                         .run = sweep_task,
                         .shared = all,
                         .workspace_bytes = onset_block_bytes(all->function),
                         .serial = all->function->serial};
    return onset_parallel(&tasks, job);
}

static onset_status map_block(const sweep *all, size_t first, size_t count, void *memory,
                              onset_job *job) {
    const onset_function *function = all->function;
    onset_block block = onset_block_at(function, memory);
    uint64_t stream[ONSET_COLUMNS], group[ONSET_COLUMNS];
    for (size_t column = 0; column < ONSET_COLUMNS && function->random; column++) {
        stream[column] = all->first.stream;
        group[column] = (all->first.index + first) / ONSET_GROUP + column;
    }
    const onset_draws draws = {all->first.key, ONSET_COLUMNS, stream, group};
    block.draws = &draws;
    block.lanes = count;
    onset_rows_to_lanes(memory, all->rows + first * function->inputs, count, function->inputs);
    ONSET_TRY(function->evaluate(function, &block, job));
    onset_lanes_to_rows(all->out + first * function->outputs, block.out, count, function->outputs);
    return ONSET_OK;
}

onset_status onset_function_map(const onset_function *function, const double *rows, size_t count,
                                double *out, onset_job *job) {
    return onset_function_draw_for(function, rows, (onset_address){0}, count, out, job);
}

onset_status onset_function_draw_for(const onset_function *function, const double *rows,
                                     onset_address first, size_t count, double *out,
                                     onset_job *job) {
    sweep all = {
        .function = function, .count = count, .rows = rows, .first = first, .do_block = map_block};
    all.out = out;
    return run_sweep(&all, job);
}

static onset_status draw_columns(const onset_function *sampler, onset_address first, size_t count,
                                 double *out, void *memory, onset_job *job) {
    uint64_t stream[ONSET_COLUMNS], group[ONSET_COLUMNS];
    onset_draws draws = {first.key, (count + ONSET_GROUP - 1) / ONSET_GROUP, stream, group};
    for (size_t column = 0; column < draws.columns; column++) {
        stream[column] = first.stream;
        group[column] = first.index / ONSET_GROUP + column;
    }
    onset_block block = onset_block_at(sampler, memory);
    block.lanes = draws.columns * ONSET_GROUP;
    block.draws = &draws;
    onset_status status = onset_function_strictly(sampler, &block, job);
    if (status != ONSET_OK) {
        job->failure.position = onset_draws_lane(&draws, job->failure.lane).index + 1;
        return status;
    }
    for (size_t i = 0; i < count; i++) {
        size_t lane = i % ONSET_GROUP * draws.columns + i / ONSET_GROUP;
        for (size_t j = 0; j < sampler->outputs; j++) *out++ = block.out[j * ONSET_BLOCK + lane];
    }
    return ONSET_OK;
}

// A callback gets one column at a time, so that it is called in the order of the draws.
onset_status onset_function_draw_block(const onset_function *sampler, onset_address first,
                                       size_t count, double *out, void *memory, onset_job *job) {
    const size_t most = sampler->serial ? ONSET_GROUP : ONSET_BLOCK;
    for (size_t done = 0; done < count; done += most, first.index += most)
        ONSET_TRY(draw_columns(sampler, first, count - done < most ? count - done : most,
                               out + done * sampler->outputs, memory, job));
    return ONSET_OK;
}

static onset_status draw_block(const sweep *all, size_t first, size_t count, void *memory,
                               onset_job *job) {
    onset_address at = all->first;
    at.index += first;
    return onset_function_draw_block(all->function, at, count,
                                     all->out + first * all->function->outputs, memory, job);
}

onset_status onset_function_draw(const onset_function *sampler, onset_address first, size_t count,
                                 double *out, onset_job *job) {
    sweep all = {.function = sampler, .count = count, .first = first, .do_block = draw_block};
    all.out = out;
    return run_sweep(&all, job);
}
