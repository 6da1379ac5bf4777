// The hidden chain's part of a sweep, written the plain way: each state's likelihood in each bin,
// forward filtering and backward sampling. It draws no parameters, so a whole sweep takes longer.
// It reads a count and a rate from each line, and prints the CPU seconds of the quickest pass.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_BINS = 100000, PASSES = 3, STATES = 3 };

static const double MOVES[STATES][STATES] = {
    {0.9875, 0.01, 0.0025}, {0.245, 0.75, 0.005}, {0.245, 0.005, 0.75}};

typedef void weigher(double count, double rate, double *logs);

static double log_negative_binomial(double n, double mean, double shape) {
    return lgamma(n + shape) - lgamma(shape) - lgamma(n + 1) + n * log(mean / (mean + shape)) +
           shape * log(shape / (mean + shape));
}

static void overdispersed(double count, double rate, double *logs) {
    const double shape = 80, size = 2.5 * sqrt(rate + rate * rate / shape);
    logs[0] = log_negative_binomial(count, rate, shape);
    logs[1] = log_negative_binomial(count, rate + size, 20);
    logs[2] = log_negative_binomial(count, rate * rate / (rate + size), 10);
}

// Bursts alone, as a ratio to a normal bin, with each term from the one before.
static void classic(double count, double rate, double *logs) {
    const double shape = 5, decay = 0.75;
    double term = pow(1 - decay, shape), sum = term;
    for (long i = 0; i < (long)count && term > 1e-300 && sum < 1e300; i++) {
        term *= decay * ((double)i + shape) * (count - (double)i) / (((double)i + 1) * rate);
        sum += term;
    }
    logs[0] = 0;
    logs[1] = log(sum);
    logs[2] = -INFINITY;
}

static void filter(const double *before, const double *logs, double *now) {
    const double top = fmax(logs[0], fmax(logs[1], logs[2]));
    double total = 0;
    for (int to = 0; to < STATES; to++) {
        now[to] = 0;
        for (int from = 0; from < STATES; from++) now[to] += before[from] * MOVES[from][to];
        total += now[to] *= exp(logs[to] - top);
    }
    for (int to = 0; to < STATES; to++) now[to] /= total;
}

// Returns the number of bins in events.
static size_t sweep(weigher *weigh, const double *counts, const double *rates, size_t bins) {
    static double filtered[MOST_BINS + 1][STATES] = {{1}};
    for (size_t bin = 0; bin < bins; bin++) {
        double logs[STATES];
        weigh(counts[bin], rates[bin], logs);
        filter(filtered[bin], logs, filtered[bin + 1]);
    }
    size_t state = 0, flagged = 0;
    for (size_t bin = bins; bin > 0; bin--) {
        double below[STATES], total = 0;
        for (int from = 0; from < STATES; from++)
            below[from] = total += filtered[bin][from] * MOVES[from][state];
        const double point = drand48() * total;
        state = (size_t)(point > below[0]) + (point > below[1]);
        flagged += state > 0;
    }
    return flagged;
}

int main(int count, char **words) {
    static double counts[MOST_BINS], rates[MOST_BINS];
    size_t bins = 0, flagged = 0;
    char line[100];
    for (char *rest; bins < MOST_BINS && fgets(line, sizeof line, stdin); bins++) {
        counts[bins] = strtod(line, &rest);
        rates[bins] = strtod(rest, NULL);
    }
    weigher *weigh = count > 1 && strcmp(words[1], "classic") == 0 ? classic : overdispersed;
    double best = INFINITY;
    for (int pass = 0; pass < PASSES; pass++) {
        const clock_t started = clock();
        flagged += sweep(weigh, counts, rates, bins);
        best = fmin(best, (double)(clock() - started) / CLOCKS_PER_SEC);
    }
    printf("%g %zu\n", best, flagged);
    return 0;
}
