// Coordinates that follow one mode, and evaluation with a survey's rules for NaN.
#include <math.h>

#include "density/modes.h"

// NaN within this many widths of a mode is the model's fault.
#define NEAR 30.0

void onset_mode_whiten_point(const onset_mode *mode, size_t dim, const double *x, double *y) {
    for (size_t i = 0; i < dim; i++) {
        double rest = x[i] - mode->centre[i];
        for (size_t j = 0; j < i; j++) rest -= mode->factor[i * dim + j] * y[j];
        y[i] = rest / mode->factor[i * dim + i];
    }
}

static bool is_near_a_mode(const onset_modes *modes, const double *lane) {
    double x[ONSET_MAX_SURVEY_DIM], y[ONSET_MAX_SURVEY_DIM];
    onset_lanes_to_rows(x, lane, 1, modes->dim);
    for (size_t k = 0; k < modes->count; k++) {
        onset_mode_whiten_point(&modes->mode[k], modes->dim, x, y);
        size_t close = 0;
        while (close < modes->dim && fabs(y[close]) < NEAR) close++;
        if (close == modes->dim) return true;
    }
    return false;
}

onset_status onset_modes_evaluate(const onset_modes *modes, const onset_function *log_density,
                                  const onset_block *block, onset_job *job) {
    ONSET_TRY(log_density->evaluate(log_density, block, job));
    for (size_t lane = 0; lane < block->lanes; lane++) {
        if (block->out[lane] < INFINITY) continue;
        if (block->out[lane] == INFINITY) return onset_job_refuse(job, ONSET_INFINITE);
        if (is_near_a_mode(modes, block->in + lane)) {
            job->failure.lane = lane;
            return onset_function_blame(log_density, block->in + lane, ONSET_BLOCK, job);
        }
        block->out[lane] = -INFINITY;
    }
    return ONSET_OK;
}

onset_status onset_search_heights(const onset_function *log_density, const double *rows,
                                  size_t count, double *heights, onset_job *job) {
    if (count == 1)
        ONSET_TRY(log_density->evaluate_one(log_density, rows, heights, job));
    else
        ONSET_TRY(onset_function_map(log_density, rows, count, heights, job));
    for (size_t i = 0; i < count; i++) {
        if (heights[i] == INFINITY) return onset_job_refuse(job, ONSET_INFINITE);
        if (isnan(heights[i])) heights[i] = -INFINITY;
    }
    return ONSET_OK;
}
