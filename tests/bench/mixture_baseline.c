// Richardson and Green's (1997) sampler, in plain C, with their default prior:
// the yardstick for tests/bench/mixture.lua. It reads observations from standard input, and prints
// the CPU seconds that SWEEPS took and then k after each of them.
#include <gsl/gsl_randist.h>
#include <gsl/gsl_sf_gamma.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MOST = 30, MOST_POINTS = 1000000 };
static const double ALPHA = 2, G = 0.2;

typedef struct {
    double weight, mean, precision;
} component;

static gsl_rng *rng;
static double y[MOST_POINTS], xi, kappa, h, beta;
static int z[MOST_POINTS], proposed[MOST_POINTS], counts[MOST + 1], n, k;
static component parts[MOST + 1]; // in the order of their means

static double uniform(void) { return gsl_rng_uniform_pos(rng); }
static double normal(void) { return gsl_ran_gaussian_ziggurat(rng, 1); }
static double chance_up(int size) { return size == 1 ? 1 : size == MOST ? 0 : 0.5; }
static double log_direction_odds(int size) {
    return log((1 - chance_up(size + 1)) / chance_up(size));
}

static double term(component part, double x) {
    const double gap = x - part.mean;
    return part.weight * sqrt(part.precision) * exp(-part.precision * gap * gap / 2) + 1e-300;
}

static double log_prior(component part) {
    return log(kappa / (2 * M_PI)) / 2 - kappa * (part.mean - xi) * (part.mean - xi) / 2 +
           ALPHA * log(beta) + (ALPHA - 1) * log(part.precision) - beta * part.precision -
           gsl_sf_lngamma(ALPHA);
}

static void allocate(void) {
    for (int i = 0; i < n; i++) {
        double sums[MOST], total = 0;
        for (int j = 0; j < k; j++) sums[j] = total += term(parts[j], y[i]);
        const double target = uniform() * total;
        for (z[i] = 0; z[i] < k - 1 && sums[z[i]] < target;) z[i]++;
    }
}

static void count(void) {
    memset(counts, 0, sizeof counts);
    for (int i = 0; i < n; i++) counts[z[i]]++;
}

static void gibbs(void) {
    double sums[MOST] = {0}, squares[MOST] = {0}, weights = 0, precisions = 0;
    allocate();
    count();
    for (int i = 0; i < n; i++) sums[z[i]] += y[i];
    for (int j = 0; j < k; j++) {
        weights += parts[j].weight = gsl_ran_gamma(rng, 1 + counts[j], 1);
        const double total = kappa + counts[j] * parts[j].precision;
        const double mean =
            (kappa * xi + parts[j].precision * sums[j]) / total + normal() / sqrt(total);
        if ((j == 0 || parts[j - 1].mean < mean) && (j == k - 1 || mean < parts[j + 1].mean))
            parts[j].mean = mean;
    }
    for (int i = 0; i < n; i++)
        squares[z[i]] += (y[i] - parts[z[i]].mean) * (y[i] - parts[z[i]].mean);
    for (int j = 0; j < k; j++) {
        parts[j].weight /= weights;
        precisions += parts[j].precision =
            gsl_ran_gamma(rng, ALPHA + counts[j] / 2.0, 1 / (beta + squares[j] / 2));
    }
    beta = gsl_ran_gamma(rng, G + k * ALPHA, 1 / (h + precisions));
}

static void insert(int place, component part) {
    memmove(parts + place + 1, parts + place, (size_t)(k++ - place) * sizeof *parts);
    parts[place] = part;
    for (int i = 0; i < n; i++) z[i] += z[i] >= place;
}

// Its points go to the component below.
static void erase(int place) {
    memmove(parts + place, parts + place + 1, (size_t)(--k - place) * sizeof *parts);
    for (int i = 0; i < n; i++) z[i] -= z[i] >= place;
}

// A split from `size` components, for the points of components `first` to `last`.
static double log_split_ratio(component whole, const component pair[2], const double u[3], int size,
                              int first, int last) {
    double sum = 0;
    for (int i = 0; i < n; i++) {
        if (z[i] < first || z[i] > last) continue;
        const double lower = term(pair[0], y[i]), both = lower + term(pair[1], y[i]);
        if (first == last) proposed[i] = uniform() * both > lower;
        sum += log(both / term(whole, y[i]));
    }
    const double jacobian = whole.weight * (pair[1].mean - pair[0].mean) * pair[0].precision *
                            pair[1].precision /
                            (whole.precision * u[1] * (1 - u[1] * u[1]) * u[2] * (1 - u[2]));
    const double proposal = 36 * u[0] * (1 - u[0]) * u[1] * (1 - u[1]);
    return sum + log_prior(pair[0]) + log_prior(pair[1]) - log_prior(whole) +
           log(size * (size + 1) * jacobian / proposal) + log_direction_odds(size);
}

static void split(void) {
    const int j = (int)(uniform() * k);
    const component whole = parts[j];
    const double u[] = {gsl_ran_beta(rng, 2, 2), gsl_ran_beta(rng, 2, 2), uniform()};
    const double shift = u[1] / sqrt(whole.precision), odds = sqrt(u[0] / (1 - u[0]));
    const double precision = whole.precision / (1 - u[1] * u[1]);
    const component pair[] = {
        {whole.weight * u[0], whole.mean - shift / odds, precision * u[0] / u[2]},
        {whole.weight * (1 - u[0]), whole.mean + shift * odds,
         precision * (1 - u[0]) / (1 - u[2])}};
    if ((j > 0 && pair[0].mean < parts[j - 1].mean) ||
        (j < k - 1 && pair[1].mean > parts[j + 1].mean))
        return;
    if (!(log(uniform()) < log_split_ratio(whole, pair, u, k, j, j))) return;
    parts[j] = pair[0];
    insert(j + 1, pair[1]);
    for (int i = 0; i < n; i++) z[i] += z[i] == j && proposed[i];
}

static void merge(void) {
    const int j = (int)(uniform() * (k - 1));
    const component *pair = parts + j;
    const double weight = pair[0].weight + pair[1].weight, share = pair[0].weight / weight;
    const double gap = pair[1].mean - pair[0].mean, between = share * (1 - share) * gap * gap;
    const double within = share / pair[0].precision + (1 - share) / pair[1].precision;
    const component whole = {weight, pair[1].mean - share * gap, 1 / (within + between)};
    const double u[] = {share, sqrt(between * whole.precision), share / pair[0].precision / within};
    if (!(log(uniform()) < -log_split_ratio(whole, pair, u, k - 1, j, j + 1))) return;
    parts[j] = whole;
    erase(j + 1);
}

// A birth from `size` components of which `empty` have no points.
static double log_birth_ratio(double weight, int size, int empty) {
    return n * log1p(-weight) + log((size + 1.0) / (empty + 1)) + log_direction_odds(size);
}

static void birth_or_death(bool is_birth) {
    int empties[MOST], empty = 0;
    count();
    for (int j = 0; j < k; j++)
        if (counts[j] == 0) empties[empty++] = j;
    if (is_birth) {
        const component part = {gsl_ran_beta(rng, 1, k), xi + normal() / sqrt(kappa),
                                gsl_ran_gamma(rng, ALPHA, 1 / beta)};
        if (log(uniform()) >= log_birth_ratio(part.weight, k, empty)) return;
        int place = 0;
        for (int j = 0; j < k; j++) {
            parts[j].weight *= 1 - part.weight;
            place += parts[j].mean < part.mean;
        }
        insert(place, part);
    } else if (empty > 0) {
        const int place = empties[gsl_rng_uniform_int(rng, (unsigned long)empty)];
        const double weight = parts[place].weight;
        if (log(uniform()) >= -log_birth_ratio(weight, k - 1, empty - 1)) return;
        erase(place);
        for (int j = 0; j < k; j++) parts[j].weight /= 1 - weight;
    }
}

int main(int argc, char **argv) {
    double least = INFINITY, most = -INFINITY;
    for (char line[64]; n < MOST_POINTS && fgets(line, sizeof line, stdin); n++) {
        y[n] = strtod(line, NULL);
        least = fmin(least, y[n]);
        most = fmax(most, y[n]);
    }
    const size_t sweeps = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
    int *sizes = calloc(sweeps, sizeof *sizes);
    if (!sizes) return 1;
    rng = gsl_rng_alloc(gsl_rng_taus2);
    xi = (least + most) / 2;
    kappa = 1 / ((most - least) * (most - least));
    h = 10 * kappa;
    beta = G / h;
    for (k = 0; k < 3; k++)
        parts[k] = (component){1.0 / 3, xi + (k - 1) * (most - least) / 4, 10 * h};

    const clock_t started = clock();
    for (size_t sweep = 0; sweep < sweeps; sweep++) {
        gibbs();
        (uniform() < chance_up(k) ? split : merge)();
        birth_or_death(uniform() < chance_up(k));
        sizes[sweep] = k;
    }
    printf("%g\n", (double)(clock() - started) / CLOCKS_PER_SEC);
    for (size_t sweep = 0; sweep < sweeps; sweep++) printf("%d\n", sizes[sweep]);
    free(sizes);
    gsl_rng_free(rng);
    return 0;
}
