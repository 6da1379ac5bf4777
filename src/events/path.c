#include "events/path.h"

#include <math.h>
#include <string.h>

static inline double arriving(onset_by_state now, const onset_transitions *transitions, size_t to) {
    return now.of[0] * transitions->from[0].of[to] + now.of[1] * transitions->from[1].of[to] +
           now.of[2] * transitions->from[2].of[to];
}

static inline double total_of(onset_by_state weights) {
    return weights.of[0] + weights.of[1] + weights.of[2];
}

// Dividing at every bin would double the time, so the weights drift, and are brought back by a
// power of two when they have gone far.
double onset_path_filter(onset_state_path *path, const onset_count_series *series,
                         const onset_by_state *likelihoods, const onset_transitions *transitions) {
    const onset_transitions moves = *transitions;
    const uint32_t *pair_of = series->pair_of;
    onset_by_state *filtered = path->filtered, now = {{1, 0, 0}};
    int64_t doublings = 0;
    for (size_t bin = 0, bins = series->bins; bin < bins; bin++) {
        const double *likelihood = likelihoods[pair_of[bin]].of;
        now = (onset_by_state){{likelihood[0] * arriving(now, &moves, 0),
                                likelihood[1] * arriving(now, &moves, 1),
                                likelihood[2] * arriving(now, &moves, 2)}};
        filtered[bin] = now;
        const double total = total_of(now);
        uint64_t bits;
        memcpy(&bits, &total, sizeof bits);
        const int64_t exponent = (int64_t)(bits >> 52) - 1023;
        if (__builtin_expect(exponent > -200 && exponent < 500, 1)) continue;
        double scale;
        bits = (uint64_t)(1023 - exponent) << 52;
        memcpy(&scale, &bits, sizeof scale);
        now = (onset_by_state){{now.of[0] * scale, now.of[1] * scale, now.of[2] * scale}};
        doublings += exponent;
    }
    return log(total_of(now)) + M_LN2 * (double)doublings;
}

static size_t pick(onset_by_state weights, double uniform) {
    const double point = uniform * total_of(weights);
    if (point >= weights.of[0] + weights.of[1] && weights.of[2] > 0) return 2;
    return point >= weights.of[0] && weights.of[1] > 0;
}

// Where a run that holds bin `last` began. One uniform serves the whole run: it goes on for as long
// as the chance of having lasted stays above it.
static size_t run_start(const onset_by_state *filtered, const onset_transitions *transitions,
                        size_t state, size_t last, double uniform) {
    const double stay = transitions->from[state].of[state];
    double lasted = 1;
    size_t first = last;
    for (; first > 0; first--) {
        const onset_by_state *before = &filtered[first - 1];
        lasted *= before->of[state] * stay / arriving(*before, transitions, state);
        if (lasted < uniform) break;
    }
    return first;
}

void onset_path_draw(onset_state_path *path, size_t bins, const onset_transitions *transitions,
                     onset_stream *stream) {
    path->run_count = 0;
    path->moves = (onset_transitions){0};
    size_t state = pick(path->filtered[bins - 1], onset_stream_uniform(stream));
    for (size_t end = bins; end > 0;) {
        const size_t first =
            run_start(path->filtered, transitions, state, end - 1, onset_stream_uniform(stream));
        if (state != ONSET_NORMAL)
            path->runs[path->run_count++] =
                (onset_state_run){(uint32_t)first, (uint32_t)end, (uint32_t)state};
        size_t earlier = ONSET_NORMAL;
        if (first > 0) {
            onset_by_state others = path->filtered[first - 1];
            for (size_t from = 0; from < ONSET_STATES; from++)
                others.of[from] *= from == state ? 0 : transitions->from[from].of[state];
            earlier = pick(others, onset_stream_uniform(stream));
        }
        path->moves.from[state].of[state] += (double)(end - first - 1);
        path->moves.from[earlier].of[state]++;
        state = earlier;
        end = first;
    }
}
