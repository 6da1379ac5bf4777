// A study of a detector between two chains. The past carries over the change.
#ifndef ONSET_VLMC_STUDY_H
#define ONSET_VLMC_STUDY_H

#include "detect/study.h"
#include "vlmc/reader.h"

typedef struct {
    const onset_vlmc_reader *before, *after;           // the detector's
    const onset_vlmc_reader *true_before, *true_after; // without the last, a run ends at its change
} onset_vlmc_contest;

// Whether the chains are there, with as many states each.
bool onset_vlmc_contest_is_sound(const onset_vlmc_contest *contest);

// The study's own samplers are not used.
onset_status onset_vlmc_study_run(const onset_study *study, const onset_vlmc_contest *contest,
                                  onset_job *job);

#endif
