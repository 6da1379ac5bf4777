#include "events/marginal.h"

#include <string.h>

#include "events/dirichlet.h"
#include "graph/operations.h"

void onset_marginal_start(onset_marginal *marginal, const onset_tree *tree, double *shares) {
    *marginal = (onset_marginal){.point.shares = shares, .log_sum = -INFINITY};
    memset(shares, 0, tree->effects * sizeof *shares);
}

static void approach(double *means, const double *values, size_t count, double draws) {
    for (size_t i = 0; i < count; i++) means[i] += (values[i] - means[i]) / draws;
}

void onset_marginal_locate(onset_marginal *marginal, const onset_event_chain *chain) {
    const onset_classic_values *drawn = &((const onset_classic_chain *)chain->own)->drawn;
    const double draws = ++marginal->draws;
    approach(&marginal->point.base, &drawn->base, 1, draws);
    approach(marginal->point.shares, drawn->shares, chain->model->tree->effects, draws);
    for (size_t from = 0; from < ONSET_STATES; from++)
        approach(marginal->transitions.from[from].of, chain->transitions.from[from].of,
                 ONSET_STATES, draws);
}

static double log_density_of_point(const onset_marginal *marginal, const onset_event_model *model,
                                   const onset_classic_values *weights,
                                   const onset_transitions *moves) {
    double sum = onset_log_gamma_density(marginal->point.base, weights->base, weights->exposure);
    for (size_t k = 0; k < model->tree->depth; k++) {
        const onset_tree_level *level = &model->tree->levels[k];
        for (size_t i = level->first; i < level->end; i += level->siblings)
            sum += onset_log_dirichlet_density(marginal->point.shares + i, weights->shares + i,
                                               level->siblings);
    }
    for (size_t from = 0; from < model->states; from++) {
        onset_by_state row = model->transition_prior.from[from];
        for (size_t to = 0; to < ONSET_STATES; to++) row.of[to] += moves->from[from].of[to];
        sum +=
            onset_log_dirichlet_density(marginal->transitions.from[from].of, row.of, model->states);
    }
    return sum;
}

void onset_marginal_add(onset_marginal *marginal, const onset_event_chain *chain) {
    const onset_classic_chain *own = chain->own;
    const double term =
        log_density_of_point(marginal, chain->model, &own->conditional, &chain->path.moves);
    marginal->log_sum = fmax(marginal->log_sum, term) + log1p(exp(-fabs(marginal->log_sum - term)));
    marginal->sweeps++;
}

// The sampler's own likelihoods are capped, so these are taken afresh.
static double log_likelihood(onset_event_chain *chain) {
    const onset_event_model *model = chain->model;
    const onset_count_series *series = model->series;
    double sum = 0;
    for (size_t pair = 0; pair < series->pair_count; pair++) {
        const double count = onset_pair_count(series, pair);
        const double rate = chain->rates[series->pairs[pair].cell];
        onset_by_state logs = {{0, -INFINITY, -INFINITY}};
        for (size_t state = ONSET_BURST; state < model->states; state++)
            logs.of[state] = onset_split_log_ratio(&model->classic.size, state, count, rate);
        const double top = fmax(0, fmax(logs.of[ONSET_BURST], logs.of[ONSET_DROP]));
        for (size_t state = 0; state < ONSET_STATES; state++)
            chain->likelihoods[pair].of[state] = exp(logs.of[state] - top);
        sum += series->pair_bins[pair] * (top + count * log(rate) - rate - onset_lgamma(count + 1));
    }
    return sum + onset_path_filter(&chain->path, series, chain->likelihoods, &chain->transitions);
}

double onset_marginal_finish(const onset_marginal *marginal, onset_event_chain *chain) {
    const onset_event_model *model = chain->model;
    const onset_classic_values prior = {model->classic.base_shape, model->classic.base_rate,
                                        model->tree->pseudo_counts};
    onset_classic_place(chain, &marginal->point);
    chain->transitions = marginal->transitions;
    return log_likelihood(chain) +
           log_density_of_point(marginal, model, &prior, &(onset_transitions){0}) -
           (marginal->log_sum - log(marginal->sweeps));
}
