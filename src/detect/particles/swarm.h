// A cloud with a mass on each particle. A step writes the next masses beside the present ones, so
// one that fails changes nothing.
#ifndef ONSET_DETECT_PARTICLES_SWARM_H
#define ONSET_DETECT_PARTICLES_SWARM_H

#include "detect/particles/family.h"

typedef struct {
    onset_cloud cloud;
    double *mass, *next;
    onset_sums sums, next_sums;
    const double *shares; // of the inflow, with a mean of 1; NULL if they are equal
    double keep, inflow;  // for the step in hand
} onset_swarm;

onset_swarm onset_swarm_make(const onset_family *family, onset_arena *arena);

void onset_swarm_copy_cloud(onset_swarm *swarm, const onset_cloud *cloud);

// Spreads a total evenly.
void onset_swarm_level(onset_swarm *swarm, double total);

void onset_swarm_commit(onset_swarm *swarm);

static inline void onset_swarm_swap(onset_swarm *a, onset_swarm *b) {
    const onset_swarm first = *a;
    *a = *b;
    *b = first;
}

// The effective sample size, which is 0 where there is no mass.
static inline double onset_effective_size(onset_sums sums) {
    return sums.squares > 0 ? sums.total * sums.total / sums.squares : 0;
}

onset_sums onset_swarms_sums(const onset_swarm *swarms, size_t count);

// Sets the next masses in proportion to (keep * mass + inflow) * exp z, and gives the log of the
// sum of those products. It may be infinite.
onset_status onset_swarms_weigh(const onset_bench *bench, onset_swarm *swarms, size_t count,
                                const double *observation, double base, double *log_total,
                                onset_job *job);

// The two halves of that, for increments of any size. The first leaves z in `next`; the second
// weighs by what is there.
onset_status onset_swarm_increments(const onset_bench *bench, onset_swarm *swarm,
                                    const double *observation, double base, onset_job *job);
double onset_swarms_weigh_increments(onset_swarm *swarms, size_t count);

// Systematic resampling, from an offset between 0 and 1. There must be some mass.
void onset_swarms_resample(const onset_swarm *swarms, size_t count, double offset, onset_cloud *to);

#endif
