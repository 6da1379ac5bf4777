// A sampler that picks rows of a table: evenly, or by weight with Walker's alias method. The row
// picked depends on the draw's address and the weights alone, so a table of observations and a
// table of their scores pick alike.
#ifndef ONSET_CORE_TABLE_H
#define ONSET_CORE_TABLE_H

#include "core/function.h"

// A cell gives its own row if a 32-bit coin is below `keep`, and else the other.
typedef struct {
    uint32_t keep, other;
} onset_alias;

typedef struct {
    onset_function function;
    const double *rows; // borrowed
    size_t count;
    onset_alias *aliases; // NULL for equal weights
} onset_table;

// `weights` is NULL, or holds numbers that are finite, not negative and not all zero.
onset_status onset_table_open(onset_table *table, const double *rows, size_t count, size_t width,
                              const double *weights);
void onset_table_close(onset_table *table);

#endif
