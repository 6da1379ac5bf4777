#include "events/overdispersed.h"

#include <math.h>
#include <string.h>

#include "core/vector.h"
#include "events/negative_binomial.h"

enum { STEPS_IN_A_SWEEP = 2, FEW_VALUES = 2000 };

// The shape of the gamma distribution of what an event adds to a bin's mean.
static const double EVENT_SHAPE = 5;

// So many of an event's counts may be of any size beyond its mean. Without them, one wild count
// would sooner bend the background than be called an event.
static const double WILD_SHARE = 0.01;

// The best step of a random walk in one dimension, in sds, and how often it is taken.
static const double STEP = 2.4, ACCEPTANCE = 0.44;

// By cell. The log probability of n in a normal bin is its coefficient - n * slope - offset.
typedef struct {
    double *slopes, *offsets;
} cell_terms;

typedef struct {
    double *effects, *steps, *gains, *trials, *thresholds; // by effect
    double *bins, *sums, *trial_rates, *by_cell;           // by cell; the first two of normal bins
    cell_terms terms, trial_terms;
    double *value_bins, *coefficients, *trial_coefficients, *spare; // by distinct count
    double shape_step;
} own_part;

static double with_wild_counts(double log_probability, double wild_probability) {
    const double tame = log_probability + log1p(-WILD_SHARE);
    if (wild_probability == 0) return tame;
    return log(exp(tame) + WILD_SHARE * wild_probability);
}

static double event_log_likelihood(const onset_event_model *model, size_t state, size_t pair) {
    const size_t cell = model->series->pairs[pair].cell;
    const double count = onset_pair_count(model->series, pair), rate = model->rates[cell];
    const double size = model->overdispersed.event_sizes[cell], raised = rate + size;
    const double shape = model->overdispersed.shape;
    const double spread = rate * rate / shape + size * size / EVENT_SHAPE;
    if (state == ONSET_BURST) {
        // Never a larger shape than the background's, whose tail would then be the heavier.
        const double own_shape = fmin(raised * raised / spread, shape), least = ceil(raised);
        return with_wild_counts(onset_negative_binomial_log(count, raised, own_shape),
                                count >= least ? least / (count * (count + 1)) : 0);
    }
    // A drop divides the rate by what a burst multiplies it by.
    const double lowered = rate * rate / raised, most = floor(lowered);
    return with_wild_counts(
        onset_negative_binomial_log(count, lowered, fmax(1, rate * rate / spread)),
        count <= most ? 1 / (most + 1) : 0);
}

// Holds the events' likelihoods as multiples of the larger, and in the normal state's place its
// log.
static void prepare(const onset_event_model *model, onset_by_state *prepared) {
    for (size_t pair = 0; pair < model->series->pair_count; pair++) {
        const double burst = event_log_likelihood(model, ONSET_BURST, pair);
        const double drop =
            model->states > ONSET_DROP ? event_log_likelihood(model, ONSET_DROP, pair) : -INFINITY;
        const double top = fmax(burst, drop);
        prepared[pair] = (onset_by_state){{top, exp(burst - top), exp(drop - top)}};
    }
}

static void lay_out(onset_event_chain *chain, onset_arena *arena) {
    const onset_event_model *model = chain->model;
    own_part own = {0};
    double **by_effect[] = {&own.effects, &own.steps, &own.gains, &own.trials, &own.thresholds};
    double **by_cell[] = {
        &own.bins,         &own.sums,          &own.trial_rates,        &own.by_cell,
        &own.terms.slopes, &own.terms.offsets, &own.trial_terms.slopes, &own.trial_terms.offsets};
    double **by_value[] = {&own.value_bins, &own.coefficients, &own.trial_coefficients, &own.spare};
    for (size_t i = 0; i < sizeof by_effect / sizeof *by_effect; i++)
        *by_effect[i] = onset_arena_numbers(arena, model->tree->effects);
    for (size_t i = 0; i < sizeof by_cell / sizeof *by_cell; i++)
        *by_cell[i] = onset_arena_numbers(arena, model->tree->cells);
    for (size_t i = 0; i < sizeof by_value / sizeof *by_value; i++)
        *by_value[i] = onset_arena_numbers(arena, model->series->value_count);
    chain->own = onset_arena_bytes(arena, sizeof own);
    if (chain->own) memcpy(chain->own, &own, sizeof own);
}

static void set_terms(cell_terms terms, const double *rates, size_t cells, double shape) {
    for (size_t cell = 0; cell < cells; cell++) {
        terms.slopes[cell] = shape / rates[cell];
        terms.offsets[cell] = rates[cell] / shape;
    }
    onset_vector()->log1p(terms.slopes, terms.slopes, cells);
    onset_vector()->log1p(terms.offsets, terms.offsets, cells);
    for (size_t cell = 0; cell < cells; cell++) terms.offsets[cell] *= shape;
}

// What the trial terms add to a cell's log likelihood.
static inline double gain_of_cell(const own_part *own, size_t cell) {
    return own->sums[cell] * (own->terms.slopes[cell] - own->trial_terms.slopes[cell]) +
           own->bins[cell] * (own->terms.offsets[cell] - own->trial_terms.offsets[cell]);
}

static void set_rates(onset_event_chain *chain) {
    const onset_event_model *model = chain->model;
    memcpy(chain->rates, model->overdispersed.means, model->tree->cells * sizeof(double));
    onset_tree_apply(model->tree, ((const own_part *)chain->own)->effects, chain->rates);
}

// Each level in turn takes up what those above leave of the first estimates.
static void start_effects(onset_event_chain *chain) {
    const onset_event_model *model = chain->model;
    const onset_tree *tree = model->tree;
    own_part *own = chain->own;
    for (size_t i = 0; i < tree->effects; i++) own->effects[i] = 1;
    for (size_t k = 0; k < tree->depth; k++) {
        set_rates(chain);
        onset_tree_gather(tree, k, model->rates, own->gains);
        onset_tree_gather(tree, k, chain->rates, own->trials);
        for (size_t i = tree->levels[k].first; i < tree->levels[k].end; i++)
            own->effects[i] = own->gains[i] / own->trials[i];
    }
    set_rates(chain);
}

static void start(onset_event_chain *chain) {
    const onset_event_model *model = chain->model;
    const onset_count_series *series = model->series;
    own_part *own = chain->own;
    start_effects(chain);
    // Chains start apart, so that their agreement means something.
    const double shape = model->overdispersed.shape * exp(onset_stream_normal(&chain->stream) / 4);
    chain->shape =
        fmin(fmax(shape, model->overdispersed.least_shape), model->overdispersed.most_shape);
    own->shape_step = 10 / sqrt((double)series->bins);
    set_terms(own->terms, chain->rates, series->cells, chain->shape);
    onset_negative_binomial_coefficients(series->values, series->value_count, chain->shape,
                                         own->coefficients, own->spare);
    memcpy(chain->likelihoods, chain->prepared, series->pair_count * sizeof(onset_by_state));
}

static void weigh(onset_event_chain *chain) {
    const onset_count_series *series = chain->model->series;
    const own_part *own = chain->own;
    const double limit = log(ONSET_MOST_LIKELIHOOD);
    double ratios[ONSET_BLOCK];
    for (size_t first = 0; first < series->pair_count; first += ONSET_BLOCK) {
        const size_t count = onset_smaller(ONSET_BLOCK, series->pair_count - first);
        for (size_t i = 0; i < count; i++) {
            const onset_count_pair pair = series->pairs[first + i];
            ratios[i] = own->coefficients[pair.value] -
                        series->values[pair.value] * own->terms.slopes[pair.cell] -
                        own->terms.offsets[pair.cell] - chain->prepared[first + i].of[ONSET_NORMAL];
        }
        for (size_t i = 0; i < count; i++) {
            const double above = ratios[i] > -limit ? ratios[i] : -limit;
            ratios[i] = above < limit ? above : limit;
        }
        onset_vector()->exp(ratios, ratios, count);
        for (size_t i = 0; i < count; i++)
            chain->likelihoods[first + i].of[ONSET_NORMAL] = ratios[i];
    }
}

// Events are rare, so their bins are taken out of the totals.
static void count_normal_bins(onset_event_chain *chain) {
    const onset_count_series *series = chain->model->series;
    own_part *own = chain->own;
    memcpy(own->bins, series->cell_bins, series->cells * sizeof(double));
    memcpy(own->sums, series->cell_sums, series->cells * sizeof(double));
    memcpy(own->value_bins, series->value_bins, series->value_count * sizeof(double));
    for (size_t k = 0; k < chain->path.run_count; k++)
        for (size_t bin = chain->path.runs[k].first; bin < chain->path.runs[k].end; bin++) {
            if (series->pair_of[bin] == series->pair_count) continue;
            const onset_count_pair pair = series->pairs[series->pair_of[bin]];
            own->bins[pair.cell]--;
            own->sums[pair.cell] = fmax(own->sums[pair.cell] - series->values[pair.value], 0);
            own->value_bins[pair.value]--;
        }
}

// Sets the factor to try on each effect of a level, and the gain in log likelihood that it needs.
// A step's length goes by the information in the normal bins, and not by the present effect.
static void propose_effects(onset_event_chain *chain, size_t k) {
    const onset_tree *tree = chain->model->tree;
    own_part *own = chain->own;
    const double *weights = chain->model->overdispersed.weights;
    const size_t first = tree->levels[k].first, end = tree->levels[k].end;
    for (size_t cell = 0; cell < tree->cells; cell++)
        own->by_cell[cell] =
            own->sums[cell] * chain->shape / (chain->shape + chain->model->rates[cell]);
    onset_tree_gather(tree, k, own->by_cell, own->gains);
    for (size_t i = first; i < end; i++) {
        own->steps[i] = onset_stream_normal(&chain->stream);
        own->thresholds[i] = onset_stream_uniform(&chain->stream);
    }
    for (size_t i = first; i < end; i++)
        own->steps[i] *= STEP / sqrt(0.5 + weights[i] + own->gains[i]);
    onset_vector()->exp(own->trials + first, own->steps + first, end - first);
    onset_vector()->quick_log(own->thresholds + first, own->thresholds + first, end - first);
    for (size_t i = first; i < end; i++)
        own->thresholds[i] -= weights[i] * (own->steps[i] - own->effects[i] * (own->trials[i] - 1));
}

// The effects of a level have no cell in common, so all take their steps at once.
static void move_effects(onset_event_chain *chain, size_t k) {
    const onset_tree *tree = chain->model->tree;
    const onset_tree_level *level = &tree->levels[k];
    own_part *own = chain->own;
    propose_effects(chain, k);
    for (size_t cell = 0; cell < tree->cells; cell++)
        own->trial_rates[cell] = chain->rates[cell] * own->trials[level->effect_of[cell]];
    set_terms(own->trial_terms, own->trial_rates, tree->cells, chain->shape);
    for (size_t cell = 0; cell < tree->cells; cell++) own->by_cell[cell] = gain_of_cell(own, cell);
    onset_tree_gather(tree, k, own->by_cell, own->gains);
    for (size_t i = level->first; i < level->end; i++)
        own->effects[i] *= own->gains[i] > own->thresholds[i] ? own->trials[i] : 1;
    // Chosen by index, as a branch would be a coin toss.
    const double *rates[] = {chain->rates, own->trial_rates};
    const cell_terms terms[] = {own->terms, own->trial_terms};
    for (size_t cell = 0; cell < tree->cells; cell++) {
        const size_t effect = level->effect_of[cell];
        const size_t taken = own->gains[effect] > own->thresholds[effect];
        chain->rates[cell] = rates[taken][cell];
        own->terms.slopes[cell] = terms[taken].slopes[cell];
        own->terms.offsets[cell] = terms[taken].offsets[cell];
    }
}

static bool try_shape(onset_event_chain *chain, double shape) {
    const onset_event_model *model = chain->model;
    const onset_count_series *series = model->series;
    own_part *own = chain->own;
    if (shape < model->overdispersed.least_shape || shape > model->overdispersed.most_shape)
        return false;
    set_terms(own->trial_terms, chain->rates, series->cells, shape);
    onset_negative_binomial_coefficients(series->values, series->value_count, shape,
                                         own->trial_coefficients, own->spare);
    double gain = 0;
    for (size_t cell = 0; cell < series->cells; cell++) gain += gain_of_cell(own, cell);
    for (size_t i = 0; i < series->value_count; i++)
        gain += own->value_bins[i] * (own->trial_coefficients[i] - own->coefficients[i]);
    if (!(gain > log(onset_stream_uniform(&chain->stream)))) return false;
    const own_part before = *own;
    own->terms = before.trial_terms;
    own->trial_terms = before.terms;
    own->coefficients = before.trial_coefficients;
    own->trial_coefficients = before.coefficients;
    chain->shape = shape;
    return true;
}

static void update(onset_event_chain *chain, double adaptation) {
    const onset_tree *tree = chain->model->tree;
    own_part *own = chain->own;
    count_normal_bins(chain);
    for (size_t repeat = 0; repeat < STEPS_IN_A_SWEEP; repeat++) {
        for (size_t k = 0; k < tree->depth; k++) move_effects(chain, k);
        // The shape's step costs a logarithm for each distinct count, and large counts all differ.
        if (repeat > 0 && chain->model->series->value_count > tree->cells + FEW_VALUES) continue;
        const double step = own->shape_step * onset_stream_normal(&chain->stream);
        const bool moved = try_shape(chain, chain->shape * exp(step));
        own->shape_step *= exp(adaptation * (moved - ACCEPTANCE));
    }
    double total = 0;
    for (size_t cell = 0; cell < tree->cells; cell++) total += chain->rates[cell];
    chain->base = total / (double)tree->cells;
}

static double log_ratio(const onset_event_model *model, size_t state, size_t pair, double rate,
                        double shape) {
    return event_log_likelihood(model, state, pair) -
           onset_negative_binomial_log(onset_pair_count(model->series, pair), rate, shape);
}

const onset_event_background onset_overdispersed_background = {.prepare = prepare,
                                                               .lay_out = lay_out,
                                                               .start = start,
                                                               .weigh = weigh,
                                                               .update = update,
                                                               .log_ratio = log_ratio};
