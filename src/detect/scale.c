// K(s) / s rises, and is a straight line for a normal D, so this is the Illinois method on that
// slope.
#include "detect/scale.h"

#include <math.h>

typedef struct {
    double low, high;
    double low_slope, high_slope; // NaN and infinity while unknown
    int last_side;
} bracket;

double onset_scale_guess(double mean, double sd) { return fmax(-2 * mean / (sd * sd), 0.05 / sd); }

static void narrow(bracket *ends, double scale, double moment, bool is_low) {
    const int side = is_low ? -1 : 1;
    *(is_low ? &ends->low : &ends->high) = scale;
    *(is_low ? &ends->low_slope : &ends->high_slope) = moment / scale;
    if (side == ends->last_side) *(is_low ? &ends->high_slope : &ends->low_slope) /= 2;
    ends->last_side = side;
}

static double next_scale(const bracket *ends) {
    if (ends->high == INFINITY) return 2 * ends->low;
    if (ends->low == 0) return ends->high / 2;
    const double share =
        ends->high_slope < INFINITY ? ends->low_slope / (ends->low_slope - ends->high_slope) : 0.5;
    return ends->low + (ends->high - ends->low) * share;
}

onset_status onset_scale_solve(const onset_scale_equation *equation, double *root, onset_job *job) {
    const double sd = equation->sd, tolerance = equation->tolerance;
    bracket ends = {.high = INFINITY, .low_slope = NAN, .high_slope = INFINITY};
    double scale = onset_scale_guess(equation->mean, sd);
    for (int turn = 0; turn < 200; turn++) {
        double moment = INFINITY;
        ONSET_TRY(equation->log_moment(equation->context, scale, &moment, job));
        if (fabs(moment) <= tolerance && (scale * sd) * (scale * sd) > 1e3 * tolerance) {
            ends.low = scale;
            break;
        }
        narrow(&ends, scale, moment, moment < -tolerance);
        const double precision = ends.high_slope < INFINITY ? 1e-6 : 1e-2;
        if (ends.high - ends.low < precision * ends.low || ends.high * sd < 1e-4) break;
        scale = next_scale(&ends);
    }
    *root = ends.low;
    return ONSET_OK;
}
