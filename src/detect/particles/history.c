#include "detect/particles/history.h"

#include "core/vector.h"

onset_history onset_history_make(size_t dim, onset_arena *arena) {
    const size_t stride = sizeof(onset_entry) / sizeof(double) + dim;
    return (onset_history){stride, onset_arena_numbers(arena, (ONSET_WINDOW + 1) * stride)};
}

onset_hazard onset_hazard_at(const onset_rule *rule, int64_t time) {
    if (rule->kind == ONSET_RULE_STEADY_ODDS)
        return (onset_hazard){rule->log_hazard, rule->log_keep};
    // Past the deadline the true odds are infinite. These stay finite, to go on weighing particles.
    const double left = rule->upper + 1 - (double)time;
    if (left <= 0) return (onset_hazard){left == 0 ? 0 : -ONSET_LARGEST_LOG_ODDS, 0};
    return (onset_hazard){-log1p(left), log1p(1 / left)};
}

onset_status onset_replay_score(const onset_replay *replay, const onset_bench *bench, double *block,
                                size_t lanes, int64_t time, onset_evidence *evidence,
                                onset_job *job) {
    const onset_entry *entry = onset_history_at(replay->history, time);
    if (time % 64 == 0) ONSET_TRY(onset_job_poll(job));
    return onset_bench_score(bench, block, lanes, isnan(entry->base) ? NULL : entry->observation,
                             replay->is_relative ? entry->base : 0, evidence, job);
}

onset_status onset_replay_block(const onset_replay *replay, const onset_bench *bench, double *block,
                                size_t lanes, double *values, onset_job *job) {
    // Older changes are taken to have been as likely for one particle as for another.
    const double start =
        replay->rule ? onset_history_at(replay->history, replay->first)->log_odds : 0;
    _Alignas(64) double spread[ONSET_BLOCK];
    for (size_t lane = 0; lane < lanes; lane++) values[lane] = start, spread[lane] = 1;
    for (int64_t time = replay->first; replay->history && time <= replay->last; time++) {
        onset_evidence evidence;
        ONSET_TRY(onset_replay_score(replay, bench, block, lanes, time, &evidence, job));
        if (replay->rule) {
            const onset_hazard hazard = onset_hazard_at(replay->rule, time);
            bench->weights->recur(&evidence, hazard.log_hazard, hazard.log_keep, values, spread);
        } else {
            bench->weights->accumulate(&evidence, values);
        }
    }
    onset_vector()->quick_log(spread, spread, lanes);
    for (size_t lane = 0; lane < lanes; lane++) values[lane] += spread[lane];
    return ONSET_OK;
}
