// Sums over a finite grid of states: the corners of a binary or spin space, or a box of counts.
#ifndef ONSET_DENSITY_GRID_H
#define ONSET_DENSITY_GRID_H

#include "core/function.h"

// Coordinate j takes the values first[j] + step * (0 .. size[j] - 1). The first changes fastest.
typedef struct {
    size_t dim;
    const double *first, *size;
    double step;
} onset_grid;

size_t onset_grid_count(const onset_grid *grid);

// Every state, as rows.
void onset_grid_states(const onset_grid *grid, double *rows);

// The log of the sum of exp(log_density) over the grid.
onset_status onset_grid_log_sum(const onset_grid *grid, const onset_function *log_density,
                                double *result, onset_job *job);

#endif
