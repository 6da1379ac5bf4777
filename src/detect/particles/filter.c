#include "detect/particles/filter.h"

#include <string.h>

#include "detect/particles/focus.h"
#include "detect/step.h"

// Logs of the odds over the hazard.
#define SURGE 3.4
#define LEAST_CALM 1.6
#define MOST_USUAL 12.0
#define USUAL_MEMORY 256.0

enum { PATIENCE = 12 }; // starved steps before the fixed cloud is focused

#define NEGLIGIBLE_SHARE 1e-6
#define DECISIVE 1000.0 // stands for an infinite z among the particles

static onset_filter lay_out(const onset_particle_rule *rule, onset_arena *arena) {
    onset_filter filter = {.rule = *rule};
    onset_arena_bytes(arena, sizeof filter);
    filter.history = onset_history_make(rule->after->fit->parameters, arena);
    filter.learner = onset_learner_make(rule->before, arena);
    filter.mover = onset_mover_make(rule->after, arena);
    for (size_t k = 0; k < 4; k++) filter.swarms[k] = onset_swarm_make(rule->after, arena);
    filter.shares = onset_arena_numbers(arena, rule->after->prior.count);
    return filter;
}

size_t onset_filter_bytes(const onset_particle_rule *rule) {
    onset_arena arena = {0};
    lay_out(rule, &arena);
    return arena.used;
}

// An even cloud must not count as low through rounding.
static double least_size(const onset_particle_rule *rule, const onset_family *family) {
    return rule->ess * (1 - 1e-9) * (double)family->prior.count;
}

onset_filter *onset_filter_at(const onset_particle_rule *rule, void *memory) {
    onset_filter *filter = memory;
    *filter = lay_out(rule, &(onset_arena){.memory = memory});
    filter->learner.history = &filter->history;
    filter->learner.key = (onset_key){rule->seed, ONSET_SALT_BEFORE};
    filter->learner.least_size = least_size(rule, rule->before);
    onset_filter_start(filter);
    return filter;
}

void onset_filter_start(onset_filter *filter) {
    onset_learner_start(&filter->learner);
    onset_swarm_copy_cloud(&filter->swarms[ONSET_FIXED], &filter->rule.after->prior);
    onset_swarm_level(&filter->swarms[ONSET_FIXED], 0);
    filter->swarms[ONSET_FIXED].shares = NULL;
    filter->starved_steps = 0;
    filter->swarm_count = 1;
    filter->pace = (onset_pace){.step = 1};
    filter->time = filter->calm_time = filter->moved_time = filter->moved_steps = 0;
    filter->log_odds = -INFINITY;
    filter->usual_excess = 0;
    filter->is_fresh = true;
}

// Shares a mass of 1 between the old odds and the hazard, and gives the log of their grown sum.
static double admit_hazard(onset_filter *filter, onset_hazard hazard) {
    const double excess = filter->log_odds - hazard.log_hazard, lesser = exp(-fabs(excess));
    const double old = (excess > 0 ? 1 : lesser) / (1 + lesser),
                 new = (excess > 0 ? lesser : 1) / (1 + lesser);
    const double total = onset_swarms_sums(filter->swarms, filter->swarm_count).total;
    onset_swarm *fixed = &filter->swarms[ONSET_FIXED], *moving = &filter->swarms[ONSET_MOVING];
    fixed->keep = moving->keep = total > 0 ? old / total : 0;
    fixed->inflow = new / (double)fixed->cloud.count;
    moving->inflow = 0;
    return (excess > 0 ? filter->log_odds : hazard.log_hazard) + log1p(lesser) + hazard.log_keep;
}

static onset_status weigh_after(onset_filter *filter, onset_entry *entry, double *z,
                                onset_job *job) {
    const bool missing = isnan(entry->base);
    const double base = isfinite(entry->base) ? entry->base : 0;
    const double grown =
        admit_hazard(filter, onset_hazard_at(&filter->rule.timing, filter->time + 1));
    ONSET_TRY(onset_swarms_weigh(&filter->mover.bench, filter->swarms, filter->swarm_count,
                                 missing ? NULL : entry->observation, base, z, job));
    if (isinf(entry->base)) {
        if (*z == entry->base)
            return onset_job_refuse(job, *z < 0 ? "it is impossible under 'before' and under every "
                                                  "particle of 'after', or too far out for them"
                                                : "both densities are infinite");
        const double fit = *z;
        *z = -entry->base;
        entry->base = isfinite(fit) ? fit - copysign(DECISIVE, *z) : 0;
    }
    const double size = fabs(base) * filter->rule.typical_scale;
    if (size > 0x1p50 && fabs(*z) < size * 0x1p-46)
        return onset_job_refuse(job, "it is too far out for the two models to be told apart");
    filter->next_log_odds = fmin(grown + (*z == INFINITY ? DECISIVE : *z), 1e300);
    return ONSET_OK;
}

static bool may_have_changed(const onset_filter *filter, int64_t time) {
    return (double)time > filter->rule.timing.lower;
}

// Changes nothing until the commit. Gives NaN for a missing observation.
static onset_status weigh(onset_filter *filter, const double *observation, double *z,
                          onset_job *job) {
    const int64_t time = filter->time + 1;
    const size_t dim = filter->rule.after->fit->parameters;
    const onset_presence presence = onset_presence_of(observation, dim);
    if (presence == ONSET_INFINITE) return onset_job_refuse(job, ONSET_INFINITE_OBSERVATION);
    onset_entry *entry = onset_history_at(&filter->history, time);
    memcpy(entry->observation, observation, dim * sizeof *observation);
    entry->log_odds = filter->log_odds;
    entry->base = presence == ONSET_MISSING ? NAN : 0;
    filter->learner.pending = ONSET_UNMOVED;
    if (presence == ONSET_PRESENT) {
        double fit;
        ONSET_TRY(onset_learner_weigh(&filter->learner, time, &fit, job));
        entry->base = fit;
    }
    *z = 0;
    if (may_have_changed(filter, time) || isinf(entry->base))
        ONSET_TRY(weigh_after(filter, entry, z, job));
    if (presence == ONSET_MISSING) *z = NAN;
    return ONSET_OK;
}

static double excess_of(const onset_filter *filter) {
    return filter->log_odds - onset_hazard_at(&filter->rule.timing, filter->time).log_hazard;
}

static void note_move(onset_filter *filter) {
    filter->moved_steps += filter->moved_time != filter->time;
    filter->moved_time = filter->time;
}

// A surge starves the cloud too, but then a move follows.
static bool is_starved(const onset_filter *filter) {
    const onset_family *family = filter->rule.after;
    const double size = onset_effective_size(filter->swarms[ONSET_FIXED].sums);
    return size > 0 && size < fmin(3 + 2 * (double)onset_family_size(family),
                                   least_size(&filter->rule, family) / 10);
}

static void commit(onset_filter *filter) {
    filter->time++;
    filter->is_fresh = false;
    onset_learner_commit(&filter->learner);
    if (filter->learner.pending == ONSET_TEMPERED) note_move(filter);
    if (!may_have_changed(filter, filter->time)) return;
    onset_swarm *swarms = filter->swarms;
    for (size_t k = 0; k < filter->swarm_count; k++) onset_swarm_commit(&swarms[k]);
    if (swarms[ONSET_MOVING].sums.total <= NEGLIGIBLE_SHARE * swarms[ONSET_FIXED].sums.total)
        filter->swarm_count = 1;
    filter->log_odds = filter->next_log_odds;
    filter->starved_steps = is_starved(filter) ? filter->starved_steps + 1 : 0;
    const double excess = excess_of(filter), usual = filter->usual_excess;
    if (excess <= usual || excess <= LEAST_CALM) filter->calm_time = filter->time;
    const double bounded = excess < 0 ? 0 : excess > MOST_USUAL ? MOST_USUAL : excess;
    filter->usual_excess += (bounded - usual) / USUAL_MEMORY;
}

onset_move onset_filter_move(const onset_filter *filter, double stretch) {
    // The odds over the hazard are about the number of past steps that still count.
    const double wanted =
        16 + 2 * (double)(filter->time - filter->calm_time) + 4 * exp(filter->usual_excess);
    const double length = fmin(fmin(stretch * wanted, ONSET_WINDOW),
                               (double)filter->time - filter->rule.timing.lower);
    return (onset_move){
        .replay = {&filter->history, filter->time + 1 - (int64_t)fmax(length, 0), filter->time,
                   &filter->rule.timing, true},
        .address = {{filter->rule.seed, ONSET_SALT_AFTER}, (uint64_t)filter->time, 0}};
}

// A move is worth its cost only on a surge, when the odds are thirty times what is usual for this
// stream. The fewer particles still count for each unknown, the less of a surge it takes.
static bool is_due_to_move(const onset_filter *filter) {
    const onset_family *family = filter->rule.after;
    if (!may_have_changed(filter, filter->time) || family->prior.count == 1) return false;
    const double size =
        onset_effective_size(onset_swarms_sums(filter->swarms, filter->swarm_count));
    if (size >= least_size(&filter->rule, family) || size == 0) return false;
    const double surge = excess_of(filter) - filter->usual_excess;
    return surge > SURGE || exp(surge) * (double)onset_family_size(family) > size;
}

// A move that is interrupted changes nothing, and is made again before the next step.
static onset_status refresh(onset_filter *filter, onset_job *job) {
    if (filter->is_fresh) return ONSET_OK;
    bool moved = false;
    ONSET_TRY(onset_learner_refresh(&filter->learner, filter->time, &moved, job));
    if (moved) note_move(filter);
    if (is_due_to_move(filter)) {
        onset_swarm *swarms = filter->swarms;
        const onset_move move = onset_filter_move(filter, 1);
        onset_pace pace = filter->pace;
        ONSET_TRY(onset_mover_run(&filter->mover, &move, swarms, filter->swarm_count,
                                  &swarms[ONSET_SPARE], &pace, job));
        onset_swarm_swap(&swarms[ONSET_MOVING], &swarms[ONSET_SPARE]);
        onset_swarm_level(&swarms[ONSET_FIXED], 0);
        filter->swarm_count = 2;
        filter->pace = pace;
        note_move(filter);
    }
    // Tries grow rarer where they do not help.
    const uint64_t waits = (uint64_t)filter->starved_steps / PATIENCE;
    if (waits > 0 && filter->starved_steps % PATIENCE == 0 && (waits & (waits - 1)) == 0) {
        const onset_address at = {
            {filter->rule.seed, ONSET_SALT_AFTER}, (uint64_t)filter->time, ONSET_FOCUS_MOVES};
        ONSET_TRY(onset_focus(&filter->mover, &filter->history, at, &filter->swarms[ONSET_FIXED],
                              filter->shares, &filter->swarms[ONSET_SPARE], job));
        note_move(filter);
    }
    filter->is_fresh = true;
    return ONSET_OK;
}

onset_status onset_filter_update(onset_filter *filter, const onset_detector *detector,
                                 onset_detector_state *state, const double *observation,
                                 onset_job *job) {
    double z;
    ONSET_TRY(refresh(filter, job));
    onset_status status = weigh(filter, observation, &z, job);
    if (status == ONSET_OK) status = onset_advance(detector, state, z, exp(z), job);
    if (status != ONSET_OK) {
        job->failure.position = (uint64_t)filter->time + 1;
        return status;
    }
    commit(filter);
    return refresh(filter, job);
}

onset_status onset_filter_scan(onset_filter *filter, const onset_detector *detector,
                               onset_detector_state *state, const onset_series *series,
                               onset_job *job) {
    const size_t dim = filter->rule.after->fit->parameters;
    for (size_t i = 0; i < series->count && !(series->stop_at_alarm && state->alarm); i++) {
        if (i % 4 == 0) ONSET_TRY(onset_job_poll(job));
        ONSET_TRY(onset_filter_update(filter, detector, state, series->rows + i * dim, job));
        if (series->statistics) series->statistics[i] = onset_detector_statistic(state);
    }
    return ONSET_OK;
}

double onset_filter_low_ess_rate(const onset_filter *filter) {
    return filter->time ? (double)filter->moved_steps / (double)filter->time : 0;
}

double onset_filter_acceptance_rate(const onset_filter *filter) {
    const onset_pace *after = &filter->pace, *before = &filter->learner.pace;
    const double proposed = after->proposed + before->proposed;
    return proposed > 0 ? (after->accepted + before->accepted) / proposed : NAN;
}
