#include "vlmc/reader.h"

#include "core/arena.h"

double onset_vlmc_probability(const onset_vlmc_reader *reader, uint32_t node, onset_symbol symbol) {
    const onset_vlmc_tree *tree = reader->tree;
    return (onset_vlmc_count_of(tree, node, symbol) + reader->smoothing) /
           (tree->nodes[node].total + reader->smoothing * (double)tree->states);
}

uint32_t onset_vlmc_walk(const onset_vlmc_tree *tree, const onset_symbol *latest) {
    uint32_t node = 0;
    for (; tree->nodes[node].children > 0; latest--) {
        const uint32_t child = onset_vlmc_child(tree, node, *latest);
        if (child == 0) break;
        node = child;
    }
    return node;
}

onset_symbol onset_vlmc_draw_at(const onset_vlmc_reader *reader, uint32_t node, uint32_t ticket) {
    const onset_vlmc_node *self = reader->tree->nodes + node;
    const double states = (double)reader->tree->states;
    double mass = (ticket + 0.5) / ONSET_TICKETS * (self->total + reader->smoothing * states);
    if (mass >= self->total)
        return (onset_symbol)fmin(1 + (mass - self->total) / reader->smoothing, states);
    const onset_vlmc_count *successor = reader->tree->counts + self->first_count;
    for (; mass >= successor->count; successor++) mass -= successor->count;
    return successor->symbol;
}

uint32_t onset_vlmc_state_after(const onset_vlmc_reader *reader, const onset_symbol *at,
                                size_t count) {
    if (!reader->moves) return onset_vlmc_walk(reader->tree, at + count);
    uint32_t state = 0;
    for (size_t t = count - onset_smaller(count, reader->tree->depth) + 1; t <= count; t++)
        state = onset_vlmc_step(reader, state, at + t);
    return state;
}

// The last position of a stretch of work that is soon over.
static size_t block_end(const onset_vlmc_reader *reader, size_t first, size_t count) {
    const size_t cost = reader->moves ? 16 : 16 + reader->tree->depth + reader->tree->states / 16;
    return onset_smaller(first + (1 << 20) / cost, count);
}

onset_status onset_vlmc_score(const onset_vlmc_reader *reader, const onset_symbols *symbols,
                              size_t skipped, onset_vlmc_likelihood *found, onset_job *job) {
    onset_vlmc_likelihood sums = {0};
    uint32_t state = 0;
    for (size_t t = 1, length = 0; t <= symbols->count;) {
        double block = 0;
        for (const size_t last = block_end(reader, t, symbols->count); t <= last; t++) {
            length = symbols->at[t] == ONSET_GAP ? 0 : length + 1;
            sums.present += length > 0;
            sums.stretches += length == 1;
            if (length > skipped) {
                block += onset_vlmc_log(reader, state, symbols->at[t]);
                sums.scored++;
            }
            state = onset_vlmc_step(reader, state, symbols->at + t);
        }
        sums.value += block;
        ONSET_TRY(onset_job_poll(job));
    }
    *found = sums;
    return ONSET_OK;
}

// Each node takes its positions over from its parent.
double onset_vlmc_score_counts(const onset_vlmc_reader *reader) {
    const onset_vlmc_tree *tree = reader->tree;
    double sum = 0;
    for (uint32_t i = 0; i < tree->node_count; i++) {
        const onset_vlmc_node *node = tree->nodes + i;
        for (size_t j = 0; j < node->successors; j++) {
            const onset_vlmc_count next = tree->counts[node->first_count + j];
            const double above = i ? onset_vlmc_probability(reader, node->parent, next.symbol) : 1;
            sum += next.count * log(onset_vlmc_probability(reader, i, next.symbol) / above);
        }
    }
    return sum;
}

onset_status onset_vlmc_trace(const onset_vlmc_reader *reader, const onset_symbols *symbols,
                              double *nodes, onset_job *job) {
    uint32_t state = 0;
    for (size_t t = 0; t <= symbols->count;) {
        for (const size_t last = block_end(reader, t, symbols->count); t <= last; t++) {
            state = onset_vlmc_step(reader, state, symbols->at + t);
            nodes[t] = onset_vlmc_node_of(reader, state);
        }
        ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}

onset_status onset_vlmc_simulate(const onset_vlmc_reader *reader, onset_symbols *symbols,
                                 size_t given, onset_address from, onset_job *job) {
    onset_tickets tickets = {.at = from};
    uint32_t state = onset_vlmc_state_after(reader, symbols->at, given);
    for (size_t t = given + 1; t <= symbols->count;) {
        for (const size_t last = block_end(reader, t, symbols->count); t <= last; t++) {
            symbols->at[t] = onset_vlmc_draw(reader, state, onset_next_ticket(&tickets));
            state = onset_vlmc_step(reader, state, symbols->at + t);
        }
        ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}
