#include "detect/particles/learner.h"

#include <string.h>

#include "detect/particles/temper.h"

enum { GUARD_WINDOW = 128 };

#define TEMPER_BELOW 0.2 // as a share of the ESS below which the cloud moves anyway

onset_learner onset_learner_make(const onset_family *family, onset_arena *arena) {
    onset_learner learner = {.mover = onset_mover_make(family, arena)};
    learner.swarm = onset_swarm_make(family, arena);
    for (int k = 0; k < 2; k++) learner.spares[k] = onset_swarm_make(family, arena);
    return learner;
}

void onset_learner_start(onset_learner *learner) {
    onset_swarm_copy_cloud(&learner->swarm, &learner->mover.bench.family->prior);
    onset_swarm_level(&learner->swarm, 1);
    learner->pace = (onset_pace){.step = 1};
    learner->pending = ONSET_UNMOVED;
}

// Exact while the history reaches back to the start. By the time it does not, the posterior is
// close to normal, and moves are rare.
static onset_move move_at(const onset_learner *learner, int64_t time, int64_t last,
                          uint64_t stage) {
    const bool is_partial = time > ONSET_WINDOW;
    int64_t first = is_partial ? last - GUARD_WINDOW + 1 : 1;
    if (first <= time - ONSET_WINDOW) first = time - ONSET_WINDOW + 1;
    return (onset_move){.replay = {learner->history, first, last, NULL, false},
                        .is_partial = is_partial,
                        .address = {learner->key, (uint64_t)time, stage}};
}

static void copy_swarm(onset_swarm *to, const onset_swarm *from) {
    onset_swarm_copy_cloud(to, &from->cloud);
    memcpy(to->mass, from->mass, from->cloud.count * sizeof *to->mass);
    to->sums = from->sums;
}

// Leaves the result in the first spare.
static onset_status temper(onset_learner *learner, int64_t time, double *fit, onset_job *job) {
    onset_move move = move_at(learner, time, time - 1, 0);
    move.tempered = (onset_replay){learner->history, time, time, NULL, false};
    move.share = 1;
    copy_swarm(learner->spares, &learner->swarm);
    learner->next_pace = learner->pace;
    return onset_temper(&learner->mover, move, false, learner->spares, &learner->next_pace, fit,
                        job);
}

onset_status onset_learner_weigh(onset_learner *learner, int64_t time, double *fit,
                                 onset_job *job) {
    const double *observation = onset_history_at(learner->history, time)->observation;
    const onset_bench *bench = &learner->mover.bench;
    onset_swarm *swarm = &learner->swarm;
    onset_evidence evidence;
    ONSET_TRY(onset_bench_score(bench, swarm->cloud.values, 1, observation, 0, &evidence, job));
    *fit = evidence.fit[0] - (evidence.offset ? evidence.offset[0] : 0);
    if (isnan(*fit)) return onset_bench_blame(bench, swarm->cloud.values, observation, job);
    if (swarm->cloud.count == 1) return ONSET_OK;

    // The first particle's fit brings those of the rest within the range of the quick path.
    const double guess = fabs(*fit) < 1e9 ? *fit : 0;
    swarm->keep = 1 / swarm->sums.total;
    ONSET_TRY(onset_swarms_weigh(bench, swarm, 1, observation, guess, fit, job));
    *fit += guess;
    learner->pending = ONSET_REWEIGHED;
    if (isfinite(*fit) &&
        onset_effective_size(swarm->next_sums) < TEMPER_BELOW * learner->least_size) {
        learner->pending = ONSET_TEMPERED;
        ONSET_TRY(temper(learner, time, fit, job));
    }
    if (*fit == -INFINITY) learner->pending = ONSET_UNMOVED;
    return ONSET_OK;
}

void onset_learner_commit(onset_learner *learner) {
    if (learner->pending == ONSET_REWEIGHED) onset_swarm_commit(&learner->swarm);
    if (learner->pending == ONSET_TEMPERED) {
        onset_swarm_swap(&learner->swarm, &learner->spares[0]);
        learner->pace = learner->next_pace;
    }
}

onset_status onset_learner_refresh(onset_learner *learner, int64_t time, bool *moved,
                                   onset_job *job) {
    if (learner->swarm.cloud.count == 1 ||
        onset_effective_size(learner->swarm.sums) >= learner->least_size)
        return ONSET_OK;
    const onset_move move = move_at(learner, time, time, 0);
    onset_pace pace = learner->pace;
    ONSET_TRY(
        onset_mover_run(&learner->mover, &move, &learner->swarm, 1, learner->spares, &pace, job));
    onset_swarm_swap(&learner->swarm, &learner->spares[0]);
    learner->pace = pace;
    *moved = true;
    return ONSET_OK;
}

onset_status onset_learner_look_back(onset_learner *learner, int64_t time, int64_t last,
                                     const onset_cloud **cloud, onset_job *job) {
    *cloud = &learner->mover.bench.family->prior;
    if (last == 0 || (*cloud)->count == 1) return ONSET_OK;
    *cloud = &learner->spares->cloud;
    if (last < time - ONSET_WINDOW) last = time - ONSET_WINDOW;
    onset_move move = move_at(learner, time, last, ONSET_REPORT_MOVES);
    move.is_for_report = true;
    double log_mean;
    if (!move.is_partial) {
        move.tempered = move.replay;
        move.replay.history = NULL;
        return onset_temper_prior(&learner->mover, move, learner->spares, &log_mean, job);
    }
    // The start is forgotten, so the later observations are divided out instead.
    move.tempered = (onset_replay){learner->history, last + 1, time, NULL, false};
    move.share = -1;
    copy_swarm(learner->spares, &learner->swarm);
    return onset_temper(&learner->mover, move, true, learner->spares, &(onset_pace){.step = 1},
                        &log_mean, job);
}
