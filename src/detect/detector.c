#include "detect/detector.h"

#include "core/vector.h"
#include "detect/step.h"

onset_detector onset_detector_make(onset_rule rule, const onset_function *increment,
                                   double threshold) {
    const double odds = exp(threshold), margin = 1e-12;
    return (onset_detector){.rule = rule,
                            .increment = increment,
                            .threshold = threshold,
                            .surely_below = odds * (1 - margin),
                            .surely_above = odds * (1 + margin),
                            .exp = onset_vector()->exp_one};
}

onset_detector_state onset_detector_start(const onset_detector *detector) {
    return (onset_detector_state){.value = detector->rule.start};
}

double onset_detector_statistic(const onset_detector_state *state) {
    double statistic = state->value;
    if (state->linear) onset_vector()->quick_log(&statistic, &statistic, 1);
    return statistic;
}

onset_status onset_reject_observation(const onset_function *increment, const double *observation,
                                      int64_t position, onset_job *job) {
    job->failure.position = (uint64_t)position;
    if (onset_presence_of(observation, increment->inputs) == ONSET_INFINITE)
        return onset_job_refuse(job, ONSET_INFINITE_OBSERVATION);
    return onset_function_blame(increment, observation, 1, job);
}

onset_status onset_custom_step(const onset_rule *rule, double statistic, double z, double *next,
                               onset_job *job) {
    const double arguments[] = {statistic, z};
    ONSET_TRY(rule->step->evaluate_one(rule->step, arguments, next, job));
    return isnan(*next) ? onset_function_blame(rule->step, arguments, 1, job) : ONSET_OK;
}

onset_status onset_detector_update(const onset_detector *detector, onset_detector_state *state,
                                   const double *observation, onset_job *job) {
    const onset_function *increment = detector->increment;
    const onset_presence presence = onset_presence_of(observation, increment->inputs);
    double z = NAN;
    job->failure.position = (uint64_t)state->time + 1;
    if (presence == ONSET_PRESENT)
        ONSET_TRY(increment->evaluate_one(increment, observation, &z, job));
    if (presence != ONSET_MISSING && isnan(z))
        return onset_reject_observation(increment, observation, state->time + 1, job);

    const double ratio = onset_rule_has_odds(&detector->rule) ? detector->exp(z) : 0;
    return onset_advance(detector, state, z, ratio, job);
}
