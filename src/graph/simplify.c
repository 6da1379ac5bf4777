// Rewrites applied as each node is made. Apart from whole powers, which become products, they
// change no bit of a result but the sign of a zero: a comparison downstream must go the way it does
// in Lua.
#include "graph/graph.h"
#include "graph/loosen.h"

static const onset_node NO_REWRITE = UINT32_MAX;
enum { LARGEST_UNROLLED_POWER = 16 };

static onset_op op_of(const onset_graph *graph, onset_node node) { return graph->nodes[node].op; }

static onset_node inner(const onset_graph *graph, onset_node node) {
    return graph->nodes[node].operand[0];
}

// NaN unless the node is a constant, so that it fails every comparison.
static double known(const onset_graph *graph, onset_node node) {
    return onset_graph_is_constant(graph, node) ? graph->nodes[node].value : NAN;
}

static bool is_power_of_two(double value) {
    int exponent;
    return fabs(frexp(value, &exponent)) == 0.5 && exponent > -64 && exponent < 64;
}

static onset_node negate(onset_graph *graph, onset_node node) {
    return onset_graph_unary(graph, ONSET_OP_NEG, node);
}

static onset_node times(onset_graph *graph, double factor, onset_node node) {
    return onset_graph_binary(graph, ONSET_OP_MUL, onset_graph_constant(graph, factor), node);
}

// Minus signs move outwards, where a sum or a constant absorbs them.
static onset_node rewrite_sum(onset_graph *graph, onset_op op, onset_node a, onset_node b) {
    onset_op opposite = op == ONSET_OP_ADD ? ONSET_OP_SUB : ONSET_OP_ADD;
    if (b == ONSET_ZERO) return a;
    if (a == ONSET_ZERO) return op == ONSET_OP_ADD ? b : negate(graph, b);
    if (a == b && op == ONSET_OP_ADD) return times(graph, 2, a);
    if (a == b && onset_graph_is_finite(graph, a)) return ONSET_ZERO;
    if (op_of(graph, b) == ONSET_OP_NEG)
        return onset_graph_binary(graph, opposite, a, inner(graph, b));
    if (op_of(graph, a) != ONSET_OP_NEG) return NO_REWRITE;
    if (op == ONSET_OP_ADD) return onset_graph_binary(graph, ONSET_OP_SUB, b, inner(graph, a));
    return negate(graph, onset_graph_binary(graph, ONSET_OP_ADD, inner(graph, a), b));
}

static onset_node extract_sign(onset_graph *graph, onset_op op, onset_node a, onset_node b) {
    if (op_of(graph, a) == ONSET_OP_NEG)
        return negate(graph, onset_graph_binary(graph, op, inner(graph, a), b));
    if (op_of(graph, b) == ONSET_OP_NEG)
        return negate(graph, onset_graph_binary(graph, op, a, inner(graph, b)));
    return NO_REWRITE;
}

static onset_node rewrite_product(onset_graph *graph, onset_node a, onset_node b) {
    double factor = known(graph, a);
    if (factor == 1) return b;
    if (factor == 0 && onset_graph_is_finite(graph, b)) return ONSET_ZERO;
    if (factor < 0) return negate(graph, times(graph, -factor, b));
    if (op_of(graph, b) == ONSET_OP_MUL) {
        double other = known(graph, inner(graph, b));
        if ((is_power_of_two(factor) || is_power_of_two(other)) && isnormal(factor * other))
            return times(graph, factor * other, graph->nodes[b].operand[1]);
    }
    return extract_sign(graph, ONSET_OP_MUL, a, b);
}

static onset_node rewrite_power(onset_graph *graph, onset_node base, double exponent) {
    if (exponent == 0) return ONSET_ONE;
    if (exponent == 1) return base;
    if (exponent == 0.5) return onset_graph_unary(graph, ONSET_OP_SQRT, base);
    if (exponent != floor(exponent) || fabs(exponent) > LARGEST_UNROLLED_POWER) return NO_REWRITE;
    if (exponent < 0)
        return onset_graph_binary(graph, ONSET_OP_DIV, ONSET_ONE,
                                  rewrite_power(graph, base, -exponent));
    onset_node smaller = rewrite_power(graph, base, floor(exponent / 2));
    onset_node larger = rewrite_power(graph, base, ceil(exponent / 2));
    return onset_graph_binary(graph, ONSET_OP_MUL, smaller, larger);
}

static onset_node rewrite_comparison(onset_graph *graph, onset_op op, onset_node a, onset_node b) {
    bool finite_a = onset_graph_is_finite(graph, a), finite_b = onset_graph_is_finite(graph, b);
    if (a == b && finite_a) return op == ONSET_OP_LT ? ONSET_ZERO : ONSET_ONE;
    if (finite_b && isinf(known(graph, a))) return onset_op_apply(op, known(graph, a), 0, 0) != 0;
    if (finite_a && isinf(known(graph, b))) return onset_op_apply(op, 0, known(graph, b), 0) != 0;
    return NO_REWRITE;
}

static onset_node rewrite_logic(onset_graph *graph, onset_op op, onset_node a, onset_node b) {
    onset_node decisive = op == ONSET_OP_AND ? ONSET_ZERO : ONSET_ONE;
    if (a == decisive || (op_of(graph, b) == ONSET_OP_NOT && inner(graph, b) == a)) return decisive;
    return a == b || onset_graph_is_constant(graph, a) ? b : NO_REWRITE;
}

static onset_node rewrite_select(onset_graph *graph, onset_node test, onset_node yes,
                                 onset_node no) {
    if (test == ONSET_ONE || yes == no) return yes;
    if (test == ONSET_ZERO) return no;
    if (yes == ONSET_ONE && no == ONSET_ZERO) return test;
    if (op_of(graph, test) == ONSET_OP_NOT)
        return onset_graph_apply(graph, ONSET_OP_SELECT, inner(graph, test), no, yes);
    if (op_of(graph, yes) == ONSET_OP_SELECT && inner(graph, yes) == test)
        return onset_graph_apply(graph, ONSET_OP_SELECT, test, graph->nodes[yes].operand[1], no);
    if (op_of(graph, no) == ONSET_OP_SELECT && inner(graph, no) == test)
        return onset_graph_apply(graph, ONSET_OP_SELECT, test, yes, graph->nodes[no].operand[2]);
    return NO_REWRITE;
}

static onset_node rewrite(onset_graph *graph, onset_op op, onset_node a, onset_node b,
                          onset_node c) {
    switch (op) {
    case ONSET_OP_NEG:
    case ONSET_OP_NOT: return op_of(graph, a) == op ? inner(graph, a) : NO_REWRITE;
    case ONSET_OP_ADD:
    case ONSET_OP_SUB: return rewrite_sum(graph, op, a, b);
    case ONSET_OP_MUL: return rewrite_product(graph, a, b);
    case ONSET_OP_DIV:
        if (is_power_of_two(known(graph, b))) return times(graph, 1 / known(graph, b), a);
        return extract_sign(graph, op, a, b);
    case ONSET_OP_SCALE:
        if (a == ONSET_ZERO) return ONSET_ZERO;
        if (onset_graph_is_constant(graph, a) || onset_graph_is_finite(graph, b))
            return onset_graph_binary(graph, ONSET_OP_MUL, a, b);
        return NO_REWRITE;
    case ONSET_OP_RATIO: return a == ONSET_ZERO ? a : NO_REWRITE;
    case ONSET_OP_POW: return rewrite_power(graph, a, known(graph, b));
    case ONSET_OP_LT:
    case ONSET_OP_LE:
    case ONSET_OP_EQ: return rewrite_comparison(graph, op, a, b);
    case ONSET_OP_AND:
    case ONSET_OP_OR: return rewrite_logic(graph, op, a, b);
    case ONSET_OP_SELECT: return rewrite_select(graph, a, b, c);
    default: return NO_REWRITE;
    }
}

static double bound_of(const onset_graph *graph, const onset_node_data *data) {
    double a = graph->nodes[data->operand[0]].bound, b = graph->nodes[data->operand[1]].bound;
    switch (data->op) {
    case ONSET_OP_NEG:
    case ONSET_OP_ABS: return a;
    case ONSET_OP_FLOOR:
    case ONSET_OP_CEIL: return a + 1;
    case ONSET_OP_ADD:
    case ONSET_OP_SUB: return a + b;
    case ONSET_OP_MUL: return a * b;
    case ONSET_OP_GAP_SQUARED:
    case ONSET_OP_GAP_SQUARED_ADD: return (a + b) * (a + b) + graph->nodes[data->operand[2]].bound;
    case ONSET_OP_DIV: return a / fabs(known(graph, data->operand[1]));
    case ONSET_OP_SELECT: return fmax(b, graph->nodes[data->operand[2]].bound);
    case ONSET_OP_SIN:
    case ONSET_OP_COS:
    case ONSET_OP_TANH: return a < INFINITY ? 1 : INFINITY;
    case ONSET_OP_NOT:
    case ONSET_OP_LT:
    case ONSET_OP_LE:
    case ONSET_OP_EQ:
    case ONSET_OP_AND:
    case ONSET_OP_OR:
    case ONSET_OP_UNIFORM: return 1;
    case ONSET_OP_NORMAL: return 100;
    default: return INFINITY;
    }
}

static bool commutes(onset_op op) {
    return op == ONSET_OP_ADD || op == ONSET_OP_MUL || op == ONSET_OP_EQ || op == ONSET_OP_AND ||
           op == ONSET_OP_OR;
}

// Constants first, and otherwise the older node.
static bool precedes(const onset_graph *graph, onset_node a, onset_node b) {
    bool constant = onset_graph_is_constant(graph, a);
    return constant == onset_graph_is_constant(graph, b) ? a < b : constant;
}

static bool gives_truth(onset_op op) {
    return op == ONSET_OP_NOT || (op >= ONSET_OP_LT && op <= ONSET_OP_OR);
}

static onset_node fold(onset_graph *graph, onset_op op, onset_node a, onset_node b, onset_node c) {
    const double x = known(graph, a), y = known(graph, b), z = known(graph, c);
    const double value =
        op == ONSET_OP_GATHER ? onset_gather(graph->tables, x, y, z) : onset_op_apply(op, x, y, z);
    return gives_truth(op) && (value == 0 || value == 1) ? (onset_node)value
                                                         : onset_graph_constant(graph, value);
}

onset_node onset_graph_apply(onset_graph *graph, onset_op op, onset_node a, onset_node b,
                             onset_node c) {
    if (graph->overflowed) return ONSET_ZERO;
    if (onset_op_operands(op) < 2) b = ONSET_ZERO;
    if (onset_op_operands(op) < 3) c = ONSET_ZERO;
    const bool is_literal =
        graph->style == ONSET_STYLE_LITERAL && !gives_truth(op) && op != ONSET_OP_SELECT;
    if (!is_literal && commutes(op) && precedes(graph, b, a))
        return onset_graph_apply(graph, op, b, a, c);

    if (onset_graph_is_constant(graph, a) && onset_graph_is_constant(graph, b) &&
        onset_graph_is_constant(graph, c) && !onset_op_is_random(op))
        return fold(graph, op, a, b, c);
    onset_node simpler = is_literal ? NO_REWRITE : rewrite(graph, op, a, b, c);
    if (simpler != NO_REWRITE) return simpler;
    if (graph->style == ONSET_STYLE_LOOSE && onset_graph_loosen(graph, op, a, b, c, &simpler))
        return simpler;

    onset_node_data data = {.op = op, .operand = {a, b, c}};
    double bound = bound_of(graph, &data);
    data.bound = isnan(bound) ? INFINITY : bound;
    data.piecewise = op == ONSET_OP_SELECT || op == ONSET_OP_LT || op == ONSET_OP_LE ||
                     op == ONSET_OP_EQ || graph->nodes[a].piecewise || graph->nodes[b].piecewise;
    data.varies = graph->nodes[a].varies || graph->nodes[b].varies || graph->nodes[c].varies;
    return onset_graph_intern(graph, data);
}
