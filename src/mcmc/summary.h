// Estimates and diagnostics for each variable of some chains.
#ifndef ONSET_MCMC_SUMMARY_H
#define ONSET_MCMC_SUMMARY_H

#include "core/job.h"

// The columns of a summary. All but the first two are NaN for a variable that is not always finite.
typedef enum {
    ONSET_SUMMARY_MEAN,
    ONSET_SUMMARY_SD,
    ONSET_SUMMARY_RHAT,
    ONSET_SUMMARY_RHAT_BASIC,
    ONSET_SUMMARY_ESS_BULK,
    ONSET_SUMMARY_ESS_TAIL,
    ONSET_SUMMARY_ESS_BASIC,
    ONSET_SUMMARY_HPD_LOWER,
    ONSET_SUMMARY_HPD_UPPER,
    ONSET_SUMMARY_QUANTILES, // at 2.5, 25, 50, 75 and 97.5%
    ONSET_SUMMARY_SIZE = ONSET_SUMMARY_QUANTILES + 5
} onset_summary_column;

typedef struct {
    const double *const *chains; // each with a row of variables for each draw
    size_t chain_count, length, variables;
    double mass; // of the HPD interval
} onset_sample;

// Gives a row for each variable.
onset_status onset_summarise(const onset_sample *sample, double *rows, onset_job *job);

#endif
