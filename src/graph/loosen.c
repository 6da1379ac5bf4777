#include "graph/loosen.h"

#define UNARY(op, a) onset_graph_unary(graph, ONSET_OP_##op, a)
#define BINARY(op, a, b) onset_graph_binary(graph, ONSET_OP_##op, a, b)
#define SELECT(test, yes, no) onset_graph_apply(graph, ONSET_OP_SELECT, test, yes, no)
#define IS(node, name) (graph->nodes[node].op == ONSET_OP_##name)
#define PART(node, i) (graph->nodes[node].operand[i])

// Matches 1 / (1 + exp(-x)) and exp(x) / (1 + exp(x)), and gives x.
static bool is_logistic(onset_graph *graph, onset_node node, onset_node *logit) {
    const onset_node above = PART(node, 0), below = PART(node, 1), odds = PART(below, 1);
    if (!IS(node, DIV) || !IS(below, ADD) || PART(below, 0) != ONSET_ONE || !IS(odds, EXP))
        return false;
    if (above != ONSET_ONE && above != odds) return false;
    *logit = above == odds ? PART(odds, 0) : UNARY(NEG, PART(odds, 0));
    return true;
}

// The log of the logistic function, whose exponential cannot overflow.
static onset_node log_logistic(onset_graph *graph, onset_node x) {
    const onset_node is_low = BINARY(LT, x, ONSET_ZERO), linear = SELECT(is_low, x, ONSET_ZERO);
    const onset_node down = UNARY(NEG, x);
    return BINARY(SUB, linear, UNARY(LOG1P, UNARY(EXP, SELECT(is_low, x, down))));
}

static bool is_log_logistic(onset_graph *graph, onset_node node, onset_node *x) {
    if (!IS(node, SUB) || !IS(PART(node, 0), SELECT) || !IS(PART(node, 1), LOG1P)) return false;
    *x = PART(PART(node, 0), 1);
    return log_logistic(graph, *x) == node;
}

static bool loosen_log(onset_graph *graph, onset_op op, onset_node a, onset_node *result) {
    const bool is_of_rest = op == ONSET_OP_LOG ? IS(a, SUB) && PART(a, 0) == ONSET_ONE : IS(a, NEG);
    onset_node logit;
    if (is_of_rest && is_logistic(graph, PART(a, op == ONSET_OP_LOG), &logit))
        *result = log_logistic(graph, UNARY(NEG, logit));
    else if (op == ONSET_OP_LOG && is_logistic(graph, a, &logit))
        *result = log_logistic(graph, logit);
    else if (op == ONSET_OP_LOG && IS(a, EXP))
        *result = PART(a, 0);
    else
        return false;
    return true;
}

// A row that chooses between two shared values can choose between two results instead.
static bool is_shared_choice(const onset_graph *graph, onset_node node) {
    return IS(node, SELECT) && graph->nodes[node].varies && !graph->nodes[PART(node, 1)].varies &&
           !graph->nodes[PART(node, 2)].varies;
}

static bool distribute(onset_graph *graph, onset_op op, onset_node a, onset_node b,
                       onset_node *result) {
    const bool is_first = is_shared_choice(graph, a);
    const onset_node choice = is_first ? a : b, other = is_first ? b : a;
    if (!is_shared_choice(graph, choice) || graph->nodes[other].varies) return false;
    onset_node arms[2];
    for (int k = 0; k < 2; k++) {
        const onset_node arm = PART(choice, k + 1);
        arms[k] = onset_graph_binary(graph, op, is_first ? arm : other, is_first ? other : arm);
    }
    *result = SELECT(PART(choice, 0), arms[0], arms[1]);
    return true;
}

static bool is_surely_true(onset_graph *graph, onset_node a, onset_node b) {
    onset_node logit;
    if (a == ONSET_ZERO) return IS(b, EXP) || is_logistic(graph, b, &logit);
    if (b == ONSET_ONE) return is_logistic(graph, a, &logit);
    return false;
}

bool onset_graph_loosen(onset_graph *graph, onset_op op, onset_node a, onset_node b, onset_node c,
                        onset_node *result) {
    const onset_node_data first = graph->nodes[a];
    onset_node yes, no;
    if (onset_op_operands(op) < 3 && !onset_op_is_random(op) && distribute(graph, op, a, b, result))
        return true;
    switch (op) {
    case ONSET_OP_LOG:
    case ONSET_OP_LOG1P: return loosen_log(graph, op, a, result);
    case ONSET_OP_POW:
        if (first.op != ONSET_OP_CONSTANT || !(first.value > 0) || first.value == 1) return false;
        *result = UNARY(EXP, BINARY(MUL, onset_graph_constant(graph, log(first.value)), b));
        return true;
    case ONSET_OP_DIV:
        if (!first.varies || graph->nodes[b].varies) return false;
        *result = BINARY(MUL, a, BINARY(DIV, ONSET_ONE, b));
        return true;
    case ONSET_OP_LT:
    case ONSET_OP_LE: *result = ONSET_ONE; return is_surely_true(graph, a, b);
    case ONSET_OP_SELECT:
        if (!is_log_logistic(graph, b, &yes) || !is_log_logistic(graph, c, &no)) return false;
        *result = log_logistic(graph, SELECT(a, yes, no));
        return true;
    default: return false;
    }
}
