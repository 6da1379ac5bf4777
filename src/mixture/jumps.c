#include "mixture/jumps.h"

#include "graph/operations.h"

// Tuning learns from the jumps that are common, so some attempts ignore it, to find the rare ones.
static const double UNTUNED_SHARE = 0.125;

// Narrow splits get up to this share, and half of it where each component has this many points.
static const double MOST_NARROW_SHARE = 0.75, MANY_POINTS = 1000;

static void build_rungs(onset_jumper *jumper) {
    const onset_mixture_prior *prior = jumper->prior;
    const double shape = prior->precision_shape;
    double sum = 0, log_gammas = 0;
    for (size_t count = 1, below = 0; count <= prior->most; count++) {
        onset_rung *rung = &jumper->rungs[count];
        const double k = (double)count;
        sum += prior->weights[count - 1];
        log_gammas += onset_lgamma(prior->weights[count - 1]);
        rung->log_precisions =
            (prior->precision_rate > 0 ? k * shape * log(prior->precision_rate)
                                       : onset_lgamma(prior->rate_shape + k * shape)) -
            k * onset_lgamma(shape);
        if (prior->sizes[count - 1] == 0) continue;
        rung->log_weight = log(prior->sizes[count - 1]) + onset_lgamma(sum) - log_gammas;
        rung->below = below;
        if (below) jumper->rungs[below].above = count;
        below = count;
    }
}

void onset_jumper_start(onset_jumper *jumper, const onset_mixture_prior *prior,
                        onset_stream *stream, onset_points *points) {
    *jumper = (onset_jumper){.prior = prior,
                             .stream = stream,
                             .points = points,
                             .split_or_merge = ONSET_SPLIT,
                             .birth_or_death = ONSET_BIRTH};
    jumper->log_mean_constant = -log(2 * M_PI * prior->mean_variance) / 2;
    build_rungs(jumper);
    onset_proposals_fit(&jumper->plain, prior, &jumper->history);
    jumper->tuned = jumper->plain;
}

void onset_jumper_tune(onset_jumper *jumper, double components) {
    onset_proposals_fit(&jumper->tuned, jumper->prior, &jumper->history);
    jumper->history = (onset_jump_history){0};
    const double each = (double)jumper->points->count / components;
    jumper->narrow = jumper->tuned;
    onset_proposals_narrow(&jumper->narrow, each);
    jumper->narrow_share = MOST_NARROW_SHARE * each / (each + MANY_POINTS);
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

// Gives a new component a label at random, and returns it. `take_out` is its inverse.
static size_t put_in(onset_stream *stream, onset_mixture *mixture, onset_component component) {
    const size_t place = onset_draw_index(stream, mixture->count + 1);
    if (place < mixture->count) mixture->components[mixture->count] = mixture->components[place];
    mixture->components[place] = component;
    mixture->count++;
    return place;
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

// The odds of each component's being picked for a jump down.
typedef struct {
    double odds[ONSET_MOST_COMPONENTS], total;
} lottery;

static size_t pick(onset_stream *stream, const lottery *chances, size_t count) {
    const double target = onset_stream_uniform(stream) * chances->total;
    double running = 0;
    size_t passed = 0;
    for (size_t j = 0; j + 1 < count; j++) passed += (running += chances->odds[j]) < target;
    return passed;
}

// Favours components that are as light as a newborn.
static void weigh_deaths(const attempt *jump, lottery *chances) {
    const onset_beta *newborn = &jump->proposals->newborn[jump->mixture.count - 1];
    const double usual = newborn->a / (newborn->a + newborn->b);
    chances->total = 0;
    for (size_t j = 0; j < jump->mixture.count; j++) {
        const double lightness = 1 / (jump->mixture.components[j].weight + usual);
        chances->total += chances->odds[j] = lightness * lightness;
    }
}

// The newborn's mean and precision come from their prior, which therefore cancels. Its label is one
// of `count_before` + 1, and `chance` is that of its being picked to die.
static double log_birth_ratio(const attempt *jump, size_t count_before, onset_share weight,
                              double chance) {
    const double log_jacobian = onset_log_power(weight.rest, (double)count_before - 1);
    return log_jacobian + log(chance * (double)(count_before + 1)) -
           onset_beta_log_density(&jump->proposals->newborn[count_before], weight);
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
    const size_t place = put_in(stream, mixture, newborn);
    lottery chances = {0};
    weigh_deaths(jump, &chances);
    jump->newborn_weight = weight.part;
    return log_birth_ratio(jump, mixture->count - 1, weight, chances.odds[place] / chances.total);
}

static double death(attempt *jump) {
    onset_mixture *mixture = &jump->mixture;
    lottery chances;
    weigh_deaths(jump, &chances);
    const size_t place = pick(jump->jumper->stream, &chances, mixture->count);
    onset_share weight = {.part = mixture->components[place].weight};
    take_out(mixture, place);
    for (size_t j = 0; j < mixture->count; j++) weight.rest += mixture->components[j].weight;
    scale_weights(mixture, 1 / weight.rest);
    jump->newborn_weight = weight.part;
    return -log_birth_ratio(jump, mixture->count, weight, chances.odds[place] / chances.total);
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
    // Of the two weights, means and precisions, with respect to the whole's and the three shares.
    const double jacobian = whole->weight * precisions /
                            (sqrt(whole->precision * split->weight.part * split->weight.rest) *
                             within * split->precision.part * split->precision.rest);
    // A split picks one of `count` components, one of `count` + 1 labels, and which of the two
    // parts takes it. A merge picks one of `count` + 1 components, and then a partner.
    return log_prior - log_proposal + log(jacobian * (double)(2 * count));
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

// Falls with the fourth power of the distance between two components, in units of their spread.
static double overlap(const onset_component *a, const onset_component *b) {
    const double gap = a->mean - b->mean, sum = a->precision + b->precision;
    const double nearness = sum / (sum + gap * gap * a->precision * b->precision);
    return nearness * nearness;
}

static void weigh_partners(const onset_mixture *mixture, size_t place, lottery *chances) {
    const onset_component *components = mixture->components;
    chances->total = 0;
    for (size_t j = 0; j < mixture->count; j++) {
        chances->odds[j] = j == place ? 0 : overlap(&components[place], &components[j]);
        chances->total += chances->odds[j];
    }
}

static double split(attempt *jump) {
    onset_stream *stream = jump->jumper->stream;
    onset_mixture *mixture = &jump->mixture;
    size_t place = onset_draw_index(stream, mixture->count);
    jump->split.weight = onset_draw_beta(stream, &jump->proposals->weight);
    jump->split.distance = onset_draw_beta(stream, &jump->proposals->distance);
    jump->split.precision = onset_draw_beta(stream, &jump->proposals->precision);
    const family parts = divide(mixture->components[place], &jump->split);
    const double log_ratio = log_split_ratio(jump, &parts);
    const bool lower_stays = onset_stream_uniform(stream) < 0.5;
    mixture->components[place] = lower_stays ? parts.lower : parts.upper;
    const size_t partner = put_in(stream, mixture, lower_stays ? parts.upper : parts.lower);
    if (partner == place) place = mixture->count - 1; // displaced
    lottery chances;
    weigh_partners(mixture, place, &chances);
    return log_ratio + log(overlap(&parts.lower, &parts.upper) / chances.total);
}

static double merge(attempt *jump) {
    onset_stream *stream = jump->jumper->stream;
    onset_mixture *mixture = &jump->mixture;
    const size_t place = onset_draw_index(stream, mixture->count);
    lottery chances;
    weigh_partners(mixture, place, &chances);
    if (!(chances.total > 0)) return -INFINITY; // every overlap has underflowed
    const size_t partner = pick(stream, &chances, mixture->count);
    const onset_component own = mixture->components[place], other = mixture->components[partner];
    const family parts = own.mean < other.mean ? combine(own, other, &jump->split)
                                               : combine(other, own, &jump->split);
    mixture->components[place] = parts.whole;
    take_out(mixture, partner);
    return -log_split_ratio(jump, &parts) -
           log(overlap(&parts.lower, &parts.upper) / chances.total);
}

static void note_accepted(onset_jumper *jumper, onset_move move, const attempt *jump) {
    jumper->counts.accepted[move]++;
    if (move == ONSET_SPLIT || move == ONSET_MERGE)
        onset_history_add_split(&jumper->history, &jump->split);
    else
        onset_history_add_birth(&jumper->history, jump->newborn_weight,
                                jump->mixture.count + (move == ONSET_DEATH));
}

// Each set makes a reversible move by itself, so the choice is no part of the ratio.
static const onset_proposals *choose_proposals(const onset_jumper *jumper) {
    const double u = onset_stream_uniform(jumper->stream);
    if (u < UNTUNED_SHARE) return &jumper->plain;
    return u < UNTUNED_SHARE + jumper->narrow_share ? &jumper->narrow : &jumper->tuned;
}

static onset_status try_jump(onset_jumper *jumper, onset_move *next, onset_mixture *mixture,
                             double *log_likelihood) {
    static double (*const steps[ONSET_MOVE_COUNT])(attempt *) = {split, merge, birth, death};
    static const onset_move opposites[] = {ONSET_MERGE, ONSET_SPLIT, ONSET_DEATH, ONSET_BIRTH};
    onset_stream *stream = jumper->stream;
    const onset_rung *rung = &jumper->rungs[mixture->count];
    const onset_move move = *next;
    const size_t goal = move == ONSET_SPLIT || move == ONSET_BIRTH ? rung->above : rung->below;
    *next = opposites[move]; // unless this is accepted
    if (goal == 0) return ONSET_OK;
    jumper->counts.tried[move]++;

    attempt jump;
    jump.jumper = jumper;
    jump.proposals = choose_proposals(jumper);
    onset_mixture_copy(&jump.mixture, mixture);
    double log_ratio = -log_size_prior(jumper, mixture), proposed = 0;
    do {
        log_ratio += steps[move](&jump);
        if (!isfinite(log_ratio)) return ONSET_OK;
    } while (jump.mixture.count != goal);
    ONSET_TRY(onset_points_try(jumper->points, mixture, &jump.mixture, &proposed));
    log_ratio += log_size_prior(jumper, &jump.mixture) + proposed - *log_likelihood;
    if (!(log(onset_stream_uniform(stream)) < log_ratio)) return ONSET_OK;

    onset_mixture_copy(mixture, &jump.mixture);
    *log_likelihood = proposed;
    *next = move;
    note_accepted(jumper, move, &jump);
    return ONSET_OK;
}

// Labels matter where the Dirichlet's parameters differ, and Gibbs updates hardly ever trade them.
static void try_swap(const onset_jumper *jumper, onset_mixture *mixture) {
    if (mixture->count < 2) return;
    const size_t a = onset_draw_index(jumper->stream, mixture->count);
    const size_t b = onset_draw_index(jumper->stream, mixture->count);
    const double power = jumper->prior->weights[a] - jumper->prior->weights[b];
    if (power == 0) return;
    const onset_component first = mixture->components[a], second = mixture->components[b];
    if (onset_stream_uniform(jumper->stream) >= pow(second.weight / first.weight, power)) return;
    mixture->components[a] = second;
    mixture->components[b] = first;
}

onset_status onset_jump(onset_jumper *jumper, onset_mixture *mixture, size_t rounds) {
    double log_likelihood = 0;
    ONSET_TRY(onset_points_refresh(jumper->points, mixture, &log_likelihood));
    for (size_t round = 0; round < rounds; round++) {
        ONSET_TRY(try_jump(jumper, &jumper->split_or_merge, mixture, &log_likelihood));
        ONSET_TRY(try_jump(jumper, &jumper->birth_or_death, mixture, &log_likelihood));
    }
    try_swap(jumper, mixture);
    return ONSET_OK;
}
