#include "mcmc/plate.h"

#include <stdlib.h>

#include "core/arena.h"

onset_status onset_plate_open(onset_plate *plate, const double *features) {
    const size_t width = plate->feature_count;
    plate->features = onset_allocate(plate->rows / ONSET_BLOCK + 1, onset_rows_bytes(width));
    plate->lists = onset_allocate(plate->list_count * plate->rows, sizeof *plate->lists);
    plate->shared = onset_allocate(plate->gradient->function.parameters, sizeof *plate->shared);
    plate->folds = onset_allocate(plate->fold_count, sizeof *plate->folds);
    if (!plate->features || !plate->lists || !plate->shared || !plate->folds)
        return ONSET_NO_MEMORY;
    for (size_t first = 0; first < plate->rows; first += ONSET_BLOCK)
        onset_rows_to_lanes(plate->features + first * width, features + first * width,
                            onset_smaller(plate->rows - first, ONSET_BLOCK), width);
    return ONSET_OK;
}

void onset_plate_close(onset_plate *plate) {
    free(plate->features);
    free(plate->lists);
    free(plate->shared);
    free(plate->folds);
    *plate = (onset_plate){0};
}

void onset_plate_fix(onset_plate *plate) {
    const onset_program *program = plate->gradient;
    for (onset_fold *fold = plate->folds; fold < plate->folds + plate->fold_count; fold++) {
        fold->fixed = (double)plate->rows;
        const size_t feature = program->output_slots[fold->a] - program->first_input;
        if (fold->kind != ONSET_FOLD_SUM || feature >= plate->feature_count) continue;
        fold->kind = ONSET_FOLD_FIXED;
        fold->fixed = 0;
        for (size_t row = 0; row < plate->rows; row++)
            fold->fixed +=
                plate->features[(row / ONSET_BLOCK * plate->feature_count + feature) * ONSET_BLOCK +
                                row % ONSET_BLOCK];
    }
}

size_t onset_plate_scratch(const onset_plate *plate, const onset_program *program) {
    return program->function.inputs * ONSET_BLOCK + program->register_bytes / sizeof(double) +
           program->first_input + plate->fold_count;
}
