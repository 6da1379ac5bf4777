// Under a prior that is vague against the data, no particle of the fixed cloud may lie near them.
// Half of the cloud is then drawn again, from the posterior given the latest observation alone, and
// every particle's share of the hazard becomes its importance weight under that mixture. The cloud
// still stands for the prior, and its shares still sum to one.
#ifndef ONSET_DETECT_PARTICLES_FOCUS_H
#define ONSET_DETECT_PARTICLES_FOCUS_H

#include "detect/particles/move.h"

// `spares` is two swarms. A failure changes nothing.
onset_status onset_focus(onset_mover *mover, const onset_history *history, onset_address at,
                         onset_swarm *fixed, double *shares, onset_swarm *spares, onset_job *job);

#endif
