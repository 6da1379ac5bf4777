#include "core/varied.h"

#include <math.h>

// Draws some of the block's columns, which all use one sampler.
static onset_status draw_columns(const onset_varied *self, const onset_block *block, size_t first,
                                 size_t count, onset_job *job) {
    const onset_draws *all = block->draws;
    const onset_draws draws = {all->key, count, all->stream + first, all->group + first};
    const onset_function *sampler =
        self->samplers[draws.stream[0] / self->streams_each % self->sampler_count];
    double *in = block->scratch;
    onset_block part = onset_block_at(sampler, in);
    part.lanes = count * ONSET_GROUP;
    part.draws = &draws;
    for (size_t column = 0; column < count && sampler->inputs; column++) {
        const size_t row = draws.stream[column] / self->streams_each % self->row_count;
        for (size_t j = 0; j < sampler->inputs; j++)
            for (size_t lane = column; lane < part.lanes; lane += count)
                in[j * ONSET_BLOCK + lane] = self->rows[row * sampler->inputs + j];
    }
    const onset_status status = onset_function_strictly(sampler, &part, job);
    if (status != ONSET_OK) {
        const size_t lane = job->failure.lane;
        job->failure.lane = lane / count * all->columns + first + lane % count;
        return status;
    }
    for (size_t j = 0; j < sampler->outputs; j++)
        for (size_t step = 0; step < ONSET_GROUP; step++)
            for (size_t column = 0; column < count; column++)
                block->out[j * ONSET_BLOCK + step * all->columns + first + column] =
                    part.out[j * ONSET_BLOCK + step * count + column];
    return ONSET_OK;
}

static onset_status run_varied(const onset_function *function, const onset_block *block,
                               onset_job *job) {
    const onset_varied *self = (const onset_varied *)function;
    const onset_draws *draws = block->draws;
    for (size_t first = 0, end = 1; first < draws->columns; first = end++) {
        while (end < draws->columns &&
               (self->sampler_count == 1 || draws->stream[end] == draws->stream[first]))
            end++;
        ONSET_TRY(draw_columns(self, block, first, end - first, job));
    }
    return ONSET_OK;
}

onset_varied onset_varied_make(onset_varied parts) {
    onset_function *whole = &parts.function;
    *whole = (onset_function){.outputs = parts.samplers[0]->outputs,
                              .random = true,
                              .never_nan = true,
                              .evaluate = run_varied};
    for (size_t i = 0; i < parts.sampler_count; i++) {
        const size_t bytes = onset_block_bytes(parts.samplers[i]);
        if (bytes > whole->scratch_bytes) whole->scratch_bytes = bytes;
        whole->cost = fmax(whole->cost, parts.samplers[i]->cost);
        whole->serial |= parts.samplers[i]->serial;
    }
    return parts;
}
