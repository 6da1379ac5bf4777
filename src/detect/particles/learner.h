// The posterior of the parameters before the change, if there has been none, and from it the fit of
// each new observation: its log predictive density. Any error in that fit passes for evidence of a
// change, so an observation that would leave few particles is tempered. A known model is a cloud of
// one.
#ifndef ONSET_DETECT_PARTICLES_LEARNER_H
#define ONSET_DETECT_PARTICLES_LEARNER_H

#include "detect/particles/move.h"

typedef enum { ONSET_UNMOVED, ONSET_REWEIGHED, ONSET_TEMPERED } onset_lesson;

typedef struct {
    onset_mover mover;
    const onset_history *history;
    onset_key key;
    double least_size; // the ESS below which it moves
    onset_swarm swarm, spares[2];
    onset_pace pace, next_pace;
    onset_lesson pending;
} onset_learner;

onset_learner onset_learner_make(const onset_family *family, onset_arena *arena);
void onset_learner_start(onset_learner *learner);

// Gives the fit of the observation that the history holds for `time`, and changes nothing until the
// commit. One that is impossible for every particle teaches nothing.
onset_status onset_learner_weigh(onset_learner *learner, int64_t time, double *fit, onset_job *job);
void onset_learner_commit(onset_learner *learner);

// Moves the cloud if its ESS is low, and says whether it did.
onset_status onset_learner_refresh(onset_learner *learner, int64_t time, bool *moved,
                                   onset_job *job);

// The cloud as it would be had nothing come after `last`. It lasts until the learner's next use.
onset_status onset_learner_look_back(onset_learner *learner, int64_t time, int64_t last,
                                     const onset_cloud **cloud, onset_job *job);

#endif
