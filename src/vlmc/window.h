// The latest symbols of a stream, side by side as a reader needs them.
#ifndef ONSET_VLMC_WINDOW_H
#define ONSET_VLMC_WINDOW_H

#include "vlmc/reader.h"

typedef struct {
    size_t depth, count;
    onset_symbol *at; // at[0] is a gap, and at[count] the latest
} onset_window;

static inline size_t onset_window_room(size_t depth) { return 2 * depth + 256; }

static inline const onset_symbol *onset_window_push(onset_window *window, onset_symbol symbol) {
    if (window->count + 1 == onset_window_room(window->depth)) {
        memcpy(window->at + 1, window->at + 1 + window->count - window->depth,
               window->depth * sizeof symbol);
        window->count = window->depth;
    }
    window->at[++window->count] = symbol;
    return window->at + window->count;
}

#endif
