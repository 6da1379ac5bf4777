#include "detect/particles/strata.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    double key;
    size_t row;
} draw;

typedef struct {
    const double *rows;
    size_t width;
    double *next;
} thinning;

// Hoare's selection: puts the `lower` least keys first.
static void split(draw *draws, ptrdiff_t count, ptrdiff_t lower) {
    for (ptrdiff_t left = 0, right = count - 1; left < right;) {
        const double pivot = draws[lower].key;
        ptrdiff_t i = left, j = right;
        while (i <= j) {
            while (draws[i].key < pivot) i++;
            while (pivot < draws[j].key) j--;
            if (i > j) break;
            const draw swapped = draws[i];
            draws[i++] = draws[j];
            draws[j--] = swapped;
        }
        if (j < lower) left = i;
        if (lower < i) right = j;
    }
}

static void thin(thinning *self, draw *draws, size_t count, size_t cells, size_t axis) {
    if (cells == 1) {
        size_t earliest = draws[0].row;
        for (size_t i = 1; i < count; i++)
            if (draws[i].row < earliest) earliest = draws[i].row;
        memcpy(self->next, self->rows + earliest * self->width, self->width * sizeof(double));
        self->next += self->width;
        return;
    }
    const size_t lower = count * (cells / 2) / cells, next_axis = (axis + 1) % self->width;
    for (size_t i = 0; i < count; i++) draws[i].key = self->rows[draws[i].row * self->width + axis];
    split(draws, (ptrdiff_t)count, (ptrdiff_t)lower);
    thin(self, draws, lower, cells / 2, next_axis);
    thin(self, draws + lower, count - lower, cells - cells / 2, next_axis);
}

onset_status onset_stratify(const double *rows, size_t row_count, size_t width, size_t count,
                            double *kept) {
    draw *draws = onset_allocate(row_count, sizeof *draws);
    if (!draws) return ONSET_NO_MEMORY;
    for (size_t i = 0; i < row_count; i++) draws[i].row = i;
    thinning self = {.rows = rows, .width = width};
    self.next = kept;
    thin(&self, draws, row_count, count, 0);
    free(draws);
    return ONSET_OK;
}
