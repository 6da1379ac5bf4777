// The Markov-modulated Poisson model of Ihler, Hutchins and Smyth (2006): a periodic rate, and a
// hidden chain that is normal, in a burst or in a drop. A background says how counts follow from
// those, and how to draw the rates given the hidden chain.
#ifndef ONSET_EVENTS_MODEL_H
#define ONSET_EVENTS_MODEL_H

#include "core/arena.h"
#include "events/path.h"
#include "events/split.h"
#include "events/tree.h"

typedef struct onset_event_background onset_event_background;

typedef struct {
    const onset_event_background *background;
    const onset_count_series *series;
    const onset_tree *tree;
    size_t states;                      // 2 leaves out drops
    onset_transitions transition_prior; // Dirichlet pseudo-counts
    const double *rates;                // by cell: a positive first estimate
    struct {
        double base_shape, base_rate; // of the base rate's gamma prior
        onset_event_size size;
    } classic;
    struct {
        double shape, least_shape, most_shape; // a first estimate, and the limits of the prior
        const double *means;                   // by cell: what the effects multiply
        const double *weights;                 // by effect: the shape of its prior
        const double *event_sizes;             // by cell: the mean that a burst adds
    } overdispersed;
} onset_event_model;

typedef struct {
    const onset_event_model *model;
    const onset_by_state *prepared; // by pair, and the same for all chains
    onset_stream stream;
    onset_state_path path;
    onset_transitions transitions;
    double base, shape; // the shape of a Poisson background is infinite
    double *rates;      // by cell
    onset_by_state *likelihoods;
    void *own; // the background's
} onset_event_chain;

struct onset_event_background {
    // May be NULL. Computes what does not change from sweep to sweep.
    void (*prepare)(const onset_event_model *model, onset_by_state *prepared);
    void (*lay_out)(onset_event_chain *chain, onset_arena *arena);
    void (*start)(onset_event_chain *chain);
    void (*weigh)(onset_event_chain *chain); // sets the likelihoods
    // Draws the rates given the path. `adaptation` is how far to tune steps: 0 after warm-up.
    void (*update)(onset_event_chain *chain, double adaptation);
    // The log likelihood of a pair in an event, less that in a normal bin.
    double (*log_ratio)(const onset_event_model *model, size_t state, size_t pair, double rate,
                        double shape);
};

#endif
