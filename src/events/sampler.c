#include "events/sampler.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "events/dirichlet.h"
#include "events/marginal.h"

typedef struct {
    const onset_event_model *model;
    const onset_event_plan *plan;
    onset_event_posterior *posterior;
    onset_by_state *prepared;
    // By state and bin: how many more sweeps are in it than at the bin before. Whole numbers add up
    // alike in any order.
    atomic_int *edges[ONSET_STATES];
    double *moments; // by chain and cell: the sum of a rate less its first estimate, and of squares
} shared_work;

// Returns room for the shares of a marginal likelihood's point.
static double *lay_out_chain(onset_event_chain *chain, onset_arena *arena) {
    const onset_count_series *series = chain->model->series;
    chain->path.filtered = onset_arena_bytes(arena, series->bins * sizeof(onset_by_state));
    chain->path.runs = onset_arena_bytes(arena, series->bins * sizeof(onset_state_run));
    chain->likelihoods =
        onset_arena_bytes(arena, (series->pair_count + 1) * sizeof(onset_by_state));
    chain->rates = onset_arena_numbers(arena, series->cells);
    chain->model->background->lay_out(chain, arena);
    return onset_arena_numbers(arena, chain->model->tree->effects);
}

static void draw_transitions(onset_event_chain *chain) {
    const size_t states = chain->model->states;
    for (size_t from = 0; from < states; from++) {
        onset_by_state weights = chain->model->transition_prior.from[from];
        double *row = chain->transitions.from[from].of;
        for (size_t to = 0; to < states; to++)
            weights.of[to] += chain->path.moves.from[from].of[to];
        onset_stream_dirichlet(&chain->stream, weights.of, states, row);
        for (size_t to = 0; to < states; to++) row[to] = fmax(row[to], ONSET_LEAST_TRANSITION);
    }
}

static void sweep(onset_event_chain *chain, double adaptation) {
    const onset_event_model *model = chain->model;
    model->background->weigh(chain);
    onset_path_filter(&chain->path, model->series, chain->likelihoods, &chain->transitions);
    onset_path_draw(&chain->path, model->series->bins, &chain->transitions, &chain->stream);
    model->background->update(chain, adaptation);
    draw_transitions(chain);
}

static void record(const shared_work *work, const onset_event_chain *chain, size_t number,
                   size_t draw) {
    const onset_count_series *series = work->model->series;
    onset_by_state bins = {0};
    for (size_t k = 0; k < chain->path.run_count; k++) {
        const onset_state_run run = chain->path.runs[k];
        atomic_fetch_add_explicit(&work->edges[run.state][run.first], 1, memory_order_relaxed);
        atomic_fetch_sub_explicit(&work->edges[run.state][run.end], 1, memory_order_relaxed);
        bins.of[run.state] += run.end - run.first;
    }
    double *moments = work->moments + 2 * number * series->cells;
    for (size_t cell = 0; cell < series->cells; cell++) {
        const double offset = chain->rates[cell] - work->model->rates[cell];
        moments[2 * cell] += offset;
        moments[2 * cell + 1] += offset * offset;
    }
    double *row =
        work->posterior->draws + (number * work->plan->draws + draw) * ONSET_EVENT_COLUMNS;
    *row++ = chain->base;
    *row++ = chain->shape;
    *row++ = bins.of[ONSET_BURST] / (double)series->bins;
    *row++ = bins.of[ONSET_DROP] / (double)series->bins;
    for (size_t from = 0; from < ONSET_STATES; from++)
        for (size_t to = 0; to < ONSET_STATES; to++) *row++ = chain->transitions.from[from].of[to];
}

static onset_status run_chain(void *shared, size_t number, void *workspace, onset_job *job) {
    const shared_work *work = shared;
    const onset_event_model *model = work->model;
    const onset_event_plan *plan = work->plan;
    double *log_marginals = work->posterior->log_marginals;
    onset_event_chain chain = {.model = model, .prepared = work->prepared};
    onset_marginal marginal;
    onset_marginal_start(&marginal, model->tree,
                         lay_out_chain(&chain, &(onset_arena){workspace, 0}));
    onset_stream_start(&chain.stream, plan->key, number);
    model->background->start(&chain);
    chain.likelihoods[model->series->pair_count] = (onset_by_state){{1, 1, 1}};
    draw_transitions(&chain);
    for (size_t i = 0; i < plan->warmup; i++) {
        ONSET_TRY(onset_job_poll(job));
        sweep(&chain, 2 / sqrt(4 + (double)i));
        if (log_marginals && i >= plan->warmup / 2) onset_marginal_locate(&marginal, &chain);
    }
    for (size_t i = 0; i < plan->draws; i++) {
        ONSET_TRY(onset_job_poll(job));
        sweep(&chain, 0);
        record(work, &chain, number, i);
        if (log_marginals) onset_marginal_add(&marginal, &chain);
    }
    if (log_marginals) log_marginals[number] = onset_marginal_finish(&marginal, &chain);
    return ONSET_OK;
}

static void pool_chains(const shared_work *work) {
    const onset_count_series *series = work->model->series;
    onset_event_posterior *posterior = work->posterior;
    const size_t draws = work->plan->chains * work->plan->draws;
    int bursts = 0, drops = 0;
    for (size_t bin = 0; bin < series->bins; bin++) {
        bursts += work->edges[ONSET_BURST][bin];
        drops += work->edges[ONSET_DROP][bin];
        posterior->bursts[bin] = bursts / (double)draws;
        posterior->drops[bin] = drops / (double)draws;
    }
    for (size_t cell = 0; cell < series->cells; cell++) {
        double mean = 0, square = 0;
        for (size_t number = 0; number < work->plan->chains; number++) {
            const double *moments = work->moments + 2 * (number * series->cells + cell);
            mean += moments[0] / (double)draws;
            square += moments[1] / (double)draws;
        }
        // Rounding must not take a tiny rate to 0.
        posterior->rates[cell] = fmax(work->model->rates[cell] + mean, 1e-30);
        posterior->rate_variances[cell] = fmax(square - mean * mean, 0);
    }
    double inverse = 0;
    for (size_t i = 0; i < draws; i++) inverse += 1 / posterior->draws[i * ONSET_EVENT_COLUMNS + 1];
    posterior->shape = inverse > 0 ? (double)draws / inverse : INFINITY;
}

static void lay_out_work(shared_work *work, onset_arena *arena) {
    const onset_count_series *series = work->model->series;
    work->prepared = onset_arena_bytes(arena, series->pair_count * sizeof(onset_by_state));
    for (size_t state = ONSET_BURST; state < ONSET_STATES; state++)
        work->edges[state] = onset_arena_bytes(arena, (series->bins + 1) * sizeof(atomic_int));
    work->moments = onset_arena_numbers(arena, 2 * work->plan->chains * series->cells);
}

onset_status onset_event_sample(const onset_event_model *model, const onset_event_plan *plan,
                                onset_event_posterior *posterior, onset_job *job) {
    shared_work work = {.model = model, .plan = plan, .posterior = posterior};
    onset_arena shared_size = {0}, chain_size = {0};
    lay_out_work(&work, &shared_size);
    lay_out_chain(&(onset_event_chain){.model = model}, &chain_size);
    char *memory = onset_allocate(1, shared_size.used);
    if (!memory) return ONSET_NO_MEMORY;
    lay_out_work(&work, &(onset_arena){memory, 0});
    if (model->background->prepare) model->background->prepare(model, work.prepared);
    const onset_tasks tasks = {.count = plan->chains,
                               .run = run_chain,
                               .shared = &work,
                               .workspace_bytes = chain_size.used};
    const onset_status status = onset_parallel(&tasks, job);
    if (status == ONSET_OK) pool_chains(&work);
    free(memory);
    return status;
}
