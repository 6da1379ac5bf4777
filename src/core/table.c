#include "core/table.h"

static void pick_by_weight(const onset_table *table, const onset_block *block, uint64_t *picks) {
    const gsl_ran_discrete_t *aliases = table->aliases;
    const double count = (double)table->count;
    double uniform[ONSET_BLOCK];
    onset_random_block()->uniform(block->draws, 0, uniform);
    for (size_t lane = 0; lane < block->lanes; lane++) {
        // GSL stores Knuth's form of the cutoffs, (k + F[k]) / K, so one uniform serves twice.
        int64_t cell = (int64_t)(uniform[lane] * count);
        uint64_t keep = -(uint64_t)(uniform[lane] < aliases->F[cell]);
        picks[lane] = ((uint64_t)cell & keep) | (aliases->A[cell] & ~keep);
    }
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
        for (size_t lane = 0; lane < block->lanes; lane++) out[lane] = column[picks[lane] * width];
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
        .aliases = weights ? gsl_ran_discrete_preproc(count, weights) : NULL,
    };
    return weights && !table->aliases ? ONSET_NO_MEMORY : ONSET_OK;
}

void onset_table_close(onset_table *table) {
    if (table->aliases) gsl_ran_discrete_free(table->aliases);
    table->aliases = NULL;
}
