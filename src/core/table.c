#include "core/table.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <stdlib.h>

static void pick_by_weight(const onset_table *table, const onset_block *block, uint64_t *picks) {
    const onset_alias *aliases = table->aliases;
    const uint64_t count = table->count;
    onset_random_block()->words(block->draws, 0, picks);
#pragma GCC unroll 4
    for (size_t lane = 0, lanes = block->lanes; lane < lanes; lane++) {
        const uint32_t cell = (uint32_t)((picks[lane] >> 32) * count >> 32);
        const uint32_t stays = -(uint32_t)((uint32_t)picks[lane] < aliases[cell].keep);
        picks[lane] =
            (cell & stays) | (aliases[cell].other & ~stays); // a branch would be a coin toss
    }
}

static onset_alias *make_aliases(const double *weights, size_t count) {
    gsl_ran_discrete_t *walker = gsl_ran_discrete_preproc(count, weights);
    if (!walker) return NULL;
    onset_alias *aliases = onset_allocate(count, sizeof *aliases);
    for (size_t k = 0; aliases && k < count; k++) {
        // GSL stores Knuth's form of the cutoffs, (k + F[k]) / K.
        const double keep = walker->F[k] * (double)count - (double)k;
        aliases[k].keep = weights[k] > 0 ? (uint32_t)(fmin(fmax(keep, 0), 1) * UINT32_MAX) : 0;
        aliases[k].other = (uint32_t)walker->A[k];
    }
    gsl_ran_discrete_free(walker);
    return aliases;
}

static onset_status pick_rows(const onset_function *function, const onset_block *block,
                              onset_job *job) {
    (void)job;
    const onset_table *table = (const onset_table *)function;
    uint64_t picks[ONSET_BLOCK];
    if (table->aliases)
        pick_by_weight(table, block, picks);
    else
        onset_random_block()->indices(block->draws, 0, table->count, picks);

    const size_t width = function->outputs;
    for (size_t j = 0; j < width; j++) {
        const double *column = table->rows + j;
        double *out = block->out + j * ONSET_BLOCK;
#pragma GCC unroll 8
        for (size_t lane = 0, lanes = block->lanes; lane < lanes; lane++)
            out[lane] = width == 1 ? column[picks[lane]] : column[picks[lane] * width];
    }
    return ONSET_OK;
}

onset_status onset_table_open(onset_table *table, const double *rows, size_t count, size_t width,
                              const double *weights) {
    *table = (onset_table){
        .function = {.outputs = width,
                     .cost = 8.0 + (double)width,
                     .random = true,
                     .evaluate = pick_rows},
        .rows = rows,
        .count = count,
        .aliases = weights ? make_aliases(weights, count) : NULL,
    };
    return weights && !table->aliases ? ONSET_NO_MEMORY : ONSET_OK;
}

void onset_table_close(onset_table *table) {
    free(table->aliases);
    table->aliases = NULL;
}
