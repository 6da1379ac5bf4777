#include "mixture/assignment.h"

#include <math.h>

enum { NONE = ONSET_MOST_COMPONENTS };

typedef struct {
    double price, distance;
    size_t owner;    // its row
    size_t previous; // the column before it on the shortest path
    bool is_reached;
} column;

// Relaxes the paths that go on through `from`, whose row is `costs`, and returns the nearest column
// that has not been reached.
static size_t extend(column *columns, size_t count, const double *costs, size_t from) {
    const double base =
        from == NONE ? 0 : columns[from].distance - costs[from] + columns[from].price;
    size_t nearest = NONE;
    for (size_t j = 0; j < count; j++) {
        column *next = &columns[j];
        if (next->is_reached) continue;
        const double distance = base + costs[j] - next->price;
        if (distance < next->distance) {
            next->distance = distance;
            next->previous = from;
        }
        if (nearest == NONE || next->distance < columns[nearest].distance) nearest = j;
    }
    return nearest;
}

static void add_row(column *columns, size_t count, const double *costs, size_t row) {
    for (size_t j = 0; j < count; j++)
        columns[j] = (column){columns[j].price, INFINITY, columns[j].owner, NONE, false};
    size_t end = extend(columns, count, costs + row * count, NONE);
    while (columns[end].owner != NONE) {
        columns[end].is_reached = true;
        end = extend(columns, count, costs + columns[end].owner * count, end);
    }
    for (size_t j = 0; j < count; j++)
        if (columns[j].is_reached) columns[j].price += columns[j].distance - columns[end].distance;
    for (; columns[end].previous != NONE; end = columns[end].previous)
        columns[end].owner = columns[columns[end].previous].owner;
    columns[end].owner = row;
}

void onset_assign(const double *costs, size_t count, size_t *columns) {
    column all[ONSET_MOST_COMPONENTS + 1];
    all[NONE] = (column){.owner = NONE, .previous = NONE};
    for (size_t j = 0; j < count; j++) all[j] = all[NONE];
    for (size_t row = 0; row < count; row++) add_row(all, count, costs, row);
    for (size_t j = 0; j < count; j++) columns[all[j].owner] = j;
}
