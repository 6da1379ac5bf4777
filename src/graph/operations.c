#include "graph/operations.h"

#include <gsl/gsl_sf_psi.h>
#include <stdbool.h>

#define DESCRIBE(name, operands, expression) [ONSET_OP_##name] = {#name, operands},
#define DESCRIBE_ELEMENTARY(name, function) [ONSET_OP_##name] = {#name, 1},

static const struct {
    const char *name;
    int operands;
} descriptions[ONSET_OP_COUNT] = {
    // clang-format off
    [ONSET_OP_GATHER] = {"GATHER", 3},
    [ONSET_OP_POW] = {"POW", 2},
    ONSET_ARITHMETIC_OPS(DESCRIBE)
    ONSET_ELEMENTARY_OPS(DESCRIBE_ELEMENTARY)
    ONSET_SCALAR_OPS(DESCRIBE)
    ONSET_RANDOM_OPS(DESCRIBE)
    // clang-format on
};

int onset_op_operands(onset_op op) { return descriptions[op].operands; }
const char *onset_op_name(onset_op op) { return descriptions[op].name; }

#define APPLY(name, operands, expression)                                                          \
    case ONSET_OP_##name:                                                                          \
        return expression;
#define APPLY_ELEMENTARY(name, function) APPLY(name, 1, function(a))

double onset_op_apply(onset_op op, double a, double b, double c) {
    switch (op) {
        ONSET_ARITHMETIC_OPS(APPLY)
        ONSET_ELEMENTARY_OPS(APPLY_ELEMENTARY)
        ONSET_SCALAR_OPS(APPLY)
        APPLY(POW, 2, pow(a, b))
    default: return NAN;
    }
}

double onset_op_draw(onset_op op, const onset_address *at, double a, double b, double c) {
    switch (op) {
        ONSET_RANDOM_OPS(APPLY)
    default: return NAN;
    }
}

double onset_lgamma(double x) {
    int sign; // plain lgamma would write it to a global
    return lgamma_r(x, &sign);
}

// GSL reports the poles of the polygamma functions to its error handler.
static bool is_regular(double x) { return isfinite(x) && (x > 0 || x != floor(x)); }

double onset_digamma(double x) { return is_regular(x) ? gsl_sf_psi(x) : NAN; }
double onset_trigamma(double x) { return is_regular(x) ? gsl_sf_psi_1(x) : NAN; }

double onset_floored_remainder(double a, double b) {
    double remainder = fmod(a, b);
    return (remainder > 0 && b < 0) || (remainder < 0 && b > 0) ? remainder + b : remainder;
}
