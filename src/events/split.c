// A likelihood is a sum over the event's own count i. The terms have one peak, so a sum starts
// there and works outwards. Sums for neighbouring counts obey three-term recurrences, which follow
// from the generating functions, so a whole cell needs only two of them. Each recurrence is run in
// the direction in which the wanted solution dominates.
#include "events/split.h"

#include "events/dirichlet.h"
#include "graph/operations.h"

static const double NEGLIGIBLE = 1e-15;

// Below this count, it is quicker to run the recurrence from 0 than to take two sums.
static const double SMALL_COUNT = 200;

typedef struct {
    double shape, decay, count, rate;
    bool is_burst;
} terms;

onset_event_size onset_event_size_of(double shape, double rate) {
    return (onset_event_size){shape, 1 / (1 + rate), -shape * log1p(1 / rate)};
}

// Term i + 1 over term i is the first of these over the second.
static inline double rise(const terms *sum, double i) {
    return sum->decay * (i + sum->shape) * (sum->is_burst ? sum->count - i : sum->rate);
}
static inline double fall(const terms *sum, double i) {
    return (i + 1) * (sum->is_burst ? sum->rate : sum->count + i + 1);
}

// Where rise equals fall, a quadratic in i. A shape below 1 only tilts the terms gently.
static double peak_of(const terms *sum) {
    const double shape = fmax(sum->shape, 1), count = sum->count;
    const double scaled = sum->is_burst ? sum->rate / sum->decay : sum->rate * sum->decay;
    const double linear = sum->is_burst ? scaled + shape - count : count + 2 - scaled;
    const double constant = sum->is_burst ? scaled - shape * count : count + 1 - scaled * shape;
    if (constant >= 0) return 0;
    const double peak = ceil(-2 * constant / (linear + sqrt(linear * linear - 4 * constant)));
    return sum->is_burst ? fmin(peak, count) : peak;
}

// Adds terms, as multiples of the peak's, until they reach `enough` or run out at `*last`.
static double add_terms(const terms *sum, double peak, double enough, double *last) {
    double total = 1, term = 1, i = *last = peak;
    while (total < enough && term > NEGLIGIBLE * total) {
        term *= rise(sum, i) / fall(sum, i);
        total += term;
        i++;
        if (term > 0) *last = i;
    }
    term = 1;
    i = peak;
    while (total < enough && i > 0 && term > NEGLIGIBLE * total) {
        *last = --i;
        term *= fall(sum, i) / rise(sum, i);
        total += term;
    }
    return total;
}

double onset_split_log_ratio(const onset_event_size *size, size_t state, double count,
                             double rate) {
    const terms sum = {size->shape, size->decay, count, rate, state == ONSET_BURST};
    const double peak = peak_of(&sum), shift = sum.is_burst ? -peak : peak;
    const double rest = size->log_zero + log(add_terms(&sum, peak, INFINITY, &(double){0}));
    if (peak == 0) return rest;
    return rest + peak * log(size->decay) + onset_lgamma(peak + size->shape) -
           onset_lgamma(size->shape) - onset_lgamma(peak + 1) + shift * log(rate) +
           onset_lgamma(count + 1) - onset_lgamma(count + shift + 1);
}

double onset_split_draw(const onset_event_size *size, size_t state, double count, double rate,
                        double uniform) {
    const terms sum = {size->shape, size->decay, count, rate, state == ONSET_BURST};
    const double peak = peak_of(&sum);
    double own;
    add_terms(&sum, peak, uniform * add_terms(&sum, peak, INFINITY, &own), &own);
    return sum.is_burst ? count - own : count + own;
}

// Two neighbouring ratios, as multiples of `unit`.
typedef struct {
    double now, earlier, log_unit, unit;
} recurrence;

static recurrence recurrence_from(double log_now, double log_earlier) {
    return (recurrence){1, exp(log_earlier - log_now), log_now, exp(log_now)};
}

static inline void advance(recurrence *ratio, double of_now, double of_earlier) {
    const double next = of_now * ratio->now + of_earlier * ratio->earlier;
    ratio->earlier = ratio->now;
    ratio->now = next;
    if (next < ONSET_MOST_LIKELIHOOD) return;
    ratio->earlier /= next;
    ratio->now = 1;
    ratio->log_unit += log(next);
    ratio->unit = exp(ratio->log_unit);
}

static inline double capped(const recurrence *ratio) {
    const double value = ratio->now * ratio->unit;
    return value < ONSET_MOST_LIKELIHOOD ? value : ONSET_MOST_LIKELIHOOD;
}

void onset_split_bursts(const onset_event_size *size, const onset_count_series *series, size_t cell,
                        double rate, onset_by_state *ratios) {
    const size_t first = series->first_pair[cell], end = series->first_pair[cell + 1];
    if (first == end) return;
    const double slope = size->decay / rate, level = 1 + size->shape * slope;
    double count = onset_pair_count(series, first);
    if (count < SMALL_COUNT) count = 0;
    recurrence ratio =
        count == 0 ? (recurrence){1, 0, size->log_zero, exp(size->log_zero)}
                   : recurrence_from(onset_split_log_ratio(size, ONSET_BURST, count, rate),
                                     onset_split_log_ratio(size, ONSET_BURST, count - 1, rate));
    for (size_t pair = first; pair < end; pair++) {
        // Ratios rise with the count, so those past the cap need no work.
        const double wanted = onset_pair_count(series, pair);
        while (count < wanted && ratio.unit < ONSET_MOST_LIKELIHOOD) {
            advance(&ratio, level + slope * count, -slope * count);
            count++;
        }
        ratios[pair].of[ONSET_BURST] = capped(&ratio);
    }
}

void onset_split_drops(const onset_event_size *size, const onset_count_series *series, size_t cell,
                       double rate, onset_by_state *ratios) {
    const size_t first = series->first_pair[cell], end = series->first_pair[cell + 1];
    if (first == end) return;
    const double scaled = rate * size->decay;
    double count = onset_pair_count(series, end - 1);
    recurrence ratio = recurrence_from(onset_split_log_ratio(size, ONSET_DROP, count, rate),
                                       onset_split_log_ratio(size, ONSET_DROP, count + 1, rate));
    for (size_t pair = end; pair-- > first;) {
        const double wanted = onset_pair_count(series, pair);
        while (count > wanted && ratio.unit < ONSET_MOST_LIKELIHOOD) {
            const double weight = scaled / (count * (count + 1));
            advance(&ratio, 1 + weight * (count + 1), weight * (size->shape - count - 1));
            count--;
        }
        ratios[pair].of[ONSET_DROP] = capped(&ratio);
    }
}
