// Every operation that a graph can hold, each defined once as an expression in a, b and c. Constant
// folding and both evaluators expand these lists. Truth values are 0 and 1.
#ifndef ONSET_GRAPH_OPERATIONS_H
#define ONSET_GRAPH_OPERATIONS_H

#include <math.h>

#include "core/random.h"

// X(NAME, operands, expression). Compilers turn these into vector instructions. SCALE and
// RATIO are a product and a quotient whose zero wins over NaN, for derivatives of branches not
// taken. The last four are made only by staging and lowering, and round at each step, as Lua does.
#define ONSET_ARITHMETIC_OPS(X)                                                                    \
    X(NEG, 1, -a)                                                                                  \
    X(ABS, 1, fabs(a))                                                                             \
    X(SQRT, 1, sqrt(a))                                                                            \
    X(FLOOR, 1, floor(a))                                                                          \
    X(CEIL, 1, ceil(a))                                                                            \
    X(NOT, 1, 1 - a)                                                                               \
    X(ADD, 2, a + b)                                                                               \
    X(SUB, 2, a - b)                                                                               \
    X(MUL, 2, (a) * (b))                                                                           \
    X(DIV, 2, a / b)                                                                               \
    X(SCALE, 2, a == 0 ? 0 : (a) * (b))                                                            \
    X(RATIO, 2, a == 0 ? 0 : a / b)                                                                \
    X(LT, 2, a < b ? 1.0 : 0.0)                                                                    \
    X(LE, 2, a <= b ? 1.0 : 0.0)                                                                   \
    X(EQ, 2, a == b ? 1.0 : 0.0)                                                                   \
    X(AND, 2, (a) * (b))                                                                           \
    X(OR, 2, a > b ? a : b)                                                                        \
    X(SELECT, 3, a != 0 ? b : c)                                                                   \
    X(GAP_SQUARED, 2, (a - b) * (a - b))                                                           \
    X(GAP_SQUARED_ADD, 3, c + (a - b) * (a - b))                                                   \
    X(MUL_ADD, 3, c + (a) * (b))                                                                   \
    X(MUL_SUB, 3, c - (a) * (b))

// X(NAME, the function's name in both libm and core/vector.h). POW is their two-operand kin.
#define ONSET_ELEMENTARY_OPS(X) X(EXP, exp) X(LOG, log) X(LOG1P, log1p) X(SIN, sin) X(COS, cos)

// Rarer functions, taken one lane at a time.
#define ONSET_SCALAR_OPS(X)                                                                        \
    X(EXPM1, 1, expm1(a))                                                                          \
    X(LOG2, 1, log2(a))                                                                            \
    X(LOG10, 1, log10(a))                                                                          \
    X(TAN, 1, tan(a))                                                                              \
    X(ASIN, 1, asin(a))                                                                            \
    X(ACOS, 1, acos(a))                                                                            \
    X(SINH, 1, sinh(a))                                                                            \
    X(COSH, 1, cosh(a))                                                                            \
    X(TANH, 1, tanh(a))                                                                            \
    X(LGAMMA, 1, onset_lgamma(a))                                                                  \
    X(DIGAMMA, 1, onset_digamma(a))                                                                \
    X(TRIGAMMA, 1, onset_trigamma(a))                                                              \
    X(ATAN, 2, atan2(a, b))                                                                        \
    X(FMOD, 2, fmod(a, b))                                                                         \
    X(MOD, 2, onset_floored_remainder(a, b))

// X(NAME, operands, expression in the lane's address `at`). Operand a is the variate's slot.
#define ONSET_RANDOM_OPS(X)                                                                        \
    X(UNIFORM, 1, onset_random_uniform(at, (uint64_t)a))                                           \
    X(NORMAL, 1, onset_random_normal(at, (uint64_t)a))                                             \
    X(GAMMA, 2, onset_random_gamma(at, (uint64_t)a, b))                                            \
    X(POISSON, 2, onset_random_poisson(at, (uint64_t)a, b))                                        \
    X(BINOMIAL, 3, onset_random_binomial(at, (uint64_t)a, b, c))

#define ONSET_OP_ENUMERATOR(name, ...) ONSET_OP_##name,

typedef enum {
    ONSET_OP_CONSTANT,
    ONSET_OP_INPUT,     // differs from lane to lane
    ONSET_OP_PARAMETER, // the same in every lane, and set between evaluations
    ONSET_OP_VARIABLE,  // a placeholder to differentiate by, and then substitute for
    ONSET_OP_GATHER,    // element a, from 0, of the c table values that start at b; else NaN
    ONSET_OP_POW,
    // clang-format off
    ONSET_ARITHMETIC_OPS(ONSET_OP_ENUMERATOR)
    ONSET_ELEMENTARY_OPS(ONSET_OP_ENUMERATOR)
    ONSET_SCALAR_OPS(ONSET_OP_ENUMERATOR)
    ONSET_RANDOM_OPS(ONSET_OP_ENUMERATOR)
    ONSET_OP_COUNT
    // clang-format on
} onset_op;

int onset_op_operands(onset_op op);
const char *onset_op_name(onset_op op); // NULL for the four kinds of leaf
static inline int onset_op_is_random(onset_op op) { return op >= ONSET_OP_UNIFORM; }

// The value of an operation that is not a leaf, a gather or random.
double onset_op_apply(onset_op op, double a, double b, double c);
double onset_op_draw(onset_op op, const onset_address *at, double a, double b, double c);

static inline double onset_gather(const double *tables, double index, double start, double count) {
    return index >= 0 && index < count ? tables[(long)(start + index)] : NAN;
}

double onset_lgamma(double x);
double onset_digamma(double x);
double onset_trigamma(double x);
double onset_floored_remainder(double a, double b); // Lua's %

#endif
