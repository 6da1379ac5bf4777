#include "mixture/jumps.h"

// Tuning learns from the jumps that are common, so some attempts ignore it, to find the rare ones.
static const double UNTUNED_SHARE = 0.125;

static void build_rungs(onset_jumper *jumper) {
    const onset_mixture_prior *prior = jumper->prior;
    const double shape = prior->precision_shape;
    double sum = 0, log_gammas = 0;
    for (size_t count = 1, below = 0; count <= prior->most; count++) {
        onset_rung *rung = &jumper->rungs[count];
        const double k = (double)count;
        sum += prior->weights[count - 1];
        log_gammas += onset_log_gamma(prior->weights[count - 1]);
        rung->log_precisions =
            (prior->precision_rate > 0 ? k * shape * log(prior->precision_rate)
                                       : onset_log_gamma(prior->rate_shape + k * shape)) -
            k * onset_log_gamma(shape);
        if (prior->sizes[count - 1] == 0) continue;
        rung->log_weight = log(prior->sizes[count - 1]) + onset_log_gamma(sum) - log_gammas;
        rung->below = below;
        if (below) jumper->rungs[below].above = count;
        if (below && jumper->rungs[below].below) jumper->rungs[below].log_weight -= M_LN2;
        below = count;
    }
}

void onset_jumper_start(onset_jumper *jumper, const onset_mixture_prior *prior,
                        onset_stream *stream, onset_points *points) {
    *jumper = (onset_jumper){.prior = prior, .stream = stream, .points = points};
    jumper->log_mean_constant = -log(2 * M_PI * prior->mean_variance) / 2;
    build_rungs(jumper);
    onset_proposals_fit(&jumper->plain, prior, &jumper->history);
    jumper->tuned = jumper->plain;
}

void onset_jumper_tune(onset_jumper *jumper) {
    onset_proposals_fit(&jumper->tuned, jumper->prior, &jumper->history);
    jumper->history = (onset_jump_history){0};
}

// The prior of the number of components and their weights.
static double log_size_prior(const onset_jumper *jumper, const onset_mixture *mixture) {
    double sum = jumper->rungs[mixture->count].log_weight;
    for (size_t j = 0; j < mixture->count; j++)
        sum += onset_log_power(mixture->components[j].weight, jumper->prior->weights[j] - 1);
    return sum;
}

// The joint prior of the precisions, but for each one's power.
static double log_precisions_prior(const onset_jumper *jumper, size_t count, double total) {
    const onset_mixture_prior *prior = jumper->prior;
    const double constant = jumper->rungs[count].log_precisions;
    if (prior->precision_rate > 0) return constant - prior->precision_rate * total;
    const double shape = prior->rate_shape + (double)count * prior->precision_shape;
    return constant - shape * log(prior->rate_rate + total);
}

static double log_mean_prior(const onset_jumper *jumper, double mean) {
    const double gap = mean - jumper->prior->mean;
    return jumper->log_mean_constant - gap * gap / (2 * jumper->prior->mean_variance);
}

// Gives a new component a label at random. `take_out` is its inverse.
static void put_in(onset_stream *stream, onset_mixture *mixture, onset_component component) {
    const size_t place = onset_draw_index(stream, mixture->count + 1);
    if (place < mixture->count) mixture->components[mixture->count] = mixture->components[place];
    mixture->components[place] = component;
    mixture->count++;
}

static void take_out(onset_mixture *mixture, size_t place) {
    mixture->components[place] = mixture->components[--mixture->count];
}

static void scale_weights(onset_mixture *mixture, double factor) {
    for (size_t j = 0; j < mixture->count; j++) mixture->components[j].weight *= factor;
}

// A jump in the making. Each step changes the mixture, and returns its part of the log acceptance
// ratio: all but the likelihood and log_size_prior.
typedef struct {
    const onset_jumper *jumper;
    const onset_proposals *proposals;
    onset_mixture mixture;
    onset_split split; // of the last step, for tuning
    double newborn_weight;
} attempt;

// The newborn's mean and precision come from their prior, which therefore cancels.
static double log_birth_ratio(const attempt *jump, size_t count_before, onset_share weight) {
    const double log_jacobian = onset_log_power(weight.rest, (double)count_before - 1);
    return log_jacobian - onset_beta_log_density(&jump->proposals->newborn[count_before], weight);
}

static double birth(attempt *jump) {
    const onset_mixture_prior *prior = jump->jumper->prior;
    onset_stream *stream = jump->jumper->stream;
    onset_mixture *mixture = &jump->mixture;
    const onset_share weight = onset_draw_beta(stream, &jump->proposals->newborn[mixture->count]);
    const double rate = onset_draw_rate(stream, prior, mixture);
    onset_component newborn = {.weight = weight.part};
    newborn.mean = prior->mean + sqrt(prior->mean_variance) * onset_stream_normal(stream);
    newborn.precision = onset_draw_gamma(stream, prior->precision_shape) / rate;
    scale_weights(mixture, weight.rest);
    put_in(stream, mixture, newborn);
    jump->newborn_weight = weight.part;
    return log_birth_ratio(jump, mixture->count - 1, weight);
}

static double death(attempt *jump) {
    onset_mixture *mixture = &jump->mixture;
    const size_t place = onset_draw_index(jump->jumper->stream, mixture->count);
    onset_share weight = {.part = mixture->components[place].weight};
    take_out(mixture, place);
    for (size_t j = 0; j < mixture->count; j++) weight.rest += mixture->components[j].weight;
    scale_weights(mixture, 1 / weight.rest);
    jump->newborn_weight = weight.part;
    return -log_birth_ratio(jump, mixture->count, weight);
}

typedef struct {
    onset_component whole, lower, upper;
} family;

// For a mixture that holds the whole, and not yet or no longer its parts.
static double log_split_ratio(const attempt *jump, const family *parts) {
    const onset_jumper *jumper = jump->jumper;
    const onset_component *whole = &parts->whole, *lower = &parts->lower, *upper = &parts->upper;
    const onset_split *split = &jump->split;
    const size_t count = jump->mixture.count;
    const double before = onset_mixture_total_precision(&jump->mixture);
    const double after = fmax(before - whole->precision, 0) + lower->precision + upper->precision;
    const double precisions = lower->precision * upper->precision / whole->precision;

    const double log_prior = log_mean_prior(jumper, lower->mean) +
                             log_mean_prior(jumper, upper->mean) -
                             log_mean_prior(jumper, whole->mean) +
                             onset_log_power(precisions, jumper->prior->precision_shape - 1) +
                             log_precisions_prior(jumper, count + 1, after) -
                             log_precisions_prior(jumper, count, before);
    const double log_proposal =
        onset_beta_log_density(&jump->proposals->weight, split->weight) +
        onset_beta_log_density(&jump->proposals->distance, split->distance) +
        onset_beta_log_density(&jump->proposals->precision, split->precision);
    const double within = split->distance.rest * (1 + split->distance.part);
    const double jacobian = whole->weight * precisions /
                            (sqrt(whole->precision * split->weight.part * split->weight.rest) *
                             within * split->precision.part * split->precision.rest);
    // A split picks one of `count` components and a merge one of as many pairs, but only the split
    // also picks a label.
    return log_prior - log_proposal + log(jacobian * (double)(count + 1));
}

static family divide(onset_component whole, const onset_split *split) {
    const onset_share weight = split->weight, precision = split->precision;
    const double gap = split->distance.part / sqrt(whole.precision * weight.part * weight.rest);
    const double within = split->distance.rest * (1 + split->distance.part);
    const double sum =
        whole.precision * (weight.part / precision.part + weight.rest / precision.rest) / within;
    return (family){.whole = whole,
                    .lower = {.weight = whole.weight * weight.part,
                              .mean = whole.mean - gap * weight.rest,
                              .precision = sum * precision.part},
                    .upper = {.weight = whole.weight * weight.rest,
                              .mean = whole.mean + gap * weight.part,
                              .precision = sum * precision.rest}};
}

// The inverse of `divide`.
static family combine(onset_component lower, onset_component upper, onset_split *split) {
    const onset_share weight = onset_share_of(lower.weight, upper.weight);
    const double gap = upper.mean - lower.mean;
    const double within = weight.part / lower.precision + weight.rest / upper.precision;
    const double between = weight.part * weight.rest * gap * gap;
    const double precision = 1 / (within + between), distance = sqrt(between * precision);
    *split = (onset_split){.weight = weight,
                           .distance = {distance, within * precision / (1 + distance)},
                           .precision = onset_share_of(lower.precision, upper.precision)};
    return (family){.whole = {.weight = lower.weight + upper.weight,
                              .mean = lower.mean + gap * weight.rest,
                              .precision = precision},
                    .lower = lower,
                    .upper = upper};
}

static double split(attempt *jump) {
    onset_stream *stream = jump->jumper->stream;
    onset_mixture *mixture = &jump->mixture;
    const size_t place = onset_draw_index(stream, mixture->count);
    jump->split.weight = onset_draw_beta(stream, &jump->proposals->weight);
    jump->split.distance = onset_draw_beta(stream, &jump->proposals->distance);
    jump->split.precision = onset_draw_beta(stream, &jump->proposals->precision);
    const family parts = divide(mixture->components[place], &jump->split);
    // Only neighbours merge, so there would be no way back from around a third.
    for (size_t j = 0; j < mixture->count; j++) {
        const double mean = mixture->components[j].mean;
        if (j != place && parts.lower.mean < mean && mean < parts.upper.mean) return -INFINITY;
    }
    const double log_ratio = log_split_ratio(jump, &parts);
    mixture->components[place] = parts.lower;
    put_in(stream, mixture, parts.upper);
    return log_ratio;
}

static double merge(attempt *jump) {
    onset_mixture *mixture = &jump->mixture;
    onset_component *components = mixture->components;
    size_t upper = 0;
    for (size_t j = 1; j < mixture->count; j++)
        if (components[j].mean > components[upper].mean) upper = j;
    size_t lower = onset_draw_index(jump->jumper->stream, mixture->count - 1);
    lower += lower >= upper; // any but the highest
    for (size_t j = 0; j < mixture->count; j++) {
        const double mean = components[j].mean;
        if (components[lower].mean < mean && mean < components[upper].mean) upper = j;
    }
    const family parts = combine(components[lower], components[upper], &jump->split);
    components[lower] = parts.whole;
    take_out(mixture, upper);
    return -log_split_ratio(jump, &parts);
}

static void note_accepted(onset_jumper *jumper, onset_move move, const attempt *jump) {
    jumper->counts.accepted[move]++;
    if (move == ONSET_SPLIT || move == ONSET_MERGE)
        onset_history_add_split(&jumper->history, &jump->split);
    else
        onset_history_add_birth(&jumper->history, jump->newborn_weight,
                                jump->mixture.count + (move == ONSET_DEATH));
}

static onset_status try_jump(onset_jumper *jumper, onset_move up, onset_move down,
                             onset_mixture *mixture, double *log_likelihood) {
    static double (*const steps[ONSET_MOVE_COUNT])(attempt *) = {split, merge, birth, death};
    onset_stream *stream = jumper->stream;
    const onset_rung *rung = &jumper->rungs[mixture->count];
    if (!rung->above && !rung->below) return ONSET_OK;
    const bool rises = !rung->below || (rung->above && onset_stream_uniform(stream) < 0.5);
    const onset_move move = rises ? up : down;
    jumper->counts.tried[move]++;

    attempt jump;
    jump.jumper = jumper;
    jump.proposals = onset_stream_uniform(stream) < UNTUNED_SHARE ? &jumper->plain : &jumper->tuned;
    onset_mixture_copy(&jump.mixture, mixture);
    double log_ratio = -log_size_prior(jumper, mixture), proposed = 0;
    do {
        log_ratio += steps[move](&jump);
        if (!isfinite(log_ratio)) return ONSET_OK;
    } while (jump.mixture.count != (rises ? rung->above : rung->below));
    ONSET_TRY(onset_points_try(jumper->points, mixture, &jump.mixture, &proposed));
    log_ratio += log_size_prior(jumper, &jump.mixture) + proposed - *log_likelihood;
    if (!(log(onset_stream_uniform(stream)) < log_ratio)) return ONSET_OK;

    onset_mixture_copy(mixture, &jump.mixture);
    *log_likelihood = proposed;
    note_accepted(jumper, move, &jump);
    return ONSET_OK;
}

// Labels matter where the Dirichlet's parameters differ, and Gibbs updates hardly ever trade them.
static void try_swap(const onset_jumper *jumper, onset_mixture *mixture) {
    const size_t a = onset_draw_index(jumper->stream, mixture->count);
    const size_t b = onset_draw_index(jumper->stream, mixture->count);
    const double power = jumper->prior->weights[a] - jumper->prior->weights[b];
    const onset_component first = mixture->components[a], second = mixture->components[b];
    if (power == 0) return;
    if (onset_stream_uniform(jumper->stream) >= pow(second.weight / first.weight, power)) return;
    mixture->components[a] = second;
    mixture->components[b] = first;
}

onset_status onset_jump(onset_jumper *jumper, onset_mixture *mixture, size_t rounds) {
    double log_likelihood = 0;
    ONSET_TRY(onset_points_refresh(jumper->points, mixture, &log_likelihood));
    for (size_t round = 0; round < rounds; round++) {
        ONSET_TRY(try_jump(jumper, ONSET_SPLIT, ONSET_MERGE, mixture, &log_likelihood));
        ONSET_TRY(try_jump(jumper, ONSET_BIRTH, ONSET_DEATH, mixture, &log_likelihood));
    }
    try_swap(jumper, mixture);
    return ONSET_OK;
}
