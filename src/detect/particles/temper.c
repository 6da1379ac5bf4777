#include "detect/particles/temper.h"

enum { MOST_STAGES = 40 };

#define KEPT_BY_A_STAGE 0.3 // of the particles

// Weighs by a share of the values, and gives the log of the mean weight.
static double weigh_share(onset_swarm *swarm, const double *values, double share) {
    for (size_t i = 0; i < swarm->cloud.count; i++)
        swarm->next[i] =
            isfinite(values[i]) || (share > 0 && values[i] > 0) ? share * values[i] : -INFINITY;
    swarm->keep = 1 / swarm->sums.total;
    swarm->inflow = 0;
    return onset_swarms_weigh_increments(swarm, 1);
}

// About the largest share, up to `most`, that leaves enough particles.
static double tolerable_share(onset_swarm *swarm, const double *values, double most) {
    const double size =
        KEPT_BY_A_STAGE * fmin((double)swarm->cloud.count, 2 * onset_effective_size(swarm->sums));
    double low = -60, high = 0; // logs, relative to the most
    for (int turn = 0; turn < 9 && low < 0; turn++) {
        const double middle = turn == 0 ? 0 : (low + high) / 2;
        weigh_share(swarm, values, most * exp(middle));
        *(onset_effective_size(swarm->next_sums) >= size ? &low : &high) = middle;
    }
    return most * exp(low);
}

onset_status onset_temper(onset_mover *mover, onset_move move, bool ends_even, onset_swarm *swarms,
                          onset_pace *pace, double *log_mean, onset_job *job) {
    const double whole = move.share;
    const bool is_for_report = move.is_for_report;
    double left = whole;
    *log_mean = 0;
    for (int stage = 1; left != 0; stage++) {
        for (size_t first = 0; first < swarms->cloud.count; first += ONSET_BLOCK)
            ONSET_TRY(onset_replay_block(
                &move.tempered, &mover->bench, onset_particle(&swarms->cloud, first),
                onset_lanes_from(&swarms->cloud, first), mover->values + first, job));
        const double share =
            stage == MOST_STAGES ? left : tolerable_share(swarms, mover->values, left);
        *log_mean += weigh_share(swarms, mover->values, share);
        if (*log_mean == -INFINITY) break;
        onset_swarm_commit(swarms);
        left -= share;
        if (left == 0 && !ends_even) break;
        move.share = whole - left;
        move.is_for_report = is_for_report && left == 0;
        move.address.index++;
        ONSET_TRY(onset_mover_run(mover, &move, swarms, 1, swarms + 1, pace, job));
        onset_swarm_swap(swarms, swarms + 1);
    }
    return ONSET_OK;
}

onset_status onset_temper_prior(onset_mover *mover, onset_move move, onset_swarm *swarms,
                                double *log_mean, onset_job *job) {
    onset_swarm_copy_cloud(swarms, &mover->bench.family->prior);
    onset_swarm_level(swarms, 1);
    if (move.common_scale > 0)
        onset_cloud_fill(&swarms->cloud, ONSET_ROW_CONSTANT, move.common_scale);
    move.share = 1;
    return onset_temper(mover, move, true, swarms, &(onset_pace){.step = 1}, log_mean, job);
}
