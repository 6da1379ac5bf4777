// The posterior of the number of components, with its Monte Carlo error, from the chains' visits.
#ifndef ONSET_MIXTURE_TALLY_H
#define ONSET_MIXTURE_TALLY_H

#include "mixture/chain.h"

typedef struct {
    double *probabilities, *errors, *occupied; // the caller's, from one component
    double ess, rhat; // of the number of components; NaN if it never varies, in or between chains
    onset_move_counts moves;
} onset_mixture_tally;

onset_status onset_mixture_count(const onset_mixture_run *run, const onset_mixture_chain *chains,
                                 onset_mixture_tally *tally);

#endif
