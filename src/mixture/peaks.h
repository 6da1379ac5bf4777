// A narrow peak inside a wide group is out of reach of the jumps, so warm-up looks for one
// directly.
#ifndef ONSET_MIXTURE_PEAKS_H
#define ONSET_MIXTURE_PEAKS_H

#include "mixture/points.h"

// Adds a component where the points outnumber what the mixture expects by most, if that is far
// beyond chance. The mixture must have room. This is no Markov move.
void onset_mixture_add_peak(onset_mixture *mixture, const onset_points *points);

#endif
