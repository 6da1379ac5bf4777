#include "core/random.h"

#include <gsl/gsl_randist.h>
#include <math.h>
#include <pthread.h>

#include "core/random_bits.h"

enum { WORDS = 4 };

static uint64_t first_word(const onset_address *at, uint64_t slot) {
    return onset_random_bits(at->key, at->stream, at->index / WORDS, slot, 0).v[at->index % WORDS];
}

// As many further words as one variate needs.
typedef struct {
    const onset_address *at;
    uint64_t slot, used;
    threefry4x64_ctr_t bits;
} supply;

static uint64_t next_word(supply *words) {
    const onset_address *at = words->at;
    if (words->used % WORDS == 0)
        words->bits =
            onset_random_bits(at->key, at->stream, at->index, words->slot, 1 + words->used / WORDS);
    return words->bits.v[words->used++ % WORDS];
}

static double next_unit(void *words) { return onset_word_to_unit(next_word(words)); }
static unsigned long next_32_bits(void *words) { return next_word(words) >> 32; }

static const gsl_rng_type supply_type = {
    .name = "onset", .max = UINT32_MAX, .get = next_32_bits, .get_double = next_unit};

double onset_random_uniform(const onset_address *at, uint64_t slot) {
    return onset_word_to_unit(first_word(at, slot));
}

static double bell(double x) { return exp(-x * x / 2); }

static double ziggurat[ONSET_LAYERS + 1];

static void build_ziggurat(void) {
    // Where the tail starts if ONSET_LAYERS layers of equal area are to close at the top.
    const double tail = 4.038849846109504;
    double area = tail * bell(tail) + sqrt(M_PI / 2) * erfc(tail / M_SQRT2);
    ziggurat[0] = area / bell(tail);
    ziggurat[1] = tail;
    for (int i = 2; i < ONSET_LAYERS; i++)
        ziggurat[i] = sqrt(-2 * log(area / ziggurat[i - 1] + bell(ziggurat[i - 1])));
}

const double *onset_ziggurat_edges(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_ziggurat);
    return ziggurat;
}

double onset_random_normal(const onset_address *at, uint64_t slot) {
    const double *edges = onset_ziggurat_edges();
    supply words = {.at = at, .slot = slot};
    for (uint64_t word = first_word(at, slot);; word = next_word(&words)) {
        uint64_t layer = word % ONSET_LAYERS;
        double x = onset_word_to_signed_unit(word) * edges[layer];
        if (fabs(x) < edges[layer + 1]) return x;
        if (layer == 0)
            return copysign(gsl_ran_ugaussian_tail(&(gsl_rng){&supply_type, &words}, edges[1]), x);
        double bottom = bell(edges[layer]), top = bell(edges[layer + 1]);
        if (bottom + next_unit(&words) * (top - bottom) < bell(x)) return x;
    }
}

double onset_random_gamma(const onset_address *at, uint64_t slot, double shape) {
    if (!(shape > 0 && shape < INFINITY)) return NAN;
    supply words = {.at = at, .slot = slot};
    return gsl_ran_gamma(&(gsl_rng){&supply_type, &words}, shape, 1);
}

double onset_random_poisson(const onset_address *at, uint64_t slot, double rate) {
    if (!(rate >= 0 && rate <= ONSET_MAX_COUNT_PARAMETER)) return NAN;
    supply words = {.at = at, .slot = slot};
    return gsl_ran_poisson(&(gsl_rng){&supply_type, &words}, rate);
}

double onset_random_binomial(const onset_address *at, uint64_t slot, double trials, double p) {
    if (!(trials >= 0 && trials <= ONSET_MAX_COUNT_PARAMETER && p >= 0 && p <= 1)) return NAN;
    supply words = {.at = at, .slot = slot};
    return gsl_ran_binomial(&(gsl_rng){&supply_type, &words}, p, (unsigned)trials);
}
