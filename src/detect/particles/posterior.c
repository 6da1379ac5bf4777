#include "detect/particles/posterior.h"

#include "detect/particles/temper.h"

#define COLLAPSED 0.03 // an ESS, as a share of the particles
#define SWAMPING 1e9   // an increment beside which the rest are lost to rounding

// A particle's odds are a sum over change times, so each term's share is that time's probability.
static onset_status add_change_times(const onset_replay *replay, const onset_bench *bench,
                                     double *block, size_t lanes, onset_posterior *posterior,
                                     onset_job *job) {
    double log_odds[ONSET_BLOCK], gains[ONSET_BLOCK] = {0}, terms[ONSET_BLOCK], log_keep = 0;
    ONSET_TRY(onset_replay_block(replay, bench, block, lanes, log_odds, job));
    for (int64_t time = replay->last; time >= replay->first - 1; time--) {
        double log_start = onset_history_at(replay->history, replay->first)->log_odds;
        double *probability = &posterior->earlier;
        if (time >= replay->first) {
            onset_evidence evidence;
            ONSET_TRY(onset_replay_score(replay, bench, block, lanes, time, &evidence, job));
            bench->weights->accumulate(&evidence, gains);
            const onset_hazard hazard = onset_hazard_at(replay->rule, time);
            log_keep += hazard.log_keep;
            log_start = hazard.log_hazard;
            probability = &posterior->probabilities[time - replay->first];
        }
        bench->weights->tilt(log_odds, -1, INFINITY, gains, log_start + log_keep, terms, lanes);
        for (size_t lane = 0; lane < lanes; lane++)
            *probability += terms[lane] > ONSET_LEAST_MASS ? fmin(terms[lane], 1) : 0;
    }
    return ONSET_OK;
}

static void heed_swamping(const onset_filter *filter, onset_posterior *posterior) {
    for (size_t i = 0; i < posterior->count; i++) {
        const int64_t time = posterior->first + (int64_t)i;
        const double after = time < filter->time
                                 ? onset_history_at(&filter->history, time + 1)->log_odds
                                 : filter->log_odds;
        if (after - fmax(onset_history_at(&filter->history, time)->log_odds, 0) < SWAMPING)
            continue;
        for (size_t k = 0; k < posterior->count; k++) posterior->probabilities[k] = k == i;
        posterior->earlier = 0;
        return;
    }
}

// With scales of their own, the target would favour particles for having a larger one.
static double mean_scale(const onset_filter *filter) {
    if (filter->rule.after->role != ONSET_SCALE) return 0;
    double sum = 0;
    for (const onset_swarm *swarm = filter->swarms; swarm < filter->swarms + filter->swarm_count;
         swarm++)
        for (size_t i = 0; i < swarm->cloud.count; i++)
            sum +=
                swarm->mass[i] * *onset_row(onset_particle(&swarm->cloud, i), ONSET_ROW_CONSTANT);
    return sum / onset_swarms_sums(filter->swarms, filter->swarm_count).total;
}

// Leaves an even cloud in the first spare. One that has collapsed, as it does on an observation far
// beyond the prior's particles, is made afresh.
static onset_status renew(onset_filter *filter, onset_move move, onset_job *job) {
    onset_swarm *spares = &filter->swarms[ONSET_SPARE];
    const double size =
        onset_effective_size(onset_swarms_sums(filter->swarms, filter->swarm_count));
    move.is_for_report = true;
    move.common_scale = mean_scale(filter);
    move.address.index = ONSET_REPORT_MOVES;
    if (size < COLLAPSED * (double)spares->cloud.count || filter->moved_time == filter->time) {
        onset_move afresh = move;
        afresh.tempered = move.replay;
        afresh.replay = (onset_replay){0};
        double log_mean;
        ONSET_TRY(onset_temper_prior(&filter->mover, afresh, spares, &log_mean, job));
        // It has missed something if it finds far less evidence than the filter has.
        if (log_mean > filter->log_odds - 5) return ONSET_OK;
    }
    onset_pace pace = filter->pace;
    return onset_mover_run(&filter->mover, &move, filter->swarms, filter->swarm_count, spares,
                           &pace, job);
}

static void find_mode(const onset_filter *filter, onset_posterior *posterior) {
    double total = posterior->earlier;
    size_t best = posterior->count - 1;
    for (size_t i = 0; i < posterior->count; i++) {
        total += posterior->probabilities[i];
        if (posterior->probabilities[i] > posterior->probabilities[best]) best = i;
    }
    // Only an infinite density leaves nothing, and the change came no later than that.
    if (total == 0) total = posterior->probabilities[best] = 1;
    for (size_t i = 0; i < posterior->count; i++) posterior->probabilities[i] /= total;
    posterior->earlier /= total;
    posterior->change = posterior->first + (int64_t)best;
    if (posterior->earlier > 0.5 && filter->calm_time < posterior->first)
        posterior->change = (int64_t)fmax((double)filter->calm_time, filter->rule.timing.lower) + 1;
}

static onset_status list_parameters(const onset_bench *bench, const onset_cloud *cloud,
                                    double *rows, onset_job *job) {
    const size_t width = onset_family_width(bench->family);
    for (size_t first = 0; first < cloud->count; first += ONSET_BLOCK) {
        const size_t lanes = onset_lanes_from(cloud, first);
        ONSET_TRY(onset_bench_decode(bench, onset_particle(cloud, first), lanes, job));
        onset_lanes_to_rows(rows + first * width, onset_row(bench->decoded, ONSET_ROW_POINT), lanes,
                            width);
    }
    return ONSET_OK;
}

onset_status onset_filter_posterior(onset_filter *filter, onset_posterior *posterior,
                                    onset_job *job) {
    const onset_move move = onset_filter_move(filter, 2);
    *posterior = (onset_posterior){
        .before = posterior->before, .after = posterior->after, .first = move.replay.first};
    if (filter->log_odds == -INFINITY || move.replay.first > move.replay.last) return ONSET_OK;
    posterior->count = (size_t)(move.replay.last + 1 - move.replay.first);

    const onset_bench *bench = &filter->mover.bench;
    const onset_cloud *cloud = &filter->swarms[ONSET_FIXED].cloud;
    if (cloud->count > 1) {
        ONSET_TRY(renew(filter, move, job));
        cloud = &filter->swarms[ONSET_SPARE].cloud;
    }
    for (size_t first = 0; first < cloud->count; first += ONSET_BLOCK)
        ONSET_TRY(add_change_times(&move.replay, bench, onset_particle(cloud, first),
                                   onset_lanes_from(cloud, first), posterior, job));
    heed_swamping(filter, posterior);
    find_mode(filter, posterior);
    ONSET_TRY(list_parameters(bench, cloud, posterior->after, job));
    ONSET_TRY(onset_learner_look_back(&filter->learner, filter->time, posterior->change - 1, &cloud,
                                      job));
    return list_parameters(&filter->learner.mover.bench, cloud, posterior->before, job);
}
