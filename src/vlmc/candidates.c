// Whatever holds for the candidates up to some last one is added to that one's entry, and the
// entries are then summed from the end.
#include "vlmc/candidates.h"

#include <stdlib.h>

enum { POLL_SYMBOLS = 1 << 10 };

typedef struct {
    uint32_t last;       // candidate that keeps the node
    uint32_t heir;       // the nearest ancestor that is kept for longer, or the root
    uint32_t last_whole; // candidate that keeps all its children
} fate;

static uint32_t last_to_keep(const onset_vlmc_candidates *all, double strength) {
    size_t last = 0;
    for (size_t left = all->count; left > 1; left -= left / 2)
        last += all->cutoffs[last + left / 2] <= strength ? left / 2 : 0;
    return (uint32_t)last;
}

static void add_nodes(const onset_vlmc_tree *tree, const onset_vlmc_candidates *all, fate *fates) {
    for (size_t i = 0; i < tree->node_count; i++) {
        const onset_vlmc_node *node = tree->nodes + i;
        const uint32_t last = last_to_keep(all, i ? node->strength : INFINITY);
        fate *above = fates + node->parent;
        fates[i] = (fate){last, above->last > last ? node->parent : above->heir, last};
        if (last < above->last_whole) above->last_whole = last;
        all->log_likelihood[last] += node->statistic;
        all->depth[last] = fmax(all->depth[last], node->depth);
        all->nodes[last]++;
        all->contexts[last]++;
    }
    for (size_t i = 0; i < tree->node_count; i++)
        if (tree->nodes[i].children == tree->states) all->contexts[fates[i].last_whole]--;
    for (size_t j = 0; j < tree->nodes[0].successors; j++) {
        const double count = tree->counts[j].count;
        all->log_likelihood[all->count - 1] += count * log(count / tree->nodes[0].total);
    }
    for (size_t c = all->count - 1; c-- > 0;) {
        all->depth[c] = fmax(all->depth[c], all->depth[c + 1]);
        all->nodes[c] += all->nodes[c + 1];
        all->contexts[c] += all->contexts[c + 1];
    }
}

// Takes one symbol out of the candidates up to `last`.
static void leave_out(const onset_vlmc_reader *reader, const onset_vlmc_candidates *all,
                      const fate *fates, uint32_t node, onset_symbol symbol, size_t last) {
    double own = log(onset_vlmc_probability(reader, node, symbol));
    for (; node != 0 && fates[node].last < last; node = fates[node].heir) {
        const double inherited = log(onset_vlmc_probability(reader, fates[node].heir, symbol));
        all->log_likelihood[fates[node].last] -= own - inherited;
        own = inherited;
    }
    all->log_likelihood[last] -= own;
}

static onset_status leave_out_openings(const onset_vlmc_reader *reader,
                                       const onset_vlmc_candidates *all, const fate *fates,
                                       onset_job *job) {
    uint32_t state = 0;
    for (size_t t = 1, length = 0, last = all->count - 1; t <= all->openings->count; t++) {
        const onset_symbol *latest = all->openings->at + t;
        length = *latest == ONSET_GAP ? 0 : length + 1;
        if (length == 0) last = all->count - 1;
        while (all->to_own_depth && last > 0 && all->depth[last] < (double)length) last--;
        if (length > 0)
            leave_out(reader, all, fates, onset_vlmc_node_of(reader, state), *latest, last);
        state = onset_vlmc_step(reader, state, latest);
        if (t % POLL_SYMBOLS == 0) ONSET_TRY(onset_job_poll(job));
    }
    return ONSET_OK;
}

onset_status onset_vlmc_score_candidates(const onset_vlmc_reader *reader,
                                         const onset_vlmc_candidates *all, onset_job *job) {
    fate *fates = onset_allocate(reader->tree->node_count, sizeof *fates);
    if (!fates) return ONSET_NO_MEMORY;
    for (size_t c = 0; c < all->count; c++)
        all->log_likelihood[c] = all->depth[c] = all->contexts[c] = all->nodes[c] = 0;
    add_nodes(reader->tree, all, fates);
    const onset_status status = leave_out_openings(reader, all, fates, job);
    for (size_t c = all->count - 1; c-- > 0;) all->log_likelihood[c] += all->log_likelihood[c + 1];
    free(fates);
    return status;
}
