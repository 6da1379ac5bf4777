// An autoregressive proposal about a normal fit to the cloud (preconditioned Crank-Nicolson;
// Cotter, Roberts, Stuart and White, 2013). At a step of 1 it draws from the fit afresh, which
// renews a near-normal cloud in one sweep in any dimension; a short step is a random walk. Whole
// coordinates always take a random walk.
#ifndef ONSET_DETECT_PARTICLES_PROPOSAL_H
#define ONSET_DETECT_PARTICLES_PROPOSAL_H

#include "detect/particles/family.h"

typedef struct {
    size_t size;
    const double *is_whole;
    double whole_share; // the chance that one of those is changed
    double step;
    double grain; // points land on a grid this many steps fine, so that their constants recur
    double *centre;
    double *factor;        // lower triangular, by rows
    double *least_squares; // by coordinate: added to its variance
    double *white;         // two rows for each coordinate
} onset_proposal;

onset_proposal onset_proposal_make(const onset_family *family, onset_arena *arena);

// Sets `least_squares` to a share of a cloud's variances.
void onset_proposal_set_floor(onset_proposal *proposal, const onset_cloud *cloud, double share);

// Fits the centre and the factor to a cloud that is worth `effective` independent draws.
void onset_proposal_fit(onset_proposal *proposal, const onset_cloud *cloud, double effective,
                        double inflation);

typedef struct {
    // From one block's points to another's, with the log of the Hastings ratio. Uses two slots for
    // each coordinate.
    void (*propose)(const onset_proposal *proposal, const double *from, double *to,
                    const onset_draws *draws, uint64_t slot, double *log_ratios);
} onset_proposal_kernels;

ONSET_DECLARE_KERNELS(onset_proposal_kernels, onset_proposals)

#endif
