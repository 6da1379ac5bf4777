#include "detect/particles/swarm.h"

#include <math.h>
#include <string.h>

#include "core/vector.h"

// Within these, no product has overflowed, and none that matters has been lost.
#define LEAST_SAFE_TOTAL 1e-30
#define MOST_SAFE_TOTAL 1e100

onset_swarm onset_swarm_make(const onset_family *family, onset_arena *arena) {
    onset_swarm swarm = {.cloud = family->prior};
    swarm.cloud.values = onset_arena_numbers(arena, onset_cloud_size(&swarm.cloud));
    swarm.mass = onset_arena_numbers(arena, swarm.cloud.count);
    swarm.next = onset_arena_numbers(arena, swarm.cloud.count);
    return swarm;
}

void onset_swarm_copy_cloud(onset_swarm *swarm, const onset_cloud *cloud) {
    memcpy(swarm->cloud.values, cloud->values, onset_cloud_size(cloud) * sizeof(double));
}

void onset_swarm_level(onset_swarm *swarm, double total) {
    const size_t count = swarm->cloud.count;
    const double each = total / (double)count;
    for (size_t i = 0; i < count; i++) swarm->mass[i] = each;
    swarm->sums = (onset_sums){total, total * each};
}

void onset_swarm_commit(onset_swarm *swarm) {
    double *spent = swarm->mass;
    swarm->mass = swarm->next;
    swarm->next = spent;
    swarm->sums = swarm->next_sums;
}

onset_sums onset_swarms_sums(const onset_swarm *swarms, size_t count) {
    onset_sums sums = {0};
    for (size_t k = 0; k < count; k++) {
        sums.total += swarms[k].sums.total;
        sums.squares += swarms[k].sums.squares;
    }
    return sums;
}

onset_status onset_swarm_increments(const onset_bench *bench, onset_swarm *swarm,
                                    const double *observation, double base, onset_job *job) {
    memset(swarm->next, 0, swarm->cloud.count * sizeof *swarm->next);
    for (size_t first = 0; first < swarm->cloud.count; first += ONSET_BLOCK) {
        onset_evidence evidence;
        ONSET_TRY(onset_bench_score(bench, onset_particle(&swarm->cloud, first),
                                    onset_lanes_from(&swarm->cloud, first), observation, base,
                                    &evidence, job));
        bench->weights->accumulate(&evidence, swarm->next + first);
    }
    for (size_t i = 0; i < swarm->cloud.count; i++)
        if (isnan(swarm->next[i]))
            return onset_bench_blame(bench, onset_particle(&swarm->cloud, i), observation, job);
    return ONSET_OK;
}

double onset_swarms_weigh_increments(onset_swarm *swarms, size_t count) {
    double top = -INFINITY, total = 0;
    for (onset_swarm *swarm = swarms; swarm < swarms + count; swarm++) {
        for (size_t i = 0; i < swarm->cloud.count; i++) {
            const double mass = swarm->keep * swarm->mass[i] +
                                swarm->inflow * (swarm->shares ? swarm->shares[i] : 1);
            swarm->next[i] = mass > 0 ? swarm->next[i] + log(mass) : -INFINITY;
            if (swarm->next[i] > top) top = swarm->next[i];
        }
    }
    const double shift = top > -INFINITY ? top : 0;
    for (onset_swarm *swarm = swarms; swarm < swarms + count; swarm++) {
        const size_t size = swarm->cloud.count;
        double *next = swarm->next, sum = 0;
        for (size_t i = 0; i < size; i++) next[i] = next[i] == shift ? 0 : next[i] - shift;
        onset_vector()->exp(next, next, size);
        for (size_t i = 0; i < size; i++) sum += next[i];
        swarm->next_sums = (onset_sums){sum, onset_vector()->dot(next, next, size)};
        total += sum;
    }
    return top + log(total);
}

onset_status onset_swarms_weigh(const onset_bench *bench, onset_swarm *swarms, size_t count,
                                const double *observation, double base, double *log_total,
                                onset_job *job) {
    double total = 0;
    for (onset_swarm *swarm = swarms; swarm < swarms + count; swarm++) {
        swarm->next_sums = (onset_sums){0};
        for (size_t first = 0; first < swarm->cloud.count; first += ONSET_BLOCK) {
            onset_evidence evidence;
            ONSET_TRY(onset_bench_score(bench, onset_particle(&swarm->cloud, first),
                                        onset_lanes_from(&swarm->cloud, first), observation, base,
                                        &evidence, job));
            bench->weights->weigh(&evidence, swarm->mass + first, swarm->keep, swarm->inflow,
                                  swarm->shares ? swarm->shares + first : NULL, swarm->next + first,
                                  &swarm->next_sums);
        }
        total += swarm->next_sums.total;
    }
    if (total > LEAST_SAFE_TOTAL && total < MOST_SAFE_TOTAL) {
        *log_total = log(total);
        return ONSET_OK;
    }
    for (size_t k = 0; k < count; k++)
        ONSET_TRY(onset_swarm_increments(bench, &swarms[k], observation, base, job));
    *log_total = onset_swarms_weigh_increments(swarms, count);
    return ONSET_OK;
}

static void copy_particles(const double *const *parents, size_t lanes, size_t rows, double *block) {
    for (size_t row = 0; row < rows; row++)
        for (size_t lane = 0; lane < lanes; lane++)
            block[row * ONSET_BLOCK + lane] = parents[lane][row * ONSET_BLOCK];
}

void onset_swarms_resample(const onset_swarm *swarms, size_t count, double offset,
                           onset_cloud *to) {
    const double gap = onset_swarms_sums(swarms, count).total / (double)to->count;
    const onset_swarm *swarm = swarms, *end = swarms + count;
    const double *parents[ONSET_BLOCK], *parent = swarms->cloud.values;
    double reached = 0;
    for (size_t child = 0, i = 0; child < to->count; child++) {
        // Rounding may leave the last child just past the end, where it takes the last parent.
        while (reached <= ((double)child + offset) * gap && swarm < end) {
            if (swarm->mass[i] > 0) parent = onset_particle(&swarm->cloud, i);
            reached += swarm->mass[i];
            if (++i == swarm->cloud.count) swarm++, i = 0;
        }
        const size_t lane = child % ONSET_BLOCK;
        parents[lane] = parent;
        if (lane + 1 == ONSET_BLOCK || child + 1 == to->count)
            copy_particles(parents, lane + 1, to->rows, onset_particle(to, child - lane));
    }
}
