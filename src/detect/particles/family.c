#include "detect/particles/family.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

onset_bench onset_bench_make(const onset_family *family, onset_arena *arena) {
    const size_t scratch =
        onset_larger(onset_larger(family->decode->scratch_bytes, family->fit->scratch_bytes),
                     onset_larger(family->features ? family->features->scratch_bytes : 0,
                                  family->witness->inputs * sizeof(double)));
    onset_bench bench = {.family = family, .weights = onset_weights()};
    bench.decoded = onset_arena_bytes(arena, onset_rows_bytes(family->decode->outputs));
    bench.fit = onset_arena_numbers(arena, ONSET_BLOCK);
    bench.scratch = onset_arena_bytes(arena, scratch);
    if (family->constants)
        bench.solver_memory = onset_arena_bytes(arena, onset_constants_bytes(family->constants));
    return bench;
}

static onset_status run(const onset_bench *bench, const onset_function *function, onset_block block,
                        onset_job *job) {
    block.scratch = bench->scratch;
    return function->evaluate(function, &block, job);
}

static double *features_of(const onset_family *family, double *block) {
    return onset_row(block, ONSET_ROW_POINT + onset_family_size(family));
}

onset_status onset_bench_decode(const onset_bench *bench, double *block, size_t lanes,
                                onset_job *job) {
    const onset_block call = {
        .lanes = lanes, .in = onset_row(block, ONSET_ROW_POINT), .out = bench->decoded};
    return run(bench, bench->family->decode, call, job);
}

onset_status onset_bench_settle(const onset_bench *bench, double *block, size_t lanes,
                                bool keep_constants, onset_job *job) {
    const onset_family *family = bench->family;
    double *log_priors = onset_row(block, ONSET_ROW_PRIOR),
           *constants = onset_row(block, ONSET_ROW_CONSTANT);
    const double *parameters = onset_row(bench->decoded, ONSET_ROW_POINT);
    ONSET_TRY(onset_bench_decode(bench, block, lanes, job));
    memcpy(block, bench->decoded,
           onset_rows_bytes(keep_constants ? ONSET_ROW_CONSTANT : ONSET_ROW_POINT));
    const onset_block call = {.lanes = lanes, .in = parameters, .out = features_of(family, block)};
    if (family->features)
        ONSET_TRY(run(bench, family->features, call, job));
    else
        memcpy(call.out, parameters, onset_rows_bytes(onset_family_width(family)));
    if (family->constants && !keep_constants)
        ONSET_TRY(onset_constants_find(family->constants, onset_row(block, ONSET_ROW_POINT),
                                       parameters, log_priors, lanes, bench->solver_memory,
                                       constants, job));
    for (size_t lane = 0; lane < lanes; lane++)
        if (!isfinite(log_priors[lane] + constants[lane])) log_priors[lane] = -INFINITY;
    return ONSET_OK;
}

onset_status onset_bench_score(const onset_bench *bench, double *block, size_t lanes,
                               const double *observation, double base, onset_evidence *evidence,
                               onset_job *job) {
    const onset_family *family = bench->family;
    *evidence = (onset_evidence){.lanes = lanes, .fit = bench->fit};
    if (!observation) {
        memset(bench->fit, 0, lanes * sizeof *bench->fit);
        return ONSET_OK;
    }
    evidence->base = base;
    if (family->role == ONSET_OFFSET) evidence->offset = onset_row(block, ONSET_ROW_CONSTANT);
    if (family->role == ONSET_SCALE) evidence->scale = onset_row(block, ONSET_ROW_CONSTANT);
    const onset_block call = {
        .lanes = lanes, .in = features_of(family, block), .out = bench->fit, .shared = observation};
    return run(bench, family->fit, call, job);
}

onset_status onset_bench_blame(const onset_bench *bench, double *particle,
                               const double *observation, onset_job *job) {
    const onset_family *family = bench->family;
    const size_t size = onset_family_size(family);
    double *both = bench->scratch;
    onset_lanes_to_rows(both, onset_row(particle, ONSET_ROW_POINT), 1, size);
    memcpy(both + size, observation, family->fit->parameters * sizeof *both);
    return onset_function_blame(family->witness, both, 1, job);
}

static onset_status open_constants(const onset_family *family, const double *points,
                                   onset_job *job) {
    const size_t count = family->prior.count, stride = family->decode->outputs;
    double *decoded = onset_allocate(count, stride * sizeof *decoded);
    if (!decoded) return ONSET_NO_MEMORY;
    const onset_first_particles first = {count, onset_family_size(family), points,
                                         decoded + ONSET_ROW_POINT, stride};
    onset_status status = onset_function_map(family->decode, points, count, decoded, job);
    if (status == ONSET_OK) status = onset_constants_open(family->constants, &first, job);
    free(decoded);
    return status;
}

static onset_status settle_prior(const onset_family *family, const double *points, void *memory,
                                 onset_job *job) {
    const onset_bench bench = onset_bench_make(family, &(onset_arena){.memory = memory});
    const size_t size = onset_family_size(family);
    for (size_t first = 0; first < family->prior.count; first += ONSET_BLOCK) {
        double *block = onset_particle(&family->prior, first);
        const size_t lanes = onset_lanes_from(&family->prior, first);
        onset_rows_to_lanes(onset_row(block, ONSET_ROW_POINT), points + first * size, lanes, size);
        ONSET_TRY(onset_bench_settle(&bench, block, lanes, false, job));
        ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}

onset_status onset_family_open(onset_family *family, const double *points, size_t count,
                               onset_job *job) {
    family->prior = (onset_cloud){
        .count = count, .rows = ONSET_ROW_POINT + onset_family_size(family) + family->fit->inputs};
    family->prior.values = onset_allocate(onset_cloud_size(&family->prior), sizeof(double));
    if (!family->prior.values) return ONSET_NO_MEMORY;
    if (family->constants) ONSET_TRY(open_constants(family, points, job));

    onset_arena sizing = {0};
    onset_bench_make(family, &sizing);
    void *memory = onset_allocate(1, sizing.used);
    const onset_status status =
        memory ? settle_prior(family, points, memory, job) : ONSET_NO_MEMORY;
    free(memory);
    return status;
}

void onset_family_close(onset_family *family) {
    if (family->constants) onset_constants_close(family->constants);
    free(family->prior.values);
    family->prior = (onset_cloud){0};
}
