// A study of the particle rule. Each run is the detector itself, on the data of detect/study.h.
#ifndef ONSET_DETECT_PARTICLES_RUNS_H
#define ONSET_DETECT_PARTICLES_RUNS_H

#include "detect/particles/filter.h"
#include "detect/study.h"

// These follow the study's own tallies.
typedef enum {
    ONSET_TALLY_SECONDS = ONSET_TALLIES,
    ONSET_TALLY_LOW_ESS,
    ONSET_TALLY_LOW_ESS_SQUARED,
    ONSET_TALLY_MOVED_RUNS,
    ONSET_TALLY_ACCEPTANCE, // among those
    ONSET_TALLY_ACCEPTANCE_SQUARED,
    ONSET_PARTICLE_TALLIES
} onset_particle_tally;

// The study's samplers give observations, and not increments.
onset_status onset_particle_study_run(const onset_study *study, const onset_particle_rule *rule,
                                      onset_job *job);

#endif
