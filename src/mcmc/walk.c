#include "mcmc/walk.h"

#include <string.h>

// Gives the chance of accepting the point, and says whether that came up.
static onset_status judge(onset_walker *walker, double *point, double *chance, bool *accepted) {
    double log_density;
    ONSET_TRY(onset_walker_evaluate(walker, point, &log_density, NULL));
    *chance = log_density < walker->log_density ? exp(log_density - walker->log_density) : 1;
    *accepted = onset_stream_uniform(&walker->stream) < *chance;
    if (*accepted) walker->log_density = log_density;
    return ONSET_OK;
}

static onset_status nudge(onset_walker *walker, size_t axis, double reach, double *chance) {
    const double old = walker->point[axis];
    bool accepted;
    walker->point[axis] +=
        reach * walker->metric.scales[axis] * onset_stream_normal(&walker->stream);
    ONSET_TRY(judge(walker, walker->point, chance, &accepted));
    if (!accepted) walker->point[axis] = old;
    return ONSET_OK;
}

onset_status onset_walk_axes(onset_walker *walker, const double *held) {
    for (size_t turn = 0; turn < 3 * walker->metric.dim; turn++) {
        const size_t i = turn % walker->metric.dim;
        if (held && held[i] > 0) continue;
        double chance;
        ONSET_TRY(nudge(walker, i, 2.4, &chance));
        walker->metric.scales[i] *= exp(chance - 0.44);
    }
    return ONSET_OK;
}

onset_status onset_walk_far(onset_walker *walker, const double *marks) {
    for (size_t i = 0; i < walker->metric.dim; i++) {
        double chance;
        if (marks[i] > 0)
            ONSET_TRY(nudge(walker, i, exp(6 * onset_stream_uniform(&walker->stream)), &chance));
    }
    return ONSET_OK;
}

onset_status onset_walk(onset_walker *walker, size_t proposals, bool is_warming, double *spare) {
    const size_t dim = walker->metric.dim, size = walker->probe.target->size;
    double *point = spare, *white = spare + size, *stride = white + size, total = 0;
    memcpy(point, walker->point, size * sizeof *point);
    for (size_t turn = 0; turn < proposals; turn++) {
        for (size_t i = 0; i < dim; i++) white[i] = onset_stream_normal(&walker->stream);
        onset_metric_colour(&walker->metric, white, stride);
        for (size_t i = 0; i < dim; i++) point[i] = walker->point[i] + walker->step * stride[i];
        double chance;
        bool accepted;
        ONSET_TRY(judge(walker, point, &chance, &accepted));
        if (accepted) memcpy(walker->point, point, dim * sizeof *point);
        if (is_warming) onset_metric_observe(&walker->metric, walker->point, NULL);
        total += chance;
    }
    walker->record[ONSET_RECORD_ACCEPTANCE] = total / (double)proposals;
    return ONSET_OK;
}
