#include "events/classic.h"

#include <string.h>

#include "events/dirichlet.h"

// A recurrence divides by the rate.
static const double LEAST_RATE = 1e-30;

static void lay_out(onset_event_chain *chain, onset_arena *arena) {
    const onset_tree *tree = chain->model->tree;
    onset_classic_chain own = {0};
    own.drawn.shares = onset_arena_numbers(arena, tree->effects);
    own.conditional.shares = onset_arena_numbers(arena, tree->effects);
    own.effects = onset_arena_numbers(arena, tree->effects);
    own.sums = onset_arena_numbers(arena, tree->cells);
    own.lacking = onset_arena_numbers(arena, tree->cells);
    chain->own = onset_arena_bytes(arena, sizeof own);
    if (chain->own) memcpy(chain->own, &own, sizeof own);
}

static void start(onset_event_chain *chain) {
    const onset_count_series *series = chain->model->series;
    onset_classic_chain *own = chain->own;
    memcpy(chain->rates, chain->model->rates, series->cells * sizeof(double));
    chain->shape = INFINITY;
    double most_bins = 0;
    for (size_t cell = 0; cell < series->cells; cell++)
        most_bins = fmax(most_bins, series->cell_bins[cell]);
    for (size_t cell = 0; cell < series->cells; cell++)
        own->lacking[cell] = most_bins - series->cell_bins[cell];
    own->conditional.exposure = chain->model->classic.base_rate + most_bins * (double)series->cells;
    for (size_t pair = 0; pair < series->pair_count; pair++)
        chain->likelihoods[pair] = (onset_by_state){{1, 0, 0}};
}

static void weigh(onset_event_chain *chain) {
    const onset_event_model *model = chain->model;
    for (size_t cell = 0; cell < model->series->cells; cell++) {
        const double rate = chain->rates[cell];
        onset_split_bursts(&model->classic.size, model->series, cell, rate, chain->likelihoods);
        if (model->states > ONSET_DROP)
            onset_split_drops(&model->classic.size, model->series, cell, rate, chain->likelihoods);
    }
}

static double draw_poisson(onset_stream *stream, double mean) {
    if (mean > ONSET_MAX_COUNT_PARAMETER)
        return round(mean + sqrt(mean) * onset_stream_normal(stream));
    const onset_address at = onset_stream_address(stream);
    return onset_random_poisson(&at, 0, mean);
}

// The prior is conjugate only if all cells have equally many bins, so the counts that a cell lacks,
// in gaps or outside the series, are drawn too.
static void sum_poisson_parts(onset_event_chain *chain) {
    const onset_count_series *series = chain->model->series;
    onset_classic_chain *own = chain->own;
    for (size_t cell = 0; cell < series->cells; cell++) {
        const double lacking = own->lacking[cell] * chain->rates[cell];
        own->sums[cell] =
            series->cell_sums[cell] + (lacking > 0 ? draw_poisson(&chain->stream, lacking) : 0);
    }
    for (size_t k = 0; k < chain->path.run_count; k++) {
        const onset_state_run run = chain->path.runs[k];
        for (size_t bin = run.first; bin < run.end; bin++) {
            const size_t pair = series->pair_of[bin];
            if (pair == series->pair_count) continue;
            const size_t cell = series->pairs[pair].cell;
            const double count = onset_pair_count(series, pair);
            const double part =
                onset_split_draw(&chain->model->classic.size, run.state, count, chain->rates[cell],
                                 onset_stream_uniform(&chain->stream));
            own->sums[cell] += part - count;
        }
    }
}

void onset_classic_place(onset_event_chain *chain, const onset_classic_values *values) {
    const onset_tree *tree = chain->model->tree;
    double *effects = ((onset_classic_chain *)chain->own)->effects;
    for (size_t k = 0; k < tree->depth; k++) {
        const onset_tree_level *level = &tree->levels[k];
        // A group of days divides its share among them.
        for (size_t i = level->first; i < level->end; i++)
            effects[i] = values->shares[i] * (double)level->parts / (k == 0 ? tree->ties[i] : 1);
    }
    chain->base = values->base;
    for (size_t cell = 0; cell < tree->cells; cell++) chain->rates[cell] = values->base;
    onset_tree_apply(tree, effects, chain->rates);
    for (size_t cell = 0; cell < tree->cells; cell++)
        if (chain->rates[cell] < LEAST_RATE) chain->rates[cell] = LEAST_RATE;
}

static void update(onset_event_chain *chain, double adaptation) {
    (void)adaptation;
    const onset_tree *tree = chain->model->tree;
    onset_classic_chain *own = chain->own;
    sum_poisson_parts(chain);
    own->conditional.base = chain->model->classic.base_shape;
    for (size_t cell = 0; cell < tree->cells; cell++) own->conditional.base += own->sums[cell];
    own->drawn.base =
        onset_stream_gamma(&chain->stream, own->conditional.base) / own->conditional.exposure;
    double *weights = own->conditional.shares;
    for (size_t k = 0; k < tree->depth; k++) {
        const onset_tree_level *level = &tree->levels[k];
        onset_tree_gather(tree, k, own->sums, weights);
        for (size_t i = level->first; i < level->end; i++) weights[i] += tree->pseudo_counts[i];
        for (size_t i = level->first; i < level->end; i += level->siblings)
            onset_stream_dirichlet(&chain->stream, weights + i, level->siblings,
                                   own->drawn.shares + i);
    }
    onset_classic_place(chain, &own->drawn);
}

static double log_ratio(const onset_event_model *model, size_t state, size_t pair, double rate,
                        double shape) {
    (void)shape;
    return onset_split_log_ratio(&model->classic.size, state, onset_pair_count(model->series, pair),
                                 rate);
}

const onset_event_background onset_classic_background = {
    .lay_out = lay_out, .start = start, .weigh = weigh, .update = update, .log_ratio = log_ratio};
