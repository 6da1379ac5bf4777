#include "density/chains.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SEGMENTS = 16, LONGEST_LAG = 1024, TRIMMED = ONSET_BLOCK / 32 };

onset_status onset_chains_open(onset_chains *chains, const onset_function *move, uint64_t seed) {
    *chains = (onset_chains){.move = move, .memory = onset_allocate(1, onset_block_bytes(move))};
    if (!chains->memory) return ONSET_NO_MEMORY;
    for (size_t column = 0; column < ONSET_COLUMNS; column++) chains->stream[column] = column;
    // The salt keeps these numbers apart from those of any user's seed.
    chains->draws = (onset_draws){{seed, UINT64_MAX}, ONSET_COLUMNS, chains->stream, chains->group};
    chains->block = onset_block_at(move, chains->memory);
    chains->block.lanes = ONSET_BLOCK;
    chains->block.draws = &chains->draws;
    return ONSET_OK;
}

void onset_chains_close(onset_chains *chains) {
    free(chains->memory);
    chains->memory = NULL;
}

void onset_chains_refresh(onset_chains *chains) {
    for (size_t column = 0; column < ONSET_COLUMNS; column++) chains->group[column]++;
}

static onset_status advance(onset_chains *chains, size_t moves, onset_job *job) {
    for (; moves > 0; moves--) {
        ONSET_TRY(onset_job_poll(job));
        onset_chains_refresh(chains);
        memcpy(chains->memory, chains->block.out, onset_rows_bytes(chains->move->inputs));
        ONSET_TRY(onset_function_strictly(chains->move, &chains->block, job));
    }
    return ONSET_OK;
}

// Standardises one coordinate across the chains, clipped first so that heavy tails do not dominate.
static void standardise(const double *values, double *out) {
    memcpy(out, values, ONSET_BLOCK * sizeof *out);
    const double low = gsl_stats_select(out, 1, ONSET_BLOCK, TRIMMED);
    const double high = gsl_stats_select(out, 1, ONSET_BLOCK, ONSET_BLOCK - 1 - TRIMMED);
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++)
        out[lane] = fmin(fmax(values[lane], low), high);
    const double mean = gsl_stats_mean(out, 1, ONSET_BLOCK);
    const double sd = gsl_stats_sd_m(out, 1, ONSET_BLOCK, mean);
    const double shrink = high - low > 1e-9 * fabs(mean) ? 1 / sd : 0;
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) out[lane] = (out[lane] - mean) * shrink;
}

// The strongest autocorrelation of any coordinate at one lag. `memory` holds a state and a row
// more.
static onset_status correlation_at(onset_chains *chains, size_t lag, double *memory,
                                   double *strongest, onset_job *job) {
    const size_t width = chains->move->outputs;
    double *sums = memory + width * ONSET_BLOCK, now[ONSET_BLOCK];
    memset(memory, 0, onset_rows_bytes(width) + width * sizeof *sums);
    for (size_t segment = 0; segment <= SEGMENTS; segment++) {
        if (segment > 0) ONSET_TRY(advance(chains, lag, job));
        for (size_t j = 0; j < width; j++) {
            double *earlier = memory + j * ONSET_BLOCK;
            standardise(chains->block.out + j * ONSET_BLOCK, now);
            for (size_t lane = 0; lane < ONSET_BLOCK; lane++) sums[j] += earlier[lane] * now[lane];
            memcpy(earlier, now, sizeof now);
        }
    }
    *strongest = 0;
    for (size_t j = 0; j < width; j++)
        *strongest = fmax(*strongest, fabs(sums[j]) / (SEGMENTS * ONSET_BLOCK));
    return ONSET_OK;
}

// A correlation of 0.02 is lost in the noise, so the decay is measured down to 0.2 and extended.
static onset_status find_spacing(onset_chains *chains, double *memory, size_t *spacing,
                                 onset_job *job) {
    for (size_t lag = 1; lag <= LONGEST_LAG; lag *= 2) {
        double correlation;
        ONSET_TRY(correlation_at(chains, lag, memory, &correlation, job));
        if (correlation > 0.2) continue;
        *spacing = (size_t)ceil((double)lag * log(0.02) / log(fmax(correlation, 0.05)));
        return ONSET_OK;
    }
    return onset_job_refuse(job, "its Markov chains do not mix");
}

onset_status onset_chains_measure(const onset_function *move, double *states, size_t burn_in,
                                  size_t *spacing, onset_job *job) {
    onset_chains chains;
    ONSET_TRY(onset_chains_open(&chains, move, 2));
    onset_rows_to_lanes(chains.block.out, states, ONSET_BLOCK, move->outputs);
    double *memory = onset_allocate(move->outputs * (ONSET_BLOCK + 1), sizeof *memory);
    onset_status status = memory ? advance(&chains, burn_in, job) : ONSET_NO_MEMORY;
    if (status == ONSET_OK) status = find_spacing(&chains, memory, spacing, job);
    onset_lanes_to_rows(states, chains.block.out, ONSET_BLOCK, move->outputs);
    free(memory);
    onset_chains_close(&chains);
    return status;
}

onset_status onset_chains_collect(const onset_function *move, const double *states, size_t spacing,
                                  size_t rounds, double *pool, onset_job *job) {
    onset_chains chains;
    ONSET_TRY(onset_chains_open(&chains, move, 3));
    onset_rows_to_lanes(chains.block.out, states, ONSET_BLOCK, move->outputs);
    onset_status status = ONSET_OK;
    for (size_t round = 0; round < rounds && status == ONSET_OK; round++) {
        status = advance(&chains, spacing, job);
        onset_lanes_to_rows(pool + round * ONSET_BLOCK * move->outputs, chains.block.out,
                            ONSET_BLOCK, move->outputs);
    }
    onset_chains_close(&chains);
    return status;
}
