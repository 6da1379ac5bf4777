#include "mixture/tally.h"

#include <stdlib.h>

#include "mcmc/mixing.h"

typedef struct {
    const onset_mixture_run *run;
    const onset_mixture_chain *chains;
    size_t half; // of a chain's batches
    double *means, *scratch;
} workspace;

typedef struct {
    double mean, variance; // over all draws
    double between;        // the variance of the means of half chains
    double error;          // of the mean
} estimate;

static double variance_of_means(const double *values, size_t groups, size_t length) {
    double mean = 0, squares = 0;
    for (size_t group = 0; group < groups; group++) {
        double sum = 0;
        for (size_t i = 0; i < length; i++) sum += values[group * length + i];
        const double gap = sum / (double)length - mean;
        mean += gap / (double)(group + 1);
        squares += gap * gap * (double)group / (double)(group + 1);
    }
    return squares / (double)(groups - 1);
}

// For a function of the number of components, which is scores[j] at `first` + j + 1 and else 0.
// Batch means are themselves a chain, so their own autocorrelation is allowed for.
static estimate estimate_of(const workspace *work, const double *scores, size_t first,
                            size_t count) {
    const onset_mixture_run *run = work->run;
    const size_t batches = onset_mixture_batches(run), halves = 2 * run->chains;
    double total = 0, squares = 0;
    for (size_t chain = 0; chain < run->chains; chain++) {
        for (size_t batch = 0, start = 0; batch < batches; batch++) {
            const uint32_t *visits = work->chains[chain].visits + batch * run->prior.most + first;
            const size_t end = ((batch + 1) * run->draws + batches - 1) / batches;
            double sum = 0;
            for (size_t j = 0; j < count; j++) {
                sum += visits[j] * scores[j];
                squares += visits[j] * scores[j] * scores[j];
            }
            if (batch < 2 * work->half)
                work->means[chain * 2 * work->half + batch] = sum / (double)(end - start);
            total += sum;
            start = end;
        }
    }
    const double draws = (double)(run->chains * run->draws), mean = total / draws;
    const double between = variance_of_means(work->means, halves, work->half);
    const double spread = variance_of_means(work->means, halves * work->half, 1);
    const double ess =
        onset_mixing_of(&(onset_chains){work->means, halves, work->half}, work->scratch).ess;
    // Where no half chain moves, each is worth one draw.
    const double error = sqrt(isnan(ess) ? between / (double)halves : spread / ess);
    return (estimate){mean, fmax(squares / draws - mean * mean, 0), between, error};
}

static void estimate_sizes(const workspace *work, onset_mixture_tally *tally) {
    const onset_mixture_run *run = work->run;
    const double draws = (double)(run->chains * run->draws);
    double sizes[ONSET_MOST_COMPONENTS];
    size_t allowed = 0;
    for (size_t j = 0; j < run->prior.most; j++) {
        sizes[j] = (double)(j + 1);
        allowed += run->prior.sizes[j] > 0;
    }
    const estimate size = estimate_of(work, sizes, 0, run->prior.most);
    const double halves = 2 * (double)run->chains;
    const double within = fmax(size.variance - size.between * (halves - 1) / halves, 0);
    tally->ess = size.variance > 0 ? fmin(size.variance / (size.error * size.error), draws) : NAN;
    tally->rhat = size.variance > 0 ? sqrt(1 + size.between / within) : NAN;
    // A size that was seldom or never visited is known no better than to one effective draw. Where
    // there is no telling how many those are, the usual number of batches stands in.
    const double effective = isnan(tally->ess) ? sqrt(draws) : tally->ess;
    const double least_error = allowed > 1 ? 1 / effective : 0;
    for (size_t j = 0; j < run->prior.most; j++) {
        const estimate share = estimate_of(work, &(double){1}, j, 1);
        tally->probabilities[j] = share.mean;
        tally->errors[j] = run->prior.sizes[j] > 0 ? fmax(share.error, least_error) : 0;
    }
}

onset_status onset_mixture_count(const onset_mixture_run *run, const onset_mixture_chain *chains,
                                 onset_mixture_tally *tally) {
    workspace work = {.run = run, .chains = chains, .half = onset_mixture_batches(run) / 2};
    const size_t means = 2 * work.half * run->chains;
    work.means = onset_allocate(means + onset_mixing_scratch(work.half), sizeof(double));
    if (!work.means) return ONSET_NO_MEMORY;
    work.scratch = work.means + means;
    estimate_sizes(&work, tally);
    free(work.means);

    for (size_t j = 0; j < run->prior.most; j++) {
        uint64_t count = 0;
        for (size_t chain = 0; chain < run->chains; chain++) count += chains[chain].occupied[j + 1];
        tally->occupied[j] = (double)count / (double)(run->chains * run->draws);
    }
    tally->moves = (onset_move_counts){0};
    for (size_t chain = 0; chain < run->chains; chain++) {
        for (size_t move = 0; move < ONSET_MOVE_COUNT; move++) {
            tally->moves.tried[move] += chains[chain].moves.tried[move];
            tally->moves.accepted[move] += chains[chain].moves.accepted[move];
        }
    }
    return ONSET_OK;
}
