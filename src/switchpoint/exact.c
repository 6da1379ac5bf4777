#include "switchpoint/exact.h"

#include <math.h>

#include "graph/operations.h"

enum { POLL_EVERY = 1 << 16 };

// Extended precision, since one side's sums are the whole's less the other's.
typedef struct {
    double count;
    long double sum, squares;
} sums;

static void include(sums *side, double value) {
    if (isnan(value)) return;
    side->count++;
    side->sum += value;
    side->squares += (long double)value * value;
}

static sums rest_of(const sums *whole, const sums *side) {
    return (sums){whole->count - side->count, whole->sum - side->sum,
                  whole->squares - side->squares};
}

// A side's sum of squares about its posterior mean, with that of the prior.
static double scatter(const onset_switch_model *model, const sums *side) {
    return fmax((double)(side->squares - side->sum * side->sum / (model->weight + side->count)),
                0) +
           model->rounding * side->count;
}

static double gamma_integral(double shape, double rate) {
    return onset_lgamma(shape) - shape * log(rate);
}

static double precision_evidence(const onset_switch_model *model, double count, double squares) {
    return gamma_integral(model->shape + count / 2, model->rate + squares / 2);
}

// Up to the same for no data, and to terms that all splits share.
static double side_evidence(const onset_switch_model *model, const sums *side) {
    const double count = side->count, sum = (double)side->sum;
    switch (model->family) {
    case ONSET_SWITCH_POISSON: return gamma_integral(model->shape + sum, model->rate + count);
    case ONSET_SWITCH_BERNOULLI:
        return onset_lgamma(model->shape + sum) + onset_lgamma(model->rate + count - sum) -
               onset_lgamma(model->shape + model->rate + count);
    case ONSET_SWITCH_MEAN: return -log(model->weight + count) / 2;
    default:
        return precision_evidence(model, count, scatter(model, side)) -
               log(model->weight + count) / 2;
    }
}

static double split_evidence(const onset_switch_model *model, const sums *before,
                             const sums *after) {
    const double sides = side_evidence(model, before) + side_evidence(model, after);
    if (model->family != ONSET_SWITCH_MEAN) return sides;
    return sides + precision_evidence(model, before->count + after->count,
                                      scatter(model, before) + scatter(model, after));
}

// Those shared terms.
static double common_evidence(const onset_switch_model *model, const sums *whole) {
    double total = -split_evidence(model, &(sums){0}, &(sums){0});
    if (model->family >= ONSET_SWITCH_MEAN) return total - whole->count * log(2 * M_PI) / 2;
    for (size_t i = 0; i < model->count; i++)
        if (model->values[i] > 1) total -= onset_lgamma(model->values[i] + 1);
    return total;
}

typedef struct {
    double mean, variance, noise; // the last is a variance too
} belief;

static inline belief belief_of(const onset_switch_model *model, const sums *side,
                               const sums *other) {
    const double count = side->count, shape = model->shape + (double)side->sum;
    if (model->family == ONSET_SWITCH_POISSON) {
        const double mean = shape / (model->rate + count);
        return (belief){mean, mean / (model->rate + count), mean};
    }
    if (model->family == ONSET_SWITCH_BERNOULLI) {
        const double size = model->shape + model->rate + count, mean = shape / size;
        return (belief){mean, mean * (1 - mean) / (size + 1),
                        mean * (1 - mean) * size / (size + 1)};
    }
    const bool is_pooled = model->family == ONSET_SWITCH_MEAN;
    const double squares = scatter(model, side) + (is_pooled ? scatter(model, other) : 0);
    const double freedom = 2 * (model->shape - 1) + count + (is_pooled ? other->count : 0);
    const double noise = freedom > 0 ? (2 * model->rate + squares) / freedom : INFINITY;
    return (belief){(double)side->sum / (model->weight + count), noise / (model->weight + count),
                    noise};
}

// A mixture of beliefs, by West's updates.
typedef struct {
    double weight, mean, squares, noise;
} mixture;

static void mix_in(mixture *all, double weight, belief part) {
    if (weight == 0) return;
    all->weight += weight;
    const double gap = part.mean - all->mean;
    all->mean += gap * weight / all->weight;
    all->squares += weight * (part.variance + gap * (part.mean - all->mean));
    all->noise += weight * part.noise;
}

static onset_switch_side side_of(const mixture *all) {
    return (onset_switch_side){all->mean, sqrt(all->squares / all->weight),
                               sqrt(all->noise / all->weight)};
}

// Turns the log evidence of each place into its probability, and gives the log of their sum.
static double normalise(onset_switch_posterior *posterior, size_t count) {
    double *shares = posterior->probabilities, total = 0, below = 0;
    posterior->mode = 1;
    for (size_t i = 1; i < count; i++)
        if (shares[i] > shares[posterior->mode]) posterior->mode = i;
    const double top = shares[posterior->mode];
    shares[0] = 0;
    for (size_t i = 1; i < count; i++)
        total += shares[i] = shares[i] - top < -700 ? 0 : exp(shares[i] - top);
    for (size_t i = 1; i < count; i++) {
        if (below <= 0.025) posterior->lower = i;
        if (below < 0.975) posterior->upper = i;
        below += shares[i] /= total;
    }
    return top + log(total);
}

// An observation belongs to the new regime under the changes up to it, and to the old under the
// rest.
static void describe(const onset_switch_model *model, const sums *whole,
                     onset_switch_posterior *posterior) {
    const double *shares = posterior->probabilities;
    sums passed = {0};
    mixture new = {0}, old = {0};
    for (size_t i = 0; i < model->count; include(&passed, model->values[i++])) {
        const sums after = rest_of(whole, &passed);
        if (shares[i] > 0) mix_in(&new, shares[i], belief_of(model, &after, &passed));
        posterior->levels[i] = new.mean;
        posterior->spreads[i] = new.squares + new.noise;
    }
    passed = (sums){0};
    for (size_t i = model->count; i-- > 0;) {
        const double share = fmax(1 - old.weight, 0), gap = posterior->levels[i] - old.mean;
        posterior->levels[i] = old.weight > 0 ? old.mean + share * gap : posterior->levels[i];
        posterior->spreads[i] =
            sqrt(posterior->spreads[i] + old.squares + old.noise + old.weight * share * gap * gap);
        include(&passed, model->values[i]);
        const sums before = rest_of(whole, &passed);
        if (shares[i] > 0) mix_in(&old, shares[i], belief_of(model, &before, &passed));
    }
    posterior->before = side_of(&old);
    posterior->after = side_of(&new);
}

onset_status onset_switch_solve(const onset_switch_model *model, onset_switch_posterior *posterior,
                                onset_job *job) {
    sums whole = {0}, before = {0};
    for (size_t i = 0; i < model->count; i++) include(&whole, model->values[i]);
    for (size_t i = 0; i < model->count; include(&before, model->values[i++])) {
        if (i % POLL_EVERY == 0) ONSET_TRY(onset_job_poll(job));
        const sums after = rest_of(&whole, &before);
        posterior->probabilities[i] = split_evidence(model, &before, &after);
        if (!isfinite(posterior->probabilities[i]))
            return onset_job_refuse(job, "the data or the prior are too extreme");
    }
    const double common = common_evidence(model, &whole);
    posterior->log_evidence_of_none = common + posterior->probabilities[0];
    posterior->log_evidence =
        common + normalise(posterior, model->count) - log((double)model->count - 1);
    describe(model, &whole, posterior);
    return ONSET_OK;
}
