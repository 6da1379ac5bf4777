#include "mixture/chain.h"

#include <stdlib.h>

#include "core/arena.h"
#include "core/parallel.h"
#include "mixture/gibbs.h"

enum { SALT = 300, TUNINGS = 4, WORK_BETWEEN_POLLS = 1 << 18 };
enum { FIRST_SUBSET = 128, SUBSET_GROWTH = 3, MOST_SUBSET_SWEEPS = 2000 };
static const double MOST_PRECISION = 1e100;

typedef struct {
    const onset_mixture_run *run;
    onset_job *job;
    onset_stream stream;
    onset_points points;
    onset_jumper jumper;
    onset_gibbs gibbs;
    onset_mixture mixture;
    size_t rounds; // of jumps in a sweep
    size_t work;   // since the last poll
} sampler;

// A size from the prior sets the chains far apart, so that their agreement means something. The
// components start wide, as narrow ones would be slow to merge.
static void choose_start(sampler *self) {
    const onset_mixture_run *run = self->run;
    onset_mixture *mixture = &self->mixture;
    double left = onset_stream_uniform(&self->stream);
    for (size_t count = 1; count <= run->prior.most && left > 0; count++) {
        if (run->prior.sizes[count - 1] > 0) mixture->count = count;
        left -= run->prior.sizes[count - 1];
    }
    const double count = (double)mixture->count;
    for (size_t j = 0; j < mixture->count; j++) {
        const double mean = run->count > 0
                                ? run->observations[onset_draw_index(&self->stream, run->count)]
                                : run->prior.mean;
        mixture->components[j] =
            (onset_component){.weight = 1 / count, .mean = mean, .precision = 4};
    }
}

// Keeps the draw, unless `kept` is NULL. Its size is left in the mixture.
static onset_status sweep(sampler *self, onset_mixture_draws *kept, size_t *occupied) {
    onset_mixture *mixture = &self->mixture;
    ONSET_TRY(onset_jump(&self->jumper, mixture, self->rounds));
    const double rate = onset_draw_rate(&self->stream, &self->run->prior, mixture);
    if (kept) ONSET_TRY(onset_draws_append(kept, mixture, rate));
    *occupied = onset_gibbs_sweep(&self->gibbs, mixture, rate);
    if (!(onset_mixture_total_precision(mixture) < MOST_PRECISION))
        return onset_job_refuse(self->job, "a component has collapsed onto one value; give the "
                                           "data's 'resolution', or the prior's 'precision_rate'");
    self->work += (self->points.count + ONSET_BLOCK) * mixture->count;
    if (self->work < WORK_BETWEEN_POLLS) return ONSET_OK;
    self->work = 0;
    return onset_job_poll(self->job);
}

// Runs some sweeps on the first `count` points, and learns from them.
static onset_status adapt(sampler *self, size_t count, size_t sweeps) {
    size_t components = 0, occupied = 0;
    if (sweeps == 0) return ONSET_OK;
    onset_points_use(&self->points, count);
    for (size_t i = 0; i < sweeps; i++) {
        ONSET_TRY(sweep(self, NULL, &occupied));
        components += self->mixture.count;
    }
    onset_jumper_tune(&self->jumper, (double)components / (double)sweeps);
    // A Gibbs update costs more with each component and a jump hardly does, so this keeps a
    // balance.
    self->rounds = onset_larger(components / (2 * sweeps), 1);
    return ONSET_OK;
}

// Much data makes a poor start hard to leave. Growing subsets, which are cheap, temper it.
static onset_status warm_up(sampler *self) {
    const onset_mixture_run *run = self->run;
    for (size_t count = FIRST_SUBSET; 2 * count <= run->count; count *= SUBSET_GROWTH) {
        const size_t affordable = run->warmup * (run->count / count) / 8;
        ONSET_TRY(adapt(self, count, onset_smaller(affordable, MOST_SUBSET_SWEEPS)));
    }
    for (size_t part = 0; part < TUNINGS; part++)
        ONSET_TRY(adapt(self, run->count, (run->warmup + part) / TUNINGS));
    onset_points_use(&self->points, run->count);
    self->jumper.counts = (onset_move_counts){0};
    return ONSET_OK;
}

static onset_status draw(sampler *self, onset_mixture_chain *chain) {
    const onset_mixture_run *run = self->run;
    const size_t batches = onset_mixture_batches(run);
    chain->visits = onset_allocate(batches * run->prior.most, sizeof *chain->visits);
    if (!chain->visits) return ONSET_NO_MEMORY;
    for (size_t i = 0; i < run->draws; i++) {
        size_t occupied = 0;
        ONSET_TRY(sweep(self, i % run->thin == 0 ? &chain->kept : NULL, &occupied));
        chain->visits[i * batches / run->draws * run->prior.most + self->mixture.count - 1]++;
        chain->occupied[occupied]++;
    }
    chain->moves = self->jumper.counts;
    return ONSET_OK;
}

static onset_status run_chain(sampler *self, size_t number, onset_mixture_chain *chain) {
    const onset_mixture_run *run = self->run;
    ONSET_TRY(onset_points_create(&self->points, run->count));
    onset_stream_start(&self->stream, (onset_key){run->seed, SALT}, number);
    onset_jumper_start(&self->jumper, &run->prior, &self->stream, &self->points);
    self->gibbs = (onset_gibbs){.prior = &run->prior,
                                .stream = &self->stream,
                                .points = &self->points,
                                .observations = run->observations,
                                .resolution = run->resolution};
    onset_gibbs_start(&self->gibbs);
    choose_start(self);
    ONSET_TRY(warm_up(self));
    return draw(self, chain);
}

typedef struct {
    const onset_mixture_run *run;
    onset_mixture_chain *chains;
} team;

static onset_status run_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const team *all = shared;
    sampler *self = workspace;
    *self = (sampler){.run = all->run, .job = job, .rounds = 1};
    const onset_status status = run_chain(self, task, &all->chains[task]);
    onset_points_free(&self->points);
    return status;
}

onset_status onset_mixture_sample(const onset_mixture_run *run, onset_mixture_chain *chains,
                                  onset_job *job) {
    const onset_tasks tasks = {.count = run->chains,
                               .run = run_task,
                               .shared = &(team){run, chains},
                               .workspace_bytes = sizeof(sampler)};
    return onset_parallel(&tasks, job);
}

void onset_mixture_chain_free(onset_mixture_chain *chain) {
    free(chain->visits);
    free(chain->kept.numbers);
    *chain = (onset_mixture_chain){0};
}
