// Follows a sequence through a context tree. Where its tables are small enough the reader is an
// Aho-Corasick automaton of the tree's words, and a symbol costs one look-up at any depth.
// Otherwise it walks down from the root, and its state is the node itself. State 0 has no past.
#ifndef ONSET_VLMC_READER_H
#define ONSET_VLMC_READER_H

#include <math.h>

#include "core/random_bits.h"
#include "vlmc/tree.h"

// A ticket is uniform below this.
#define ONSET_TICKETS 0x1p31

typedef struct {
    uint32_t next;  // a state, which is the place of its first move
    uint32_t bound; // tickets below it draw this symbol or an earlier one
} onset_vlmc_move;

typedef struct {
    const onset_vlmc_tree *tree;
    double smoothing;       // added to every count
    onset_vlmc_move *moves; // by state, then symbol; NULL for a reader that walks
    double *logs;           // likewise, of the probabilities
    uint32_t *nodes;        // by state
    size_t move_count;
} onset_vlmc_reader;

// Builds the tables, unless they would be too large.
onset_status onset_vlmc_tabulate(onset_vlmc_reader *reader, onset_job *job);
void onset_vlmc_free_tables(onset_vlmc_reader *reader);

double onset_vlmc_probability(const onset_vlmc_reader *reader, uint32_t node, onset_symbol symbol);
uint32_t onset_vlmc_walk(const onset_vlmc_tree *tree, const onset_symbol *latest);
onset_symbol onset_vlmc_draw_at(const onset_vlmc_reader *reader, uint32_t node, uint32_t ticket);

// The state after at[1..count], where at[0] is a gap.
uint32_t onset_vlmc_state_after(const onset_vlmc_reader *reader, const onset_symbol *at,
                                size_t count);

// The earlier symbols must lie before `latest`, back to a gap or to the tree's depth.
static inline uint32_t onset_vlmc_step(const onset_vlmc_reader *reader, uint32_t state,
                                       const onset_symbol *latest) {
    if (!reader->moves) return onset_vlmc_walk(reader->tree, latest);
    return *latest == ONSET_GAP ? 0 : reader->moves[state + *latest - 1].next;
}

static inline uint32_t onset_vlmc_node_of(const onset_vlmc_reader *reader, uint32_t state) {
    return reader->moves ? reader->nodes[state / reader->tree->states] : state;
}

static inline double onset_vlmc_log(const onset_vlmc_reader *reader, uint32_t state,
                                    onset_symbol symbol) {
    return reader->moves ? reader->logs[state + symbol - 1]
                         : log(onset_vlmc_probability(reader, state, symbol));
}

static inline onset_symbol onset_vlmc_draw(const onset_vlmc_reader *reader, uint32_t state,
                                           uint32_t ticket) {
    if (!reader->moves) return onset_vlmc_draw_at(reader, state, ticket);
    const onset_vlmc_move *moves = reader->moves + state;
    size_t passed = 0, left = reader->tree->states;
    // Comparisons that do not wait for each other beat a search.
    if (left == 4)
        return (onset_symbol)(1 + (moves[0].bound <= ticket) + (moves[1].bound <= ticket) +
                              (moves[2].bound <= ticket));
    for (; left > 1; left -= left / 2)
        passed += left / 2 & -(size_t)(moves[passed + left / 2 - 1].bound <= ticket);
    return (onset_symbol)(passed + 1);
}

// The tickets of one stream, in order.
typedef struct {
    onset_address at;
    uint32_t words[ONSET_GROUP];
} onset_tickets;

static inline uint32_t onset_next_ticket(onset_tickets *tickets) {
    const uint64_t index = tickets->at.index++;
    if (index % ONSET_GROUP == 0) {
        const threefry4x64_ctr_t bits =
            onset_random_bits(tickets->at.key, tickets->at.stream, index / ONSET_GROUP, 0, 0);
        for (size_t j = 0; j < ONSET_GROUP; j++)
            tickets->words[j] = (uint32_t)(bits.v[j / 2] >> (j % 2 * 32)) >> 1;
    }
    return tickets->words[index % ONSET_GROUP];
}

// The log likelihood of all but the first `skipped` symbols of each stretch between gaps.
typedef struct {
    double value;
    size_t scored, present, stretches;
} onset_vlmc_likelihood;

onset_status onset_vlmc_score(const onset_vlmc_reader *reader, const onset_symbols *symbols,
                              size_t skipped, onset_vlmc_likelihood *found, onset_job *job);

// That of all the symbols which the tree has counted, from the counts alone.
double onset_vlmc_score_counts(const onset_vlmc_reader *reader);

// The node that predicts each position, and the one past the end.
onset_status onset_vlmc_trace(const onset_vlmc_reader *reader, const onset_symbols *symbols,
                              double *nodes, onset_job *job);

// Draws the symbols after the first `given`. The index of `from` is a multiple of ONSET_GROUP.
onset_status onset_vlmc_simulate(const onset_vlmc_reader *reader, onset_symbols *symbols,
                                 size_t given, onset_address from, onset_job *job);

#endif
