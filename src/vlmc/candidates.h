// Scores every pruning of a tree at once. Without smoothing, the log likelihood of the counted
// symbols is the root's plus the statistics of the nodes that are kept, so only the symbols which
// a likelihood leaves out need be read.
#ifndef ONSET_VLMC_CANDIDATES_H
#define ONSET_VLMC_CANDIDATES_H

#include "vlmc/reader.h"

typedef struct {
    const double *cutoffs; // ascending; the first keeps the whole tree
    size_t count;
    // The symbols to leave out, none further into its stretch than the tree is deep.
    const onset_symbols *openings;
    bool to_own_depth; // a candidate leaves out only as many of each stretch as it is deep
    double *log_likelihood, *depth, *contexts, *nodes; // one for each cutoff
} onset_vlmc_candidates;

onset_status onset_vlmc_score_candidates(const onset_vlmc_reader *reader,
                                         const onset_vlmc_candidates *all, onset_job *job);

#endif
