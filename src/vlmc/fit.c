#include "vlmc/fit.h"

#include <math.h>
#include <stdlib.h>

#include "vlmc/pasts.h"

enum {
    MOST_NODES = 20000000,
    MOST_COUNTS = 200000000,
    RADIX_STEPS = 40, // for each symbol, before a suffix array is the cheaper way
    FEW_STATES = 32,
    POLL_WORK = 1 << 18,
};

typedef struct {
    uint32_t begin, end;
} range;

typedef struct {
    range pasts;
    uint32_t node;
    uint32_t nodes_before, counts_before; // the draft's sizes before the split; 0 until then
} visit;

// How often each symbol occurs, and which do. It is all zero between uses.
typedef struct {
    uint32_t *counts;
    onset_symbol *seen;
    size_t kinds;
} histogram;

typedef struct {
    const onset_symbol *symbols;
    onset_vlmc_limits limits;
    onset_vlmc_tree *tree;
    onset_past *pasts[2]; // radix steps alternate between them
    bool is_sorted;
    uint32_t bits, mask, packed_symbols;
    histogram older, successors;
    visit *stack;
    size_t height, stack_room, node_room, count_room, work;
} grower;

static void *with_room(void *items, size_t *room, size_t needed, size_t size) {
    if (needed <= *room) return items;
    void *grown = realloc(items, 2 * needed * size);
    if (grown) *room = 2 * needed;
    return grown;
}

static onset_status make_room_for_node(grower *self, onset_job *job) {
    onset_vlmc_tree *tree = self->tree;
    if (tree->node_count >= MOST_NODES || tree->count_count >= MOST_COUNTS)
        return onset_job_refuse(job, "the tree would pass 20 million nodes or 200 million counts; "
                                     "raise 'cutoff' or 'min_size', or lower 'max_depth'");
    void *grown =
        with_room(tree->nodes, &self->node_room, tree->node_count + 1, sizeof *tree->nodes);
    if (!grown) return ONSET_NO_MEMORY;
    tree->nodes = grown;
    grown = with_room(tree->counts, &self->count_room, tree->count_count + tree->states,
                      sizeof *tree->counts);
    if (!grown) return ONSET_NO_MEMORY;
    tree->counts = grown;
    grown = with_room(self->stack, &self->stack_room, self->height + 1, sizeof *self->stack);
    if (!grown) return ONSET_NO_MEMORY;
    self->stack = grown;
    return ONSET_OK;
}

static int compare_symbols(const void *a, const void *b) {
    return *(const onset_symbol *)a - *(const onset_symbol *)b;
}

// Counts one field of the packed symbols, and lists its values in order.
static void count_field(const grower *self, const onset_past *pasts, range part, uint32_t shift,
                        histogram *found) {
    uint32_t *restrict counts = found->counts;
    const uint32_t mask = self->mask;
    size_t kinds = 0;
    if (self->limits.states <= FEW_STATES) {
        for (uint32_t i = part.begin; i < part.end; i++) counts[pasts[i].packed >> shift & mask]++;
        for (size_t symbol = 0; symbol <= self->limits.states; symbol++) {
            found->seen[kinds] = (onset_symbol)symbol;
            kinds += counts[symbol] > 0;
        }
    } else {
        for (uint32_t i = part.begin; i < part.end; i++) {
            const onset_symbol symbol = (onset_symbol)(pasts[i].packed >> shift & mask);
            found->seen[kinds] = symbol;
            kinds += counts[symbol]++ == 0;
        }
        qsort(found->seen, kinds, sizeof *found->seen, compare_symbols);
    }
    found->kinds = kinds;
}

// A child with most of its parent's positions is counted by those that it lacks, so no position is
// counted more than log n times.
static void count_by_difference(grower *self, const onset_past *pasts, const visit *parent,
                                range part) {
    histogram *found = &self->successors;
    const onset_vlmc_node *above = self->tree->nodes + parent->node;
    const onset_vlmc_count *counts = self->tree->counts + above->first_count;
    for (size_t j = 0; j < above->successors; j++)
        found->counts[counts[j].symbol] = counts[j].count;
    for (uint32_t i = parent->pasts.begin; i < part.begin; i++)
        found->counts[pasts[i].packed & self->mask]--;
    for (uint32_t i = part.end; i < parent->pasts.end; i++)
        found->counts[pasts[i].packed & self->mask]--;
    found->kinds = 0;
    for (size_t j = 0; j < above->successors; j++)
        if (found->counts[counts[j].symbol]) found->seen[found->kinds++] = counts[j].symbol;
}

static bool may_have_children(const onset_vlmc_limits *limits, const onset_vlmc_node *node) {
    return node->depth < limits->max_depth &&
           (limits->cutoff <= 0 || (node->successors > 1 && node->total >= M_E * limits->cutoff));
}

// Adds a node with the successors just counted, unless neither it nor its subtree can be kept.
static onset_status add_node(grower *self, onset_vlmc_node node, range part, onset_job *job) {
    ONSET_TRY(make_room_for_node(self, job));
    onset_vlmc_tree *tree = self->tree;
    histogram *found = &self->successors;
    const uint32_t index = (uint32_t)tree->node_count;
    node.first_count = (uint32_t)tree->count_count;
    node.successors = (uint16_t)found->kinds;
    for (size_t j = 0; j < found->kinds; j++) {
        const onset_symbol symbol = found->seen[j];
        tree->counts[node.first_count + j] = (onset_vlmc_count){found->counts[symbol], symbol};
        found->counts[symbol] = 0;
    }
    tree->nodes[index] = node;
    onset_vlmc_weigh(tree, index);
    const bool is_open = may_have_children(&self->limits, tree->nodes + index);
    if (is_open) self->stack[self->height++] = (visit){.pasts = part, .node = index};
    if (is_open || index == 0 || tree->nodes[index].statistic >= self->limits.cutoff) {
        tree->node_count++;
        tree->count_count += node.successors;
    }
    return ONSET_OK;
}

static onset_status add_child(grower *self, const onset_past *pasts, const visit *parent,
                              onset_symbol symbol, range part, onset_job *job) {
    const uint32_t size = part.end - part.begin;
    if (symbol == ONSET_GAP || size < self->limits.min_size) return ONSET_OK;
    const onset_vlmc_node *above = self->tree->nodes + parent->node;
    if (size > above->total / 2)
        count_by_difference(self, pasts, parent, part);
    else
        count_field(self, pasts, part, 0, &self->successors);
    const onset_vlmc_node node = {
        .parent = parent->node, .depth = above->depth + 1, .symbol = symbol};
    return add_node(self, node, part, job);
}

// Fetches the next few symbols of each past, so that most steps never look at the sequence.
static void pack(const grower *self, onset_past *pasts, range part, uint32_t depth) {
    const uint32_t bits = self->bits, most = self->packed_symbols;
    for (uint32_t i = part.begin; i < part.end; i++) {
        if (i + 8 < part.end) __builtin_prefetch(self->symbols + pasts[i + 8].position - depth);
        const uint32_t from = pasts[i].position - depth;
        uint32_t packed = 0;
        for (uint32_t j = from < most ? from : most; j > 0; j--)
            packed = (packed | self->symbols[from - j]) << bits;
        pasts[i].packed = packed | (pasts[i].packed & self->mask);
    }
}

static onset_status split_by_radix(grower *self, const visit *parent, onset_job *job) {
    const uint32_t depth = self->tree->nodes[parent->node].depth, mask = self->mask;
    const uint32_t field = depth % self->packed_symbols, shift = (field + 1) * self->bits;
    onset_past *restrict from = self->pasts[depth % 2], *restrict to = self->pasts[1 - depth % 2];
    const range whole = parent->pasts;
    if (field == 0) pack(self, from, whole, depth);
    count_field(self, from, whole, shift, &self->older);
    uint32_t *restrict places = self->older.counts, begin = whole.begin;
    for (size_t j = 0; j < self->older.kinds; j++) {
        const uint32_t size = places[self->older.seen[j]];
        places[self->older.seen[j]] = begin;
        begin += size;
    }
    for (uint32_t i = whole.begin; i < whole.end; i++)
        to[places[from[i].packed >> shift & mask]++] = from[i];
    self->work += whole.end - whole.begin;
    range part = {whole.begin, whole.begin};
    for (size_t j = 0; j < self->older.kinds; j++) {
        const onset_symbol symbol = self->older.seen[j];
        part = (range){part.end, places[symbol]};
        places[symbol] = 0;
        ONSET_TRY(add_child(self, to, parent, symbol, part, job));
    }
    return ONSET_OK;
}

static onset_status split_by_search(grower *self, const visit *parent, onset_job *job) {
    const uint32_t back = self->tree->nodes[parent->node].depth + 1, end = parent->pasts.end;
    const onset_past *pasts = self->pasts[0];
    for (uint32_t begin = parent->pasts.begin; begin < end;) {
        const onset_symbol symbol = self->symbols[pasts[begin].position - back];
        uint32_t last = self->symbols[pasts[end - 1].position - back] == symbol ? end - 1 : begin;
        for (uint32_t left = end - last; left > 1; left -= left / 2)
            last += self->symbols[pasts[last + left / 2].position - back] == symbol ? left / 2 : 0;
        ONSET_TRY(add_child(self, pasts, parent, symbol, (range){begin, last + 1}, job));
        begin = last + 1;
        self->work += 32;
    }
    return ONSET_OK;
}

// The subtree is the end of the draft, so one that is too weak is simply forgotten.
static void close_node(grower *self, const visit *done) {
    onset_vlmc_tree *tree = self->tree;
    onset_vlmc_node *node = tree->nodes + done->node;
    double strongest = -1;
    for (size_t i = done->nodes_before; i < tree->node_count && tree->nodes[i].parent == done->node;
         i++)
        if (tree->nodes[i].strength > strongest) strongest = tree->nodes[i].strength;
    if (strongest > node->strength) node->strength = strongest;
    if (strongest >= self->limits.cutoff) return;
    tree->node_count = done->nodes_before;
    tree->count_count = done->counts_before;
}

// Finishes early if radix steps prove too dear.
static onset_status grow(grower *self, uint32_t count, onset_job *job) {
    onset_vlmc_tree *tree = self->tree;
    tree->node_count = tree->count_count = self->height = self->work = 0;
    count_field(self, self->pasts[0], (range){0, count}, 0, &self->successors);
    ONSET_TRY(add_node(self, (onset_vlmc_node){0}, (range){0, count}, job));
    for (size_t next_poll = 0; self->height > 0;) {
        visit *top = self->stack + self->height - 1;
        if (top->nodes_before) {
            close_node(self, top);
            self->height--;
            continue;
        }
        top->nodes_before = (uint32_t)tree->node_count;
        top->counts_before = (uint32_t)tree->count_count;
        const visit parent = *top; // the stack may move
        ONSET_TRY((self->is_sorted ? split_by_search : split_by_radix)(self, &parent, job));
        if (!self->is_sorted && self->work > (size_t)RADIX_STEPS * count)
            return ONSET_FINISHED_EARLY;
        if (self->work < next_poll) continue;
        next_poll = self->work + POLL_WORK;
        ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}

static onset_status grow_either_way(grower *self, const onset_symbols *symbols, onset_job *job) {
    const uint32_t count = (uint32_t)onset_pasts_list(symbols, self->pasts[0]);
    if (count == 0) return onset_job_refuse(job, "there are no symbols to fit");
    const onset_status status = grow(self, count, job);
    if (status != ONSET_FINISHED_EARLY) return status;
    free(self->pasts[1]);
    self->pasts[1] = NULL;
    self->is_sorted = true;
    ONSET_TRY(onset_pasts_sort(symbols, self->limits.states, self->pasts[0]));
    return grow(self, count, job);
}

onset_status onset_vlmc_fit(const onset_symbols *symbols, const onset_vlmc_limits *limits,
                            onset_vlmc_tree *draft, onset_job *job) {
    grower self = {.symbols = symbols->at, .limits = *limits, .tree = draft, .bits = 1};
    while (limits->states >> self.bits) self.bits++;
    self.mask = (1U << self.bits) - 1;
    self.packed_symbols = 32 / self.bits - 1;
    draft->states = limits->states;
    const size_t bins = limits->states + 2;
    uint32_t *counts = onset_allocate(2 * bins, sizeof *counts);
    onset_symbol *seen = onset_allocate(2 * bins, sizeof *seen);
    for (size_t i = 0; i < 2; i++) self.pasts[i] = calloc(symbols->count + 1, sizeof(onset_past));
    onset_status status = ONSET_NO_MEMORY;
    if (counts && seen && self.pasts[0] && self.pasts[1]) {
        self.older = (histogram){counts, seen, 0};
        self.successors = (histogram){counts + bins, seen + bins, 0};
        status = grow_either_way(&self, symbols, job);
    }
    free(counts);
    free(seen);
    free(self.pasts[0]);
    free(self.pasts[1]);
    free(self.stack);
    return status;
}

void onset_vlmc_free_draft(onset_vlmc_tree *draft) {
    free(draft->nodes);
    free(draft->counts);
    *draft = (onset_vlmc_tree){0};
}
