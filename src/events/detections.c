#include "events/detections.h"

#include <math.h>

bool onset_next_detection(const onset_event_model *model, const onset_event_posterior *posterior,
                          size_t from, onset_detection *found) {
    const onset_count_series *series = model->series;
    size_t bin = from;
    while (bin < series->bins && (series->pair_of[bin] == series->pair_count ||
                                  (posterior->bursts[bin] <= 0.5 && posterior->drops[bin] <= 0.5)))
        bin++;
    if (bin >= series->bins) return false;

    const bool is_burst = posterior->bursts[bin] > 0.5;
    const double *probabilities = is_burst ? posterior->bursts : posterior->drops;
    *found = (onset_detection){.first = bin, .state = is_burst ? ONSET_BURST : ONSET_DROP};
    for (; bin < series->bins && probabilities[bin] > 0.5; bin++) {
        const size_t pair = series->pair_of[bin];
        if (pair == series->pair_count) continue;
        const size_t cell = series->pairs[pair].cell;
        const double count = onset_pair_count(series, pair), rate = posterior->rates[cell];
        found->last = bin;
        found->observed += count;
        found->expected += rate;
        found->variance += rate + rate * rate / posterior->shape + posterior->rate_variances[cell];
        // A doubtful bin at an event's edge may owe its excess to noise.
        found->variance +=
            probabilities[bin] * (1 - probabilities[bin]) * (count - rate) * (count - rate);
        found->probability = fmax(found->probability, probabilities[bin]);
        found->evidence +=
            model->background->log_ratio(model, found->state, pair, rate, posterior->shape);
    }
    return true;
}
