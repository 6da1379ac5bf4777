// The first step of a sweep, written the plain way: the likelihood of each state in each bin. It
// reads a count and a rate from each line, and prints the CPU seconds of the quickest pass.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST_BINS = 100000, PASSES = 3 };

static double log_negative_binomial(double n, double mean, double shape) {
    return lgamma(n + shape) - lgamma(shape) - lgamma(n + 1) + n * log(mean / (mean + shape)) +
           shape * log(shape / (mean + shape));
}

static double overdispersed(double n, double rate) {
    const double shape = 80, size = 2.5 * sqrt(rate + rate * rate / shape);
    const double normal = log_negative_binomial(n, rate, shape);
    const double burst = log_negative_binomial(n, rate + size, 20);
    const double drop = log_negative_binomial(n, rate * rate / (rate + size), 10);
    const double top = fmax(normal, fmax(burst, drop));
    return exp(normal - top) + exp(burst - top) + exp(drop - top);
}

// A burst's likelihood over a normal bin's, with each term from the one before.
static double classic(double n, double rate) {
    const double shape = 5, decay = 0.75;
    double term = pow(1 - decay, shape), sum = term;
    for (long i = 0; i < (long)n && term > 1e-300; i++) {
        term *= decay * ((double)i + shape) * (n - (double)i) / (((double)i + 1) * rate);
        sum += term;
    }
    return sum;
}

int main(int count, char **words) {
    static double counts[MOST_BINS], rates[MOST_BINS];
    size_t bins = 0;
    char line[100];
    for (char *rest; bins < MOST_BINS && fgets(line, sizeof line, stdin); bins++) {
        counts[bins] = strtod(line, &rest);
        rates[bins] = strtod(rest, NULL);
    }
    const int is_classic = count > 1 && strcmp(words[1], "classic") == 0;
    double best = INFINITY, total = 0;
    for (int pass = 0; pass < PASSES; pass++) {
        const clock_t started = clock();
        for (size_t bin = 0; bin < bins; bin++)
            total += (is_classic ? classic : overdispersed)(counts[bin], rates[bin]);
        best = fmin(best, (double)(clock() - started) / CLOCKS_PER_SEC);
    }
    printf("%g %g\n", best, total);
    return 0;
}
