// Forward mode takes one variable at a time. A Laplacian needs a pass for each variable in any
// case, and zeros fold away, so a pass adds nodes only where its variable reaches. Reverse mode,
// for a posterior's gradient, takes them all at once.
#include <stdlib.h>

#include "graph/calculus.h"

#define UNARY(op, a) onset_graph_unary(graph, ONSET_OP_##op, a)
#define BINARY(op, a, b) onset_graph_binary(graph, ONSET_OP_##op, a, b)
#define CONSTANT(value) onset_graph_constant(graph, value)

// A branch not taken has a tangent of zero, which must silence an infinite or undefined slope.
static onset_node chain(onset_graph *graph, onset_node tangent, onset_node slope) {
    if (tangent == ONSET_ZERO || slope == ONSET_ZERO) return ONSET_ZERO;
    return graph->nodes[tangent].piecewise ? BINARY(SCALE, tangent, slope)
                                           : BINARY(MUL, tangent, slope);
}

// Not a product with the reciprocal, whose own derivative would overflow for a tiny divisor.
static onset_node divide(onset_graph *graph, onset_node tangent, onset_node divisor) {
    if (tangent == ONSET_ZERO) return ONSET_ZERO;
    if (onset_graph_is_constant(graph, divisor))
        return chain(graph, tangent, BINARY(DIV, ONSET_ONE, divisor));
    return graph->nodes[tangent].piecewise ? BINARY(RATIO, tangent, divisor)
                                           : BINARY(DIV, tangent, divisor);
}

static onset_node reciprocal(onset_graph *graph, onset_node a) { return BINARY(DIV, ONSET_ONE, a); }
static onset_node square(onset_graph *graph, onset_node a) { return BINARY(MUL, a, a); }

static onset_node arcsine_slope(onset_graph *graph, onset_node a) {
    return reciprocal(graph, UNARY(SQRT, BINARY(SUB, ONSET_ONE, square(graph, a))));
}

static onset_node squared_length(onset_graph *graph, onset_node a, onset_node b) {
    onset_node first = square(graph, a);
    return BINARY(ADD, first, square(graph, b));
}

static onset_node slope_in_first(onset_graph *graph, onset_node node) {
    const onset_node a = graph->nodes[node].operand[0], b = graph->nodes[node].operand[1];
    switch (graph->nodes[node].op) {
    case ONSET_OP_NEG: return CONSTANT(-1);
    case ONSET_OP_ADD:
    case ONSET_OP_SUB:
    case ONSET_OP_FMOD:
    case ONSET_OP_MOD: return ONSET_ONE;
    case ONSET_OP_MUL:
    case ONSET_OP_SCALE: return b;
    case ONSET_OP_POW: return BINARY(MUL, b, BINARY(POW, a, BINARY(SUB, b, ONSET_ONE)));
    case ONSET_OP_EXP: return node;
    case ONSET_OP_EXPM1: return UNARY(EXP, a);
    case ONSET_OP_SIN: return UNARY(COS, a);
    case ONSET_OP_COS: return UNARY(NEG, UNARY(SIN, a));
    case ONSET_OP_TAN: return BINARY(ADD, ONSET_ONE, square(graph, node));
    case ONSET_OP_ASIN: return arcsine_slope(graph, a);
    case ONSET_OP_ACOS: return UNARY(NEG, arcsine_slope(graph, a));
    case ONSET_OP_ATAN: return BINARY(DIV, b, squared_length(graph, a, b));
    case ONSET_OP_SINH: return UNARY(COSH, a);
    case ONSET_OP_COSH: return UNARY(SINH, a);
    case ONSET_OP_TANH: return BINARY(SUB, ONSET_ONE, square(graph, node));
    case ONSET_OP_LGAMMA: return UNARY(DIGAMMA, a);
    case ONSET_OP_DIGAMMA: return UNARY(TRIGAMMA, a);
    case ONSET_OP_TRIGAMMA: return CONSTANT(NAN); // a third derivative, which nothing needs
    default: return ONSET_ZERO;                   // steps, truth values and variates
    }
}

static onset_node slope_in_second(onset_graph *graph, onset_node node) {
    const onset_node a = graph->nodes[node].operand[0], b = graph->nodes[node].operand[1];
    switch (graph->nodes[node].op) {
    case ONSET_OP_ADD: return ONSET_ONE;
    case ONSET_OP_SUB: return CONSTANT(-1);
    case ONSET_OP_MUL: return a;
    case ONSET_OP_POW: return BINARY(SCALE, node, UNARY(LOG, a));
    case ONSET_OP_ATAN: return UNARY(NEG, BINARY(DIV, a, squared_length(graph, a, b)));
    case ONSET_OP_FMOD:
    case ONSET_OP_MOD: {
        // Minus the whole quotient, as a step function so that its own derivative is zero.
        onset_node quotient = BINARY(DIV, BINARY(SUB, node, a), b);
        return UNARY(FLOOR, BINARY(ADD, quotient, CONSTANT(0.5)));
    }
    default: return ONSET_ZERO;
    }
}

// At a kink, abs, max and min take the side that the variable is moving into. They then agree with
// each other, and a smooth function that is written with them comes out right.
static onset_node tangent_of_abs(onset_graph *graph, onset_node a, onset_node da) {
    const onset_node lead =
        onset_graph_apply(graph, ONSET_OP_SELECT, BINARY(EQ, a, ONSET_ZERO), da, a);
    return onset_graph_apply(graph, ONSET_OP_SELECT, BINARY(LT, lead, ONSET_ZERO), UNARY(NEG, da),
                             da);
}

static onset_node tangent_of_select(onset_graph *graph, const onset_node *operand) {
    const onset_node_data test = graph->nodes[operand[0]];
    const onset_node a = test.operand[0], b = test.operand[1], yes = operand[1], no = operand[2];
    const onset_node if_yes = graph->images[yes], if_no = graph->images[no];
    onset_node taken = operand[0];
    if (if_yes != if_no && test.op == ONSET_OP_LT &&
        ((a == yes && b == no) || (a == no && b == yes))) {
        const onset_node overtakes = BINARY(LT, graph->images[a], graph->images[b]);
        taken = BINARY(OR, taken, BINARY(AND, BINARY(EQ, a, b), overtakes));
    }
    return onset_graph_apply(graph, ONSET_OP_SELECT, taken, if_yes, if_no);
}

// From the tangents of the operands, which are in graph->images.
static onset_node tangent_of(onset_graph *graph, onset_node node) {
    const onset_node_data data = graph->nodes[node];
    const onset_node da = graph->images[data.operand[0]], db = graph->images[data.operand[1]];
    if (data.op == ONSET_OP_SELECT) return tangent_of_select(graph, data.operand);
    if (da == ONSET_ZERO && db == ONSET_ZERO) return ONSET_ZERO;
    const onset_node a = data.operand[0], b = data.operand[1];
    switch (data.op) {
    case ONSET_OP_ABS: return tangent_of_abs(graph, a, da);
    case ONSET_OP_SQRT: return divide(graph, da, BINARY(ADD, node, node));
    case ONSET_OP_LOG: return divide(graph, da, a);
    case ONSET_OP_LOG1P: return divide(graph, da, BINARY(ADD, ONSET_ONE, a));
    case ONSET_OP_LOG2: return divide(graph, BINARY(MUL, CONSTANT(M_LOG2E), da), a);
    case ONSET_OP_LOG10: return divide(graph, BINARY(MUL, CONSTANT(M_LOG10E), da), a);
    case ONSET_OP_DIV: return divide(graph, BINARY(SUB, da, chain(graph, db, node)), b);
    case ONSET_OP_RATIO: return BINARY(RATIO, BINARY(SUB, da, BINARY(SCALE, node, db)), b);
    case ONSET_OP_ADD:
        if (da == ONSET_ZERO || db == ONSET_ZERO) return da == ONSET_ZERO ? db : da;
        break;
    default: break;
    }

    onset_node first = ONSET_ZERO, second = ONSET_ZERO;
    if (da != ONSET_ZERO) first = chain(graph, da, slope_in_first(graph, node));
    if (db != ONSET_ZERO)
        second = data.op == ONSET_OP_SCALE ? BINARY(SCALE, data.operand[0], db)
                                           : chain(graph, db, slope_in_second(graph, node));
    return BINARY(ADD, first, second);
}

void onset_graph_gradient(onset_graph *graph, onset_node root, const onset_node *variables,
                          size_t count, onset_node *gradient) {
    onset_node_list order = onset_graph_order(graph, &root, 1);
    graph->images[ONSET_ZERO] = ONSET_ZERO; // stands in for absent operands
    for (size_t i = 0; i < count; i++) {
        for (size_t k = 0; k < order.count && !graph->overflowed; k++) {
            onset_node node = order.nodes[k];
            onset_node tangent = node == variables[i] ? ONSET_ONE : tangent_of(graph, node);
            graph->images[node] = tangent;
        }
        gradient[i] = graph->overflowed ? ONSET_ZERO : graph->images[root];
    }
    free(order.nodes);
}

// What a node hands on to one of its operands.
static onset_node share_of(onset_graph *graph, onset_node node, int operand, onset_node adjoint) {
    const onset_node_data data = graph->nodes[node];
    const onset_node a = data.operand[0], b = data.operand[1];
    switch (data.op) {
    case ONSET_OP_SELECT:
        if (operand == 0) return ONSET_ZERO;
        return onset_graph_apply(graph, ONSET_OP_SELECT, a, operand == 1 ? adjoint : ONSET_ZERO,
                                 operand == 1 ? ONSET_ZERO : adjoint);
    case ONSET_OP_ABS:
        return onset_graph_apply(graph, ONSET_OP_SELECT, BINARY(LT, a, ONSET_ZERO),
                                 UNARY(NEG, adjoint), adjoint);
    case ONSET_OP_SQRT: return divide(graph, adjoint, BINARY(ADD, node, node));
    case ONSET_OP_LOG: return divide(graph, adjoint, a);
    case ONSET_OP_LOG1P: return divide(graph, adjoint, BINARY(ADD, ONSET_ONE, a));
    case ONSET_OP_LOG2: return divide(graph, BINARY(MUL, CONSTANT(M_LOG2E), adjoint), a);
    case ONSET_OP_LOG10: return divide(graph, BINARY(MUL, CONSTANT(M_LOG10E), adjoint), a);
    case ONSET_OP_DIV:
    case ONSET_OP_RATIO:
        return operand == 0 ? divide(graph, adjoint, b)
                            : UNARY(NEG, chain(graph, divide(graph, adjoint, b), node));
    case ONSET_OP_SCALE: return chain(graph, adjoint, operand == 0 ? b : a);
    case ONSET_OP_GATHER: return ONSET_ZERO;
    default:
        return chain(graph, adjoint,
                     operand == 0 ? slope_in_first(graph, node) : slope_in_second(graph, node));
    }
}

static void hand_on(onset_graph *graph, onset_node node, const bool *is_active,
                    onset_node *adjoints) {
    for (int i = 0; i < onset_op_operands(graph->nodes[node].op); i++) {
        const onset_node operand = graph->nodes[node].operand[i];
        if (!is_active[operand]) continue;
        const onset_node share = share_of(graph, node, i, adjoints[node]);
        adjoints[operand] = BINARY(ADD, adjoints[operand], share);
    }
}

void onset_graph_pull_back(onset_graph *graph, const onset_node *roots, const onset_node *seeds,
                           size_t root_count, const onset_node *variables, size_t count,
                           onset_node *gradient) {
    onset_node_list order = onset_graph_order(graph, roots, root_count);
    onset_node *adjoints = calloc(graph->count, sizeof *adjoints);
    bool *is_active = calloc(graph->count, sizeof *is_active); // reads a variable
    const bool is_ready = adjoints && is_active;
    if (!is_ready) graph->overflowed = true;
    for (size_t i = 0; i < count && is_ready; i++) is_active[variables[i]] = true;
    for (size_t k = 0; k < order.count && is_ready; k++)
        for (int i = 0; i < 3; i++)
            is_active[order.nodes[k]] |= is_active[graph->nodes[order.nodes[k]].operand[i]];
    for (size_t i = 0; i < root_count && is_ready; i++) {
        if (!onset_graph_is_constant(graph, seeds[i])) graph->nodes[seeds[i]].piecewise = true;
        adjoints[roots[i]] = BINARY(ADD, adjoints[roots[i]], seeds[i]);
    }
    for (size_t k = order.count; k-- > 0 && is_ready;)
        if (adjoints[order.nodes[k]] != ONSET_ZERO)
            hand_on(graph, order.nodes[k], is_active, adjoints);
    for (size_t i = 0; i < count; i++) gradient[i] = is_ready ? adjoints[variables[i]] : ONSET_ZERO;
    free(order.nodes);
    free(adjoints);
    free(is_active);
}
