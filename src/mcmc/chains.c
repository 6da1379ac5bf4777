#include "mcmc/chains.h"

#include <stdatomic.h>
#include <string.h>

#include "core/parallel.h"
#include "mcmc/nuts.h"
#include "mcmc/walk.h"

enum { SALT = 110, FIRST_WINDOW = 8, EARLY_DEPTH = 5, REPORT_EVERY = 16 };

// Shares of the warm-up.
#define EARLY 0.08
#define SETTLING 0.15 // at its end, when only the step is tuned

// Nesterov's dual averaging of the log step, with Hoffman and Gelman's constants.
typedef struct {
    double anchor, count, shortfall, mean_log;
} tuner;

static tuner tuner_from(double step) {
    return (tuner){.anchor = log(1.5 * step), .mean_log = log(step)};
}

static double tune(tuner *self, double shortfall) {
    self->count++;
    self->shortfall += (shortfall - self->shortfall) / (self->count + 10);
    const double log_step = self->anchor - sqrt(self->count) / 0.1 * self->shortfall;
    self->mean_log += (log_step - self->mean_log) / sqrt(self->count * sqrt(self->count));
    return exp(log_step);
}

typedef struct {
    const onset_sampling *sampling;
    atomic_size_t iterations;
} plan;

typedef struct {
    const onset_sampling *sampling;
    onset_walker walker;
    onset_nuts nuts;
    onset_gibbs gibbs;
    double *spare;
    tuner tuning;
    size_t window, window_end;
} chain;

static void lay_out(chain *self, const onset_sampling *sampling, onset_arena *arena) {
    const onset_target *target = sampling->target;
    onset_walker *walker = &self->walker;
    self->sampling = sampling;
    walker->cost = onset_target_cost(target);
    walker->probe =
        onset_probe_make(target, onset_gibbs_scratch(sampling->steps, sampling->step_count), arena);
    walker->metric = onset_metric_make(target->dim, sampling->metric, walker->cost, arena);
    walker->probe.scales = walker->metric.scales;
    walker->point = onset_arena_numbers(arena, target->size);
    walker->gradient = onset_arena_numbers(arena, target->dim);
    self->nuts = onset_nuts_make(target, sampling->max_depth, arena);
    self->gibbs = onset_gibbs_make(target, sampling->steps, sampling->step_count, arena);
    self->spare = onset_arena_numbers(arena, 3 * target->size);
}

static bool uses_nuts(const chain *self) { return self->sampling->proposals == 0; }

static onset_status refresh(chain *self) {
    onset_walker *walker = &self->walker;
    return onset_walker_evaluate(walker, walker->point, &walker->log_density,
                                 uses_nuts(self) ? walker->gradient : NULL);
}

static onset_status restart_tuning(chain *self) {
    onset_walker *walker = &self->walker;
    if (uses_nuts(self))
        ONSET_TRY(onset_nuts_find_step(&self->nuts, walker));
    else
        walker->step = 2.38 / sqrt((double)walker->metric.dim);
    self->tuning = tuner_from(walker->step);
    return ONSET_OK;
}

static onset_status start(chain *self, size_t index) {
    const onset_sampling *sampling = self->sampling;
    onset_walker *walker = &self->walker;
    const size_t size = sampling->target->size;
    onset_stream_start(&walker->stream, (onset_key){sampling->seed, SALT}, index);
    memcpy(walker->point, sampling->starts + index * size, size * sizeof(double));
    memset(self->gibbs.reaches, 0, size * sizeof(double));
    for (size_t i = 0; i < walker->metric.dim; i++) walker->metric.scales[i] = 1;
    ONSET_TRY(refresh(self));
    for (size_t i = 0; i < walker->metric.dim && uses_nuts(self); i++)
        walker->metric.scales[i] = 1 / sqrt(fmin(fmax(fabs(walker->gradient[i]), 1), 1e40));
    walker->step = 1;
    self->window = self->window_end = FIRST_WINDOW;
    return walker->metric.dim ? restart_tuning(self) : ONSET_OK;
}

// Windows stay short early on, while the chain is finding the posterior, and then double. The last
// one takes up the rest.
static onset_status adapt(chain *self, size_t done) {
    const onset_sampling *sampling = self->sampling;
    onset_walker *walker = &self->walker;
    const double warmup = (double)sampling->warmup, last = (1 - SETTLING) * warmup;
    const double wanted =
        uses_nuts(self) ? sampling->target_acceptance : 0.234 + 0.2 / (double)walker->metric.dim;
    walker->step = tune(&self->tuning, wanted - walker->record[ONSET_RECORD_ACCEPTANCE]);
    if (uses_nuts(self)) onset_metric_observe(&walker->metric, walker->point, walker->gradient);
    if (done == sampling->warmup) walker->step = exp(self->tuning.mean_log);
    if (done < self->window_end || (double)done > last || walker->metric.count < FIRST_WINDOW)
        return ONSET_OK;

    self->window += (double)done < EARLY * warmup ? 2 : self->window;
    self->window_end = done + self->window;
    if ((double)(self->window_end + self->window) > last) self->window_end = (size_t)last;
    ONSET_TRY(onset_metric_update(&walker->metric, uses_nuts(self)));
    return restart_tuning(self);
}

static onset_status iterate(chain *self, size_t done) {
    const onset_sampling *sampling = self->sampling;
    onset_walker *walker = &self->walker;
    const bool is_warming = done <= sampling->warmup,
               is_early = (double)done <= EARLY * (double)sampling->warmup;
    // A regime that is given no data, before the rest fits, would seldom win any back.
    const bool is_holding = (double)done <= EARLY / 2 * (double)sampling->warmup;
    if (sampling->step_count > 0 && !is_holding) {
        ONSET_TRY(onset_gibbs_sweep(&self->gibbs, walker, is_warming));
        ONSET_TRY(refresh(self));
    }
    if (walker->metric.dim == 0) return ONSET_OK;
    if (uses_nuts(self)) {
        const int depth =
            is_early && sampling->max_depth > EARLY_DEPTH ? EARLY_DEPTH : sampling->max_depth;
        ONSET_TRY(onset_nuts_move(&self->nuts, walker, depth));
    } else {
        if (is_holding) return onset_walk_axes(walker, sampling->thresholds);
        ONSET_TRY(onset_walk_far(walker, sampling->thresholds));
        if (is_early) return onset_walk_axes(walker, NULL);
        // A metric that is learnt from its own proposals alone can lose a direction for good.
        if (3 * done <= sampling->warmup) ONSET_TRY(onset_walk_axes(walker, NULL));
        ONSET_TRY(onset_walk(walker, sampling->proposals, is_warming, self->spare));
    }
    return is_warming ? adapt(self, done) : ONSET_OK;
}

static onset_status run_chain(void *shared, size_t index, void *workspace, onset_job *job) {
    plan *all = shared;
    const onset_sampling *sampling = all->sampling;
    const size_t size = sampling->target->size;
    onset_chain_result *result = &sampling->results[index];
    chain self = {.walker = {.job = job}};
    onset_walker *walker = &self.walker;
    lay_out(&self, sampling, &(onset_arena){.memory = workspace});
    ONSET_TRY(start(&self, index));
    bool diverged = false; // since the last draw that was kept
    for (size_t done = 1, kept = 0; kept < sampling->draws; done++) {
        ONSET_TRY(iterate(&self, done));
        if (done % REPORT_EVERY == 0) all->iterations += REPORT_EVERY;
        if (done <= sampling->warmup) continue;
        diverged |= walker->record[ONSET_RECORD_DIVERGENT] > 0;
        if ((done - sampling->warmup) % sampling->thin) continue;
        walker->record[ONSET_RECORD_LOG_DENSITY] = walker->log_density;
        walker->record[ONSET_RECORD_STEP] = walker->step;
        walker->record[ONSET_RECORD_DIVERGENT] = diverged;
        diverged = false;
        memcpy(result->points + kept * size, walker->point, size * sizeof(double));
        memcpy(result->records + kept++ * ONSET_RECORD_SIZE, walker->record, sizeof walker->record);
    }
    memcpy(result->suspect, walker->probe.suspect, size * sizeof(double));
    result->is_dense = walker->metric.is_dense;
    return ONSET_OK;
}

static double progress_of(void *shared) {
    plan *all = shared;
    const onset_sampling *sampling = all->sampling;
    return (double)all->iterations /
           (double)(sampling->chain_count * (sampling->warmup + sampling->draws * sampling->thin));
}

onset_status onset_sample_chains(const onset_sampling *sampling, onset_job *job) {
    plan all = {.sampling = sampling};
    onset_arena sizing = {0};
    lay_out(&(chain){0}, sampling, &sizing);
    const onset_tasks tasks = {.count = sampling->chain_count,
                               .run = run_chain,
                               .progress = progress_of,
                               .shared = &all,
                               .workspace_bytes = sizing.used,
                               .serial = sampling->target->callback != NULL};
    return onset_parallel(&tasks, job);
}
