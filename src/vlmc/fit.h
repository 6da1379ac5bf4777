// Grows and prunes a context tree in one pass, depth first, so the unpruned tree is never held.
//
// A node is a range of positions, and a radix step splits it into its children. Two facts end the
// descent early: below a node with one successor every statistic is 0, and below a node of N
// positions none exceeds N / e. Long repeats would make radix steps quadratic, so once those have
// cost as much as a suffix array the fit starts again from one, where a split is a binary search.
#ifndef ONSET_VLMC_FIT_H
#define ONSET_VLMC_FIT_H

#include "vlmc/tree.h"

typedef struct {
    size_t states, min_size, max_depth;
    double cutoff;
} onset_vlmc_limits;

// The draft holds every node that the cutoff keeps, and some that pruning has yet to remove. It
// must be freed whatever the status.
onset_status onset_vlmc_fit(const onset_symbols *symbols, const onset_vlmc_limits *limits,
                            onset_vlmc_tree *draft, onset_job *job);

void onset_vlmc_free_draft(onset_vlmc_tree *draft);

#endif
