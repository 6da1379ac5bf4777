// The positions of a sequence, which a fit groups by ever more of their pasts.
#ifndef ONSET_VLMC_PASTS_H
#define ONSET_VLMC_PASTS_H

#include "vlmc/tree.h"

typedef struct {
    uint32_t position;
    uint32_t packed; // the symbol there in the lowest bits, and room for a few that precede it
} onset_past;

// Lists the positions that are not gaps, and returns how many there are.
size_t onset_pasts_list(const onset_symbols *symbols, onset_past *pasts);

// The same, in the order of their pasts read backwards. This is a suffix array.
onset_status onset_pasts_sort(const onset_symbols *symbols, size_t states, onset_past *pasts);

#endif
