#include "graph/stage.h"

#include <stdlib.h>

#define BINARY(op, a, b) onset_graph_binary(graph, ONSET_OP_##op, a, b)

enum { READS_INPUT = 1, READS_PARAMETER = 2, READS_BOTH = 3, MAY_BE_INFINITE = 4 };

static unsigned char traits_of(const onset_node_data *data, const unsigned char *traits) {
    unsigned char found =
        traits[data->operand[0]] | traits[data->operand[1]] | traits[data->operand[2]];
    switch (data->op) {
    case ONSET_OP_INPUT: return READS_INPUT;
    case ONSET_OP_PARAMETER: return READS_PARAMETER;
    case ONSET_OP_CONSTANT: return isfinite(data->value) ? 0 : MAY_BE_INFINITE;
    case ONSET_OP_EXP: return found;
    default: break;
    }
    const bool is_arithmetic = data->op >= ONSET_OP_NEG && data->op <= ONSET_OP_MUL_SUB;
    return is_arithmetic ? found : found | MAY_BE_INFINITE;
}

// By node, for the caller to free.
static unsigned char *find_traits(onset_graph *graph, const onset_node_list *order) {
    unsigned char *traits = calloc(graph->count, sizeof *traits);
    if (!traits) graph->overflowed = true;
    for (size_t k = 0; traits && k < order->count; k++)
        traits[order->nodes[k]] = traits_of(&graph->nodes[order->nodes[k]], traits);
    return traits;
}

// A value as factor * core + term, where only the core reads the parameters. It is zero if nothing
// does.
typedef struct {
    onset_node factor, core, term;
} affine;

static onset_node product_of(onset_graph *graph, affine value) {
    return value.core == ONSET_ZERO ? ONSET_ZERO : BINARY(MUL, value.factor, value.core);
}

static onset_node value_of(onset_graph *graph, affine value) {
    const onset_node product = product_of(graph, value);
    return BINARY(ADD, product, value.term);
}

static affine scaled(onset_graph *graph, affine value, onset_op op, onset_node by) {
    value.factor = onset_graph_binary(graph, op, value.factor, by);
    if (value.term != ONSET_ZERO) value.term = onset_graph_binary(graph, op, value.term, by);
    return value;
}

// Squared distances are what most densities spend their time on, so each takes one instruction.
static onset_node fused(onset_graph *graph, onset_op op, onset_node a, onset_node b) {
    const onset_node_data second = graph->nodes[b];
    const onset_node left = second.operand[0], right = second.operand[1];
    if (op == ONSET_OP_MUL && a == b && second.op == ONSET_OP_SUB)
        return BINARY(GAP_SQUARED, left, right);
    if (op == ONSET_OP_ADD && second.op == ONSET_OP_GAP_SQUARED)
        return onset_graph_apply(graph, ONSET_OP_GAP_SQUARED_ADD, left, right, a);
    return onset_graph_binary(graph, op, a, b);
}

static affine summed(onset_graph *graph, onset_op op, affine a, affine b) {
    const onset_node term = onset_graph_binary(graph, op, a.term, b.term);
    if (b.core == ONSET_ZERO) return (affine){a.factor, a.core, term};
    if (a.core == ONSET_ZERO)
        return (affine){onset_graph_binary(graph, op, ONSET_ZERO, b.factor), b.core, term};
    if (a.factor == b.factor) return (affine){a.factor, fused(graph, op, a.core, b.core), term};
    const onset_node first = product_of(graph, a), second = product_of(graph, b);
    return (affine){ONSET_ONE, onset_graph_binary(graph, op, first, second), term};
}

// Moves a value's factor out of a product, which needs it to have no term.
static affine as_product(onset_graph *graph, affine value) {
    return value.term == ONSET_ZERO ? value
                                    : (affine){ONSET_ONE, value_of(graph, value), ONSET_ZERO};
}

// Returns false if the node has no such form.
static bool combine(onset_graph *graph, const onset_node_data *data, const unsigned char *traits,
                    const affine *forms, affine *result) {
    const int first = traits[data->operand[0]], second = traits[data->operand[1]];
    affine a = forms[data->operand[0]], b = forms[data->operand[1]];
    // 0 * infinity must stay where the function put it.
    const bool a_is_factor = !(first & (READS_PARAMETER | MAY_BE_INFINITE));
    const bool b_is_factor = !(second & (READS_PARAMETER | MAY_BE_INFINITE));
    switch (data->op) {
    case ONSET_OP_NEG:
        *result = scaled(graph, a, ONSET_OP_MUL, onset_graph_constant(graph, -1));
        return true;
    case ONSET_OP_ADD:
    case ONSET_OP_SUB:
        // A difference such as x - mean may be of two large numbers, so it is taken as it stands.
        if ((first & READS_BOTH) != READS_BOTH && (second & READS_BOTH) != READS_BOTH) return false;
        *result = summed(graph, data->op, a, b);
        return true;
    case ONSET_OP_DIV:
        if (b_is_factor) *result = scaled(graph, a, ONSET_OP_DIV, b.term);
        return b_is_factor;
    case ONSET_OP_MUL:
        if (a_is_factor || b_is_factor) {
            *result =
                scaled(graph, a_is_factor ? b : a, ONSET_OP_MUL, a_is_factor ? a.term : b.term);
            return true;
        }
        if (a.core == ONSET_ZERO || b.core == ONSET_ZERO) return false;
        a = as_product(graph, a);
        b = as_product(graph, b);
        result->factor = BINARY(MUL, a.factor, b.factor);
        result->core = fused(graph, ONSET_OP_MUL, a.core, b.core);
        result->term = ONSET_ZERO;
        return true;
    default: return false;
    }
}

// Whether rounding could tip the result one way or the other, as it cannot a test for NaN or
// infinity.
static bool is_on_a_knife_edge(const onset_graph *graph, const onset_node_data *data) {
    const onset_op op = data->op;
    if (op == ONSET_OP_FLOOR || op == ONSET_OP_CEIL || op == ONSET_OP_MOD || op == ONSET_OP_FMOD ||
        op == ONSET_OP_GATHER)
        return true;
    if (op != ONSET_OP_LT && op != ONSET_OP_LE && op != ONSET_OP_EQ) return false;
    return data->operand[0] != data->operand[1] && !isinf(graph->nodes[data->operand[0]].value) &&
           !isinf(graph->nodes[data->operand[1]].value);
}

static affine form_of(onset_graph *graph, onset_node node, const unsigned char *traits,
                      const affine *forms) {
    const onset_node_data data = graph->nodes[node];
    affine form = {ONSET_ONE, node, ONSET_ZERO};
    if (!(traits[node] & READS_PARAMETER)) {
        if (traits[node] == READS_INPUT)
            graph->nodes[node].bound = fmin(data.bound, ONSET_ORDINARY_SIZE);
        return (affine){ONSET_ONE, ONSET_ZERO, node};
    }
    if (!(traits[node] & READS_INPUT) || is_on_a_knife_edge(graph, &data) ||
        combine(graph, &data, traits, forms, &form))
        return form;
    onset_node operand[3];
    for (int i = 0; i < 3; i++) operand[i] = value_of(graph, forms[data.operand[i]]);
    form.core = onset_graph_apply(graph, data.op, operand[0], operand[1], operand[2]);
    return form;
}

onset_node onset_graph_gather_factors(onset_graph *graph, onset_node root) {
    onset_node_list order = onset_graph_order(graph, &root, 1);
    unsigned char *traits = find_traits(graph, &order);
    affine *forms = calloc(graph->count, sizeof *forms);
    if (!forms) graph->overflowed = true;
    for (size_t k = 0; traits && forms && k < order.count; k++) {
        const onset_node node = order.nodes[k];
        const affine form = forms[node] = form_of(graph, node, traits, forms);
        if (traits[node] != READS_BOTH) continue;
        const onset_node finite[] = {form.factor, form.term};
        for (int i = 0; i < 2; i++)
            graph->nodes[finite[i]].bound =
                fmin(graph->nodes[finite[i]].bound, ONSET_ORDINARY_SIZE);
    }
    if (forms) root = value_of(graph, forms[root]);
    free(order.nodes);
    free(traits);
    free(forms);
    return root;
}

size_t onset_graph_cut(onset_graph *graph, onset_node *root, onset_node *features) {
    onset_node_list order = onset_graph_order(graph, root, 1);
    unsigned char *traits = find_traits(graph, &order);
    bool *is_needed = calloc(graph->count, sizeof *is_needed); // by the second stage
    size_t count = 0;
    if (!is_needed) graph->overflowed = true;
    for (size_t k = 0; traits && is_needed && k < order.count; k++)
        for (int i = 0; i < 3 && traits[order.nodes[k]] & READS_PARAMETER; i++)
            is_needed[graph->nodes[order.nodes[k]].operand[i]] = true;

    graph->images[ONSET_ZERO] = ONSET_ZERO; // stands in for absent operands
    for (size_t k = 0; traits && is_needed && k < order.count; k++) {
        const onset_node node = order.nodes[k];
        onset_node_data data = graph->nodes[node];
        onset_node image = node;
        if ((traits[node] & READS_BOTH) == READS_BOTH) {
            for (int i = 0; i < 3; i++) data.operand[i] = graph->images[data.operand[i]];
            image = onset_graph_intern(graph, data);
        } else if (traits[node] & READS_INPUT && (is_needed[node] || node == *root)) {
            image = onset_graph_leaf(graph, ONSET_OP_INPUT, count, false);
            features[count++] = node;
        }
        graph->images[node] = image;
    }
    *root = graph->overflowed ? ONSET_ZERO : graph->images[*root];
    if (count == 0) features[count++] = ONSET_ZERO;
    free(order.nodes);
    free(traits);
    free(is_needed);
    return count;
}
