#include "core/sort.h"

#include <stdint.h>
#include <string.h>

enum { DIGITS = 8, RADIX = 256 };

// Ordered as the values are.
static uint64_t key_of(double value) {
    uint64_t bits;
    value += 0; // makes -0 into 0
    memcpy(&bits, &value, sizeof bits);
    return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

void onset_sort(onset_ranked *items, onset_ranked *spare, size_t count) {
    size_t starts[DIGITS][RADIX] = {{0}};
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = key_of(items[i].value);
        for (int digit = 0; digit < DIGITS; digit++) starts[digit][key >> 8 * digit & 0xff]++;
    }
    onset_ranked *from = items, *to = spare;
    for (int digit = 0; digit < DIGITS && count > 0; digit++) {
        size_t *start = starts[digit];
        if (start[key_of(from->value) >> 8 * digit & 0xff] == count) continue;
        for (size_t bucket = 0, sum = 0; bucket < RADIX; bucket++) {
            sum += start[bucket];
            start[bucket] = sum - start[bucket];
        }
        for (size_t i = 0; i < count; i++)
            to[start[key_of(from[i].value) >> 8 * digit & 0xff]++] = from[i];
        onset_ranked *filled = to;
        to = from;
        from = filled;
    }
    if (from != items) memcpy(items, from, count * sizeof *items);
}
