// Takes in evidence that would leave few particles, a share at a time and with a move after each
// (Del Moral, Doucet and Jasra, 2006).
#ifndef ONSET_DETECT_PARTICLES_TEMPER_H
#define ONSET_DETECT_PARTICLES_TEMPER_H

#include "detect/particles/move.h"

// Reweighs the first of two swarms by the move's `tempered` replay times its `share`, and gives the
// log of the mean weight. The second swarm is scratch. With `ends_even`, a last move levels the
// masses.
onset_status onset_temper(onset_mover *mover, onset_move move, bool ends_even, onset_swarm *swarms,
                          onset_pace *pace, double *log_mean, onset_job *job);

// The same from the family's prior, always ending even.
onset_status onset_temper_prior(onset_mover *mover, onset_move move, onset_swarm *swarms,
                                double *log_mean, onset_job *job);

#endif
