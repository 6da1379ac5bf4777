#include "vlmc/pasts.h"

#include <divsufsort.h>
#include <stdlib.h>

size_t onset_pasts_list(const onset_symbols *symbols, onset_past *pasts) {
    size_t count = 0;
    for (uint32_t t = 1; t <= symbols->count; t++)
        if (symbols->at[t] != ONSET_GAP) pasts[count++] = (onset_past){t, symbols->at[t]};
    return count;
}

// The library sorts bytes. A wide symbol is two of them, and suffixes that split one are dropped.
onset_status onset_pasts_sort(const onset_symbols *symbols, size_t states, onset_past *pasts) {
    const size_t width = states > UINT8_MAX ? 2 : 1, size = width * symbols->count;
    sauchar_t *text = onset_allocate(size, sizeof *text);
    saidx_t *order = onset_allocate(size, sizeof *order);
    for (size_t i = 0; text && i < symbols->count; i++) {
        const onset_symbol symbol = symbols->at[symbols->count - 1 - i];
        text[width * i] = (sauchar_t)(symbol >> 8);
        text[width * i + width - 1] = (sauchar_t)symbol;
    }
    const bool is_sorted = text && order && divsufsort(text, order, (saidx_t)size) == 0;
    for (size_t i = 0; is_sorted && i < size; i++) {
        if ((size_t)order[i] % width) continue;
        const uint32_t t = (uint32_t)(symbols->count - (size_t)order[i] / width);
        if (symbols->at[t] != ONSET_GAP) *pasts++ = (onset_past){t, symbols->at[t]};
    }
    free(text);
    free(order);
    return is_sorted ? ONSET_OK : ONSET_NO_MEMORY;
}
