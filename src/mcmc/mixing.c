#include "mcmc/mixing.h"

#include <gsl/gsl_fft_halfcomplex.h>
#include <gsl/gsl_fft_real.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

#include "core/arena.h"
#include "core/vector.h"

enum { FEW_LAGS = 16, MOST_DIRECT_LAGS = 256 };

static size_t padded(size_t length) {
    size_t size = 2;
    while (size < 2 * length) size *= 2;
    return size;
}

size_t onset_mixing_scratch(size_t length) { return 2 * padded(length); }

static void by_transform(const onset_chains *chains, double *power) {
    const size_t size = padded(chains->length);
    double *wave = power + size;
    memset(power, 0, size * sizeof *power);
    for (size_t chain = 0; chain < chains->chains; chain++) {
        memset(wave, 0, size * sizeof *wave);
        memcpy(wave, chains->values + chain * chains->length, chains->length * sizeof *wave);
        gsl_fft_real_radix2_transform(wave, 1, size);
        for (size_t k = 0; k < size; k++) power[onset_smaller(k, size - k)] += wave[k] * wave[k];
    }
    gsl_fft_halfcomplex_radix2_inverse(power, 1, size);
}

double *onset_autocovariances(const onset_chains *chains, size_t count, double *scratch) {
    if (count > MOST_DIRECT_LAGS) by_transform(chains, scratch);
    for (size_t lag = 0; lag < count; lag++) {
        if (count <= MOST_DIRECT_LAGS) scratch[lag] = 0;
        for (size_t chain = 0; chain < chains->chains && count <= MOST_DIRECT_LAGS; chain++) {
            const double *values = chains->values + chain * chains->length;
            scratch[lag] += onset_vector()->dot(values, values + lag, chains->length - lag);
        }
        scratch[lag] /= (double)(chains->chains * chains->length);
    }
    return scratch;
}

// Geyer's initial monotone sequence over the first `count` lags. Gives NaN if it needs more.
static double correlation_time(const double *covariances, size_t count, size_t length,
                               double within, double pooled) {
    double sum = 0, even = 1, ceiling = INFINITY;
    for (size_t lag = 0; lag + 1 < count; lag += 2) {
        if (lag > 0) even = 1 - (within - covariances[lag]) / pooled;
        const double pair = even + 1 - (within - covariances[lag + 1]) / pooled;
        if (pair <= 0 || lag + 5 >= length) return 2 * sum - 1 + (even > 0 || pair >= 0 ? even : 0);
        ceiling = fmin(ceiling, pair);
        sum += ceiling;
    }
    return NAN;
}

onset_mixing onset_mixing_of(const onset_chains *chains, double *scratch) {
    const double length = (double)chains->length, count = (double)chains->chains;
    double within = 0, grand = 0, between = 0;
    bool moves = false;
    for (size_t chain = 0; chain < chains->chains; chain++) {
        double *values = chains->values + chain * chains->length, first = values[0], mean = 0;
        for (size_t i = 0; i < chains->length; i++) mean += values[i] -= first;
        moves |= onset_vector()->dot(values, values, chains->length) > 0;
        mean /= length;
        for (size_t i = 0; i < chains->length; i++) values[i] -= mean;
        within += onset_vector()->dot(values, values, chains->length) / (length - 1) / count;
        const double gap = first + mean - grand;
        grand += gap / (double)(chain + 1);
        between += gap * (first + mean - grand);
    }
    if (!moves) return (onset_mixing){NAN, NAN};
    const double pooled = within * (length - 1) / length + (count > 1 ? between / (count - 1) : 0);
    onset_mixing found = {sqrt(pooled / within), NAN};
    for (size_t lags = FEW_LAGS; scratch && chains->length >= 3; lags *= 4) {
        if (lags > MOST_DIRECT_LAGS || lags > chains->length) lags = chains->length;
        const double time = correlation_time(onset_autocovariances(chains, lags, scratch), lags,
                                             chains->length, within, pooled);
        if (!isnan(time)) found.ess = count * length / fmax(time, 1 / log10(count * length));
        if (!isnan(time) || lags == chains->length) break;
    }
    return found;
}
