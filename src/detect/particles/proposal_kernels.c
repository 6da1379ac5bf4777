#include <math.h>

#include "detect/particles/proposal.h"

#define RANDOM ONSET_FOR_THIS_ISA(onset_random_block)

// The mean of coordinate j, given the white values of those before it.
static void condition(const onset_proposal *proposal, size_t j, const double *restrict white,
                      double *restrict mean) {
    const double *row = proposal->factor + j * proposal->size, centre = proposal->centre[j];
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) mean[lane] = centre;
    for (size_t k = 0; k < j; k++) {
        const double weight = row[k];
        if (weight == 0) continue;
        for (size_t lane = 0; lane < ONSET_BLOCK; lane++)
            mean[lane] += weight * white[k * ONSET_BLOCK + lane];
    }
}

static void glide(const onset_proposal *proposal, size_t j, const double *restrict from,
                  double *restrict to, const double *restrict noise, double *restrict log_ratios) {
    double *old_white = proposal->white, *new_white = onset_row(old_white, proposal->size);
    double old_mean[ONSET_BLOCK], new_mean[ONSET_BLOCK];
    condition(proposal, j, old_white, old_mean);
    condition(proposal, j, new_white, new_mean);
    const double sd = proposal->factor[j * proposal->size + j], shrink = 1 / sd;
    const double step = proposal->step, memory = sqrt(1 - step * step);
    const double spacing = exp2(logb(sd * step * proposal->grain)), density = 1 / spacing;
#pragma omp simd
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) {
        const double old = (from[lane] - old_mean[lane]) * shrink;
        const double aim = new_mean[lane] + sd * (memory * old + step * noise[lane]);
        const double landed = floor(aim * density + 0.5) * spacing;
        const double new = (landed - new_mean[lane]) * shrink;
        to[lane] = landed;
        old_white[j * ONSET_BLOCK + lane] = old;
        new_white[j * ONSET_BLOCK + lane] = new;
        log_ratios[lane] += (new *new - old *old) / 2;
    }
}

static void hop(const onset_proposal *proposal, size_t j, const double *from, double *to,
                const double *noise, const double *chances) {
    const double reach = 0.5 + 2 * proposal->step * proposal->factor[j * proposal->size + j];
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) {
        const double leap = copysign(ceil(fabs(noise[lane]) * reach), noise[lane]);
        to[lane] = from[lane] + (chances[lane] < proposal->whole_share ? leap : 0);
    }
}

static void propose(const onset_proposal *proposal, const double *from, double *to,
                    const onset_draws *draws, uint64_t slot, double *log_ratios) {
    double noise[ONSET_BLOCK], chances[ONSET_BLOCK];
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) log_ratios[lane] = 0;
    for (size_t j = 0; j < proposal->size; j++, from += ONSET_BLOCK, to += ONSET_BLOCK) {
        RANDOM.normal(draws, slot + 2 * j, noise);
        if (proposal->is_whole[j]) {
            RANDOM.uniform(draws, slot + 2 * j + 1, chances);
            hop(proposal, j, from, to, noise, chances);
        } else {
            glide(proposal, j, from, to, noise, log_ratios);
        }
    }
}

const onset_proposal_kernels ONSET_FOR_THIS_ISA(onset_proposals) = {.propose = propose};
