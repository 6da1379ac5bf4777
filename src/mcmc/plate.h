// One term of a log density, summed over rows. A row has features, which come from the data, and an
// entry in each list of exports: the values that the model's scalar program hands to its plates.
#ifndef ONSET_MCMC_PLATE_H
#define ONSET_MCMC_PLATE_H

#include "graph/program.h"

typedef enum { ONSET_FOLD_FIXED, ONSET_FOLD_SUM, ONSET_FOLD_DOT, ONSET_FOLD_LOG } onset_fold_kind;

// Adds factor times the sum over rows of 1, a, a * b or log a to a total. The three are outputs of
// the plate's program, and the factor is the same in every row.
typedef struct {
    onset_fold_kind kind;
    uint32_t a, b, factor, total;
    double fixed; // the sum, if it needs no parameters
} onset_fold;

// Its programs take the features and then the lists as inputs, and shared exports as parameters.
typedef struct {
    size_t rows, feature_count, list_count, fold_count;
    const onset_program *gradient; // whose first outputs are the derivatives by the lists
    const onset_program *value;    // of each row; only for Gibbs steps
    double *features;              // a block at a time
    uint32_t *lists;               // a list at a time
    uint32_t *shared;
    onset_fold *folds;
} onset_plate;

// The exports as a chain has them. A total is the derivative by an export, or last, the log
// density.
typedef struct {
    const double *slots;
    const uint32_t *export_slots;
    double *totals;
} onset_exchange;

// Takes features as rows, and has the caller fill in the rest. Close it whatever the status.
onset_status onset_plate_open(onset_plate *plate, const double *features);
void onset_plate_close(onset_plate *plate);

// Works out the folds that read only features.
void onset_plate_fix(onset_plate *plate);

// Numbers of scratch for running one of the plate's programs.
size_t onset_plate_scratch(const onset_plate *plate, const onset_program *program);

typedef struct {
    void (*fold)(const onset_plate *plate, const onset_exchange *exchange, double *scratch);
    // Each of a program's outputs, for every row in turn.
    void (*rows)(const onset_plate *plate, const onset_program *program,
                 const onset_exchange *exchange, double *scratch, double *out);
} onset_plate_kernels;

ONSET_DECLARE_KERNELS(onset_plate_kernels, onset_plates)

#endif
