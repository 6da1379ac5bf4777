// A reader's tables. The next node can depend on more of the past than this one holds, so the
// states are the tree's words together with all their prefixes.
#include <stdlib.h>

#include "core/arena.h"
#include "vlmc/reader.h"

enum { MOST_MOVES = 1 << 24, SPARE_WORDS = 1 << 16, WORDS_FOR_NODE = 16, POLL_WORDS = 1 << 10 };

typedef struct {
    uint32_t suffix, prefix; // the word without its oldest symbol, and without its newest
    uint32_t node;           // if the word is one of the tree's
    onset_symbol newest;
} word;

typedef struct {
    size_t states, count, room;
    word *words;
    uint32_t *longer;  // by word, then older symbol; 0 for none
    uint32_t *pending; // room for the tree's depth
    uint32_t *word_of_node;
} lexicon;

// Puts an older symbol before a word, and before each of its prefixes. Gives 0 if there is no room.
static uint32_t extend(lexicon *self, uint32_t shorter, onset_symbol older) {
    size_t height = 0;
    uint32_t found;
    while (!(found = self->longer[shorter * self->states + older - 1])) {
        self->pending[height++] = shorter;
        if (shorter == 0) break;
        shorter = self->words[shorter].prefix;
    }
    if (self->count + height > self->room) return 0;
    while (height > 0) {
        shorter = self->pending[--height];
        self->words[self->count] = (word){.suffix = shorter,
                                          .prefix = found,
                                          .newest = shorter ? self->words[shorter].newest : older};
        found = self->longer[shorter * self->states + older - 1] = (uint32_t)self->count++;
    }
    return found;
}

static bool list_words(lexicon *self, const onset_vlmc_tree *tree) {
    for (uint32_t i = 1; i < tree->node_count; i++) {
        const onset_vlmc_node *node = tree->nodes + i;
        self->word_of_node[i] = extend(self, self->word_of_node[node->parent], node->symbol);
        if (!self->word_of_node[i]) return false;
        self->words[self->word_of_node[i]].node = i;
    }
    return true;
}

static void set_law(onset_vlmc_reader *reader, size_t state, uint32_t node) {
    const size_t states = reader->tree->states;
    double sum = 0;
    for (size_t j = 0; j < states; j++) {
        const double probability = onset_vlmc_probability(reader, node, (onset_symbol)(j + 1));
        sum += probability;
        reader->logs[state + j] = probability > 0 ? log(probability) : -INFINITY;
        reader->moves[state + j].bound = (uint32_t)(sum * ONSET_TICKETS + 0.5);
    }
}

// What a word lacks it takes from its suffix, which comes before it.
static onset_status fill_tables(onset_vlmc_reader *reader, const lexicon *all, onset_job *job) {
    const size_t states = all->states;
    reader->move_count = all->count * states;
    reader->moves = onset_allocate(reader->move_count, sizeof *reader->moves);
    reader->logs = onset_allocate(reader->move_count, sizeof *reader->logs);
    reader->nodes = onset_allocate(all->count, sizeof *reader->nodes);
    if (!reader->moves || !reader->logs || !reader->nodes) return ONSET_NO_MEMORY;
    for (size_t i = 1; i < all->count; i++)
        reader->moves[all->words[i].prefix * states + all->words[i].newest - 1].next =
            (uint32_t)(i * states);
    set_law(reader, 0, 0);
    for (size_t i = 1; i < all->count; i++) {
        const word self = all->words[i];
        for (size_t j = 0, own = i * states, other = self.suffix * states; j < states; j++) {
            const uint32_t next = reader->moves[own + j].next;
            reader->moves[own + j] = reader->moves[other + j];
            reader->logs[own + j] = reader->logs[other + j];
            if (next) reader->moves[own + j].next = next;
        }
        reader->nodes[i] = self.node ? self.node : reader->nodes[self.suffix];
        if (self.node) set_law(reader, i * states, self.node);
        if (i % POLL_WORDS == 0) ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}

onset_status onset_vlmc_tabulate(onset_vlmc_reader *reader, onset_job *job) {
    const onset_vlmc_tree *tree = reader->tree;
    lexicon all = {.states = tree->states, .count = 1};
    all.room =
        onset_smaller(MOST_MOVES / tree->states, WORDS_FOR_NODE * tree->node_count + SPARE_WORDS);
    if (tree->node_count > all.room) return ONSET_OK;
    // Most of this room is never touched.
    all.words = calloc(all.room, sizeof *all.words);
    all.longer = calloc(all.room * all.states, sizeof *all.longer);
    all.pending = onset_allocate(tree->depth + 1, sizeof *all.pending);
    all.word_of_node = onset_allocate(tree->node_count, sizeof *all.word_of_node);
    onset_status status = ONSET_NO_MEMORY;
    if (all.words && all.longer && all.pending && all.word_of_node)
        status = list_words(&all, tree) ? fill_tables(reader, &all, job) : ONSET_OK;
    if (status != ONSET_OK) onset_vlmc_free_tables(reader);
    free(all.words);
    free(all.longer);
    free(all.pending);
    free(all.word_of_node);
    return status;
}

void onset_vlmc_free_tables(onset_vlmc_reader *reader) {
    free(reader->moves);
    free(reader->logs);
    free(reader->nodes);
    *reader = (onset_vlmc_reader){.tree = reader->tree, .smoothing = reader->smoothing};
}
