#include "core/pipeline.h"

static onset_status run_pipeline(const onset_function *function, const onset_block *block,
                                 onset_job *job);

static uint64_t depth_of(const onset_function *function) {
    if (function->evaluate != run_pipeline) return 0;
    return 1 + depth_of(((const onset_pipeline *)function)->source);
}

static onset_status run_pipeline(const onset_function *function, const onset_block *block,
                                 onset_job *job) {
    const onset_pipeline *self = (const onset_pipeline *)function;
    double *spare = block->scratch;
    onset_draws draws = *block->draws;
    onset_block part = *block;
    part.draws = &draws;
    part.scratch = spare + self->source->outputs * ONSET_BLOCK;

    // The two buffers alternate, in such a way that the last pass writes the caller's.
    part.out = self->repeats % 2 ? spare : block->out;
    ONSET_TRY(onset_function_strictly(self->source, &part, job));
    for (uint64_t pass = 0; pass < self->repeats; pass++) {
        if (pass > 0) ONSET_TRY(onset_job_poll(job));
        draws.key.salt = block->draws->key.salt ^ (depth_of(function) << 48 | pass << 16);
        part.in = part.out;
        part.out = part.in == spare ? block->out : spare;
        ONSET_TRY(onset_function_strictly(self->stage, &part, job));
    }
    return ONSET_OK;
}

onset_pipeline onset_pipeline_make(const onset_function *source, const onset_function *stage,
                                   size_t repeats) {
    size_t inner =
        source->scratch_bytes > stage->scratch_bytes ? source->scratch_bytes : stage->scratch_bytes;
    onset_function function = {.outputs = stage->outputs,
                               .scratch_bytes = onset_rows_bytes(source->outputs) + inner,
                               .cost = source->cost + (double)repeats * stage->cost,
                               .random = true,
                               .never_nan = true,
                               .serial = source->serial || stage->serial,
                               .evaluate = run_pipeline};
    return (onset_pipeline){function, source, stage, repeats};
}
