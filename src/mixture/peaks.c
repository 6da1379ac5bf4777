#include "mixture/peaks.h"

enum { CELLS = 1024, WIDEST = CELLS / 8 };

static const double LEAST_GAIN = 25; // in log likelihood

typedef struct {
    double count, sum, squares;
} moments;

static double probability_below(const onset_mixture *mixture, double value) {
    double total = 0;
    for (size_t j = 0; j < mixture->count; j++) {
        const onset_component *part = &mixture->components[j];
        total += part->weight * erfc((part->mean - value) * sqrt(part->precision / 2)) / 2;
    }
    return total;
}

static moments pooled(const moments *cells, size_t count) {
    moments all = {0};
    for (size_t c = 0; c < count; c++) {
        all.count += cells[c].count;
        all.sum += cells[c].sum;
        all.squares += cells[c].squares;
    }
    return all;
}

void onset_mixture_add_peak(onset_mixture *mixture, const onset_points *points) {
    moments cells[CELLS] = {0}; // equally likely under the mixture
    for (size_t i = 0; i < points->count; i++) {
        const double value = points->values[i];
        moments *cell = &cells[(size_t)fmin(CELLS * probability_below(mixture, value), CELLS - 1)];
        *cell = (moments){cell->count + 1, cell->sum + value, cell->squares + value * value};
    }

    const double total = (double)points->count;
    double best = LEAST_GAIN;
    onset_component peak = {0};
    for (size_t width = 2; width <= WIDEST; width *= 2) {
        const double expected = total * (double)width / CELLS;
        for (size_t first = 0; first + width <= CELLS; first += width / 2) {
            const moments found = pooled(cells + first, width);
            if (found.count <= expected) continue;
            const double gain = found.count * log(found.count / expected) - found.count + expected;
            const double mean = found.sum / found.count;
            const double variance = found.squares / found.count - mean * mean;
            if (gain <= best || variance <= 1e-14 * mean * mean) continue;
            best = gain;
            peak = (onset_component){.weight = (found.count - expected) / total,
                                     .mean = mean,
                                     .precision = 1 / variance};
        }
    }
    if (peak.weight == 0) return;
    for (size_t j = 0; j < mixture->count; j++) mixture->components[j].weight *= 1 - peak.weight;
    mixture->components[mixture->count++] = peak;
}
