// Lays an object's arrays out in one piece of memory. Run the same code twice: on an arena with no
// memory, to learn the size, and then on one that has it.
#ifndef ONSET_CORE_ARENA_H
#define ONSET_CORE_ARENA_H

#include <stddef.h>

typedef struct {
    char *memory; // on a cache line, or NULL
    size_t used;
} onset_arena;

static inline void *onset_arena_bytes(onset_arena *arena, size_t bytes) {
    void *taken = arena->memory ? arena->memory + arena->used : NULL;
    arena->used += (bytes + 63) / 64 * 64;
    return taken;
}

static inline double *onset_arena_numbers(onset_arena *arena, size_t count) {
    return onset_arena_bytes(arena, count * sizeof(double));
}

static inline size_t onset_larger(size_t a, size_t b) { return a > b ? a : b; }
static inline size_t onset_smaller(size_t a, size_t b) { return a < b ? a : b; }

#endif
