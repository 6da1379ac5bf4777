#include "mixture/proposals.h"

// The defaults count as this many accepted jumps.
static const double PRIOR_JUMPS = 10;

void onset_history_add_split(onset_jump_history *history, const onset_split *split) {
    history->splits++;
    history->weight_products += split->weight.part * split->weight.rest;
    history->distances += split->distance.part;
    history->distance_products += split->distance.part * split->distance.rest;
    history->precision_products += split->precision.part * split->precision.rest;
}

void onset_history_add_birth(onset_jump_history *history, double weight, size_t count_after) {
    history->births++;
    history->newborn_weights += weight * (double)count_after;
}

static double shrunk_mean(double sum, double count, double otherwise) {
    return (sum + PRIOR_JUMPS * otherwise) / (count + PRIOR_JUMPS);
}

// From the means of x and of x (1 - x). Shapes under 1 would be slow to draw, and large ones would
// leave some jumps out of reach.
static onset_beta matching_beta(double mean, double product) {
    const double total = fmin(product / fmax(mean * (1 - mean) - product, 1e-9), 20);
    return onset_beta_with(fmax(total * mean, 1), fmax(total * (1 - mean), 1));
}

void onset_proposals_fit(onset_proposals *proposals, const onset_mixture_prior *prior,
                         const onset_jump_history *history) {
    const double splits = history->splits;
    proposals->weight = matching_beta(0.5, shrunk_mean(history->weight_products, splits, 0.2));
    proposals->distance = matching_beta(shrunk_mean(history->distances, splits, 0.5),
                                        shrunk_mean(history->distance_products, splits, 0.2));
    proposals->precision =
        matching_beta(0.5, shrunk_mean(history->precision_products, splits, 0.2));

    const double size = fmin(shrunk_mean(history->newborn_weights, history->births, 1), 1);
    double sum = prior->weights[0];
    for (size_t count = 1; count < prior->most; count++) {
        sum += prior->weights[count];
        const double shape = sum / (double)(count + 1);
        proposals->newborn[count] = onset_beta_with(shape, sum / size - shape);
    }
}

// The excess kurtosis has a standard error of sqrt(24 / n). It goes with the fourth power of the
// distance, and with the square of the difference in precision.
void onset_proposals_narrow(onset_proposals *proposals, double points_per_component) {
    const double tolerance = sqrt(24 / (24 + points_per_component));
    const double shape = fmax(1 / tolerance, 2);
    proposals->weight = onset_beta_with(1, 1);
    proposals->distance = onset_beta_with(1, fmax(1.5 * pow(tolerance, -0.25), 1));
    proposals->precision = onset_beta_with(shape, shape);
}
