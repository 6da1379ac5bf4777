#include "detect/particles/focus.h"

#include "core/vector.h"
#include "detect/particles/temper.h"

onset_status onset_focus(onset_mover *mover, const onset_history *history, onset_address at,
                         onset_swarm *fixed, double *shares, onset_swarm *spares, onset_job *job) {
    const int64_t time = (int64_t)at.stream;
    const onset_move move = {.tempered = {history, time, time, NULL, true}, .address = at};
    double log_mean;
    ONSET_TRY(onset_temper_prior(mover, move, spares, &log_mean, job));
    if (!isfinite(log_mean)) return ONSET_OK;

    // Neighbours in the prior's cloud are neighbours in space, so every other one still covers it.
    const onset_cloud *prior = &mover->bench.family->prior;
    onset_cloud *cloud = &spares->cloud;
    for (size_t i = 0; i < cloud->count; i += 2)
        for (size_t row = 0; row < cloud->rows; row++)
            *onset_row(onset_particle(cloud, i), row) = *onset_row(onset_particle(prior, i), row);
    double *weights = mover->values, sum = 0;
    for (size_t first = 0; first < cloud->count; first += ONSET_BLOCK)
        ONSET_TRY(onset_replay_block(&move.tempered, &mover->bench, onset_particle(cloud, first),
                                     onset_lanes_from(cloud, first), weights + first, job));
    for (size_t i = 0; i < cloud->count; i++)
        sum += weights[i] = 1 / (1 + exp(weights[i] - log_mean));
    if (!(sum > 0)) return ONSET_OK;

    const double total = fixed->sums.total;
    for (size_t i = 0; i < cloud->count; i++) {
        shares[i] = weights[i] / sum * (double)cloud->count;
        fixed->mass[i] = weights[i] / sum * total;
    }
    fixed->sums.squares = onset_vector()->dot(fixed->mass, fixed->mass, cloud->count);
    fixed->shares = shares;
    onset_swarm_copy_cloud(fixed, cloud);
    return ONSET_OK;
}
