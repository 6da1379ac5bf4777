#include "detect/particles/learner.h"

#include <string.h>

enum { MOST_STAGES = 40, GUARD_WINDOW = 128, LOOK_BACK_STAGES = 8 };

// As shares of the ESS below which the cloud moves anyway.
#define TEMPER_BELOW 0.2
#define KEPT_BY_A_STAGE 0.6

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
    return (onset_move){.replay = {learner->history, first, last, NULL, 1},
                        .is_partial = is_partial,
                        .address = {learner->key, (uint64_t)time, stage}};
}

static void copy_swarm(onset_swarm *to, const onset_swarm *from) {
    onset_swarm_copy_cloud(to, &from->cloud);
    memcpy(to->mass, from->mass, from->cloud.count * sizeof *to->mass);
    to->sums = from->sums;
}

// Weighs by a share of the increments, and gives the log of their mean.
static double weigh_share(onset_swarm *swarm, const double *increments, double share) {
    for (size_t i = 0; i < swarm->cloud.count; i++) swarm->next[i] = share * increments[i];
    swarm->keep = 1 / swarm->sums.total;
    return onset_swarms_weigh_increments(swarm, 1);
}

// About the largest share, up to `most`, that leaves a given ESS.
static double tolerable_share(onset_swarm *swarm, const double *increments, double most,
                              double size) {
    double low = -40, high = 0; // logs, relative to the most
    for (int turn = 0; turn < 8; turn++) {
        const double middle = turn == 0 ? 0 : (low + high) / 2;
        weigh_share(swarm, increments, most * exp(middle));
        *(onset_effective_size(swarm->next_sums) >= size ? &low : &high) = middle;
        if (low == 0) break;
    }
    return most * exp(low);
}

// Leaves the result in the first spare.
static onset_status temper(onset_learner *learner, int64_t time, double *fit, onset_job *job) {
    const double *observation = onset_history_at(learner->history, time)->observation;
    onset_swarm *trial = &learner->spares[0];
    const size_t bytes = trial->cloud.count * sizeof(double);
    copy_swarm(trial, &learner->swarm);
    learner->next_pace = learner->pace;
    double left = 1, *increments = learner->mover.values;
    *fit = 0;
    for (uint64_t stage = 1;; stage++) {
        ONSET_TRY(onset_swarm_increments(&learner->mover.bench, trial, observation, 0, job));
        memcpy(increments, trial->next, bytes);
        const double share =
            stage == MOST_STAGES
                ? left
                : tolerable_share(trial, increments, left, KEPT_BY_A_STAGE * learner->least_size);
        *fit += weigh_share(trial, increments, share);
        onset_swarm_commit(trial);
        left -= share;
        if (left <= 0 || isinf(*fit)) return ONSET_OK;
        onset_move move = move_at(learner, time, time, stage);
        move.replay.last_share = 1 - left;
        ONSET_TRY(
            onset_mover_run(&learner->mover, &move, trial, 1, trial + 1, &learner->next_pace, job));
        onset_swarm_swap(trial, trial + 1);
    }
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

// Divides the later observations out of the masses.
static onset_status unlearn(onset_learner *learner, const onset_replay *later, onset_swarm *swarm,
                            onset_job *job) {
    for (size_t first = 0; first < swarm->cloud.count; first += ONSET_BLOCK)
        ONSET_TRY(
            onset_replay_block(later, &learner->mover.bench, onset_particle(&swarm->cloud, first),
                               onset_lanes_from(&swarm->cloud, first), swarm->next + first, job));
    for (size_t i = 0; i < swarm->cloud.count; i++)
        swarm->next[i] = isfinite(swarm->next[i]) ? -swarm->next[i] : 0;
    swarm->keep = 1;
    onset_swarms_weigh_increments(swarm, 1);
    onset_swarm_commit(swarm);
    return ONSET_OK;
}

onset_status onset_learner_look_back(onset_learner *learner, int64_t time, int64_t last,
                                     const onset_cloud **cloud, onset_job *job) {
    *cloud = last > 0 ? &learner->swarm.cloud : &learner->mover.bench.family->prior;
    if (last == 0 || (*cloud)->count == 1) return ONSET_OK;
    onset_swarm *trial = &learner->spares[0];
    copy_swarm(trial, &learner->swarm);
    if (last < time - ONSET_WINDOW) last = time - ONSET_WINDOW;
    // A few observations at a time, since the cloud may have far to go.
    onset_pace pace = {.step = 1};
    const int64_t stride = (time - last) / LOOK_BACK_STAGES + 1;
    for (int64_t end = time, stage = MOST_STAGES; end > last; stage++) {
        const int64_t kept = end - stride > last ? end - stride : last;
        ONSET_TRY(unlearn(learner, &(onset_replay){learner->history, kept + 1, end, NULL, 1}, trial,
                          job));
        onset_move move = move_at(learner, time, kept, (uint64_t)stage);
        move.is_for_report = kept == last;
        ONSET_TRY(onset_mover_run(&learner->mover, &move, trial, 1, trial + 1, &pace, job));
        onset_swarm_swap(trial, trial + 1);
        end = kept;
    }
    *cloud = &trial->cloud;
    return ONSET_OK;
}
