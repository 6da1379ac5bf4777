#include <stdlib.h>

#include "graph/calculus.h"

// The node made afresh from the images of its operands.
static onset_node rebuild(onset_graph *graph, onset_node node) {
    const onset_node_data data = graph->nodes[node];
    if (data.op == ONSET_OP_CONSTANT && graph->style != ONSET_STYLE_LITERAL)
        return onset_graph_constant(graph, data.value);
    if (onset_op_operands(data.op) == 0) return graph->images[node];
    return onset_graph_apply(graph, data.op, graph->images[data.operand[0]],
                             graph->images[data.operand[1]], graph->images[data.operand[2]]);
}

static void map_to_themselves(onset_graph *graph, const onset_node_list *order) {
    graph->images[ONSET_ZERO] = ONSET_ZERO; // stands in for absent operands
    for (size_t k = 0; k < order->count; k++) graph->images[order->nodes[k]] = order->nodes[k];
}

void onset_graph_substitute(onset_graph *graph, onset_node *roots, size_t root_count,
                            const onset_node *variables, const onset_node *values, size_t count) {
    onset_node_list order = onset_graph_order(graph, roots, root_count);
    map_to_themselves(graph, &order);
    for (size_t i = 0; i < count; i++) graph->images[variables[i]] = values[i];
    for (size_t k = 0; k < order.count; k++) {
        if (graph->images[order.nodes[k]] != order.nodes[k]) continue; // a variable
        onset_node image = rebuild(graph, order.nodes[k]);
        graph->images[order.nodes[k]] = image;
    }
    for (size_t i = 0; i < root_count; i++)
        roots[i] = graph->overflowed ? ONSET_ZERO : graph->images[roots[i]];
    free(order.nodes);
}

// What is known of each node while one variable is replaced.
typedef struct {
    bool changes, needs_image;
    onset_node difference;
} effect;

// Whether the node's difference follows from its operands' differences alone.
static bool is_linear(const onset_graph *graph, const effect *effects, onset_node node) {
    const onset_node_data *data = &graph->nodes[node];
    const onset_node a = data->operand[0], b = data->operand[1];
    switch (data->op) {
    case ONSET_OP_NEG:
    case ONSET_OP_ADD:
    case ONSET_OP_SUB: return true;
    case ONSET_OP_MUL:
        return !(effects[a].changes && effects[b].changes) && onset_graph_is_finite(graph, node);
    case ONSET_OP_DIV: return !effects[b].changes && onset_graph_is_finite(graph, node);
    default: return false;
    }
}

static onset_node linear_difference(onset_graph *graph, const effect *effects, onset_node node) {
    const onset_node_data data = graph->nodes[node];
    const bool scales = data.op == ONSET_OP_MUL || data.op == ONSET_OP_DIV;
    onset_node operand[2];
    for (int i = 0; i < 2; i++) {
        const effect *part = &effects[data.operand[i]];
        operand[i] = scales && !part->changes ? data.operand[i] : part->difference;
    }
    return onset_graph_binary(graph, data.op, operand[0], operand[1]);
}

// Lists the nodes that the variable reaches, and marks those that must be rebuilt.
static size_t trace_effects(const onset_graph *graph, const onset_node_list *order,
                            onset_node variable, effect *effects, onset_node *changed) {
    size_t count = 0;
    for (size_t k = 0; k < order->count; k++) {
        const onset_node node = order->nodes[k], *operand = graph->nodes[node].operand;
        effects[node] =
            (effect){.changes = node == variable || effects[operand[0]].changes ||
                                effects[operand[1]].changes || effects[operand[2]].changes};
        if (effects[node].changes) changed[count++] = node;
    }
    for (size_t k = count; k-- > 0;) {
        const onset_node node = changed[k];
        effects[node].needs_image |= !is_linear(graph, effects, node);
        for (int i = 0; i < 3 && effects[node].needs_image; i++)
            effects[graph->nodes[node].operand[i]].needs_image = true;
    }
    return count;
}

void onset_graph_differences(onset_graph *graph, onset_node root, const onset_node *variables,
                             const onset_node *replacements, size_t count,
                             onset_node *differences) {
    onset_node_list order = onset_graph_order(graph, &root, 1);
    effect *effects = calloc(root + 1, sizeof *effects);
    onset_node *changed = calloc(root + 1, sizeof *changed);
    if (!effects || !changed) graph->overflowed = true;
    for (size_t i = 0; i < count; i++) differences[i] = ONSET_ZERO;
    map_to_themselves(graph, &order);

    for (size_t i = 0; i < count && effects && changed && !graph->overflowed; i++) {
        size_t reached = trace_effects(graph, &order, variables[i], effects, changed);
        for (size_t k = 0; k < reached; k++) {
            const onset_node node = changed[k];
            if (effects[node].needs_image) {
                onset_node image = node == variables[i] ? replacements[i] : rebuild(graph, node);
                graph->images[node] = image;
            }
            effects[node].difference =
                is_linear(graph, effects, node)
                    ? linear_difference(graph, effects, node)
                    : onset_graph_binary(graph, ONSET_OP_SUB, graph->images[node], node);
        }
        differences[i] = effects[root].difference;
        for (size_t k = 0; k < reached; k++) graph->images[changed[k]] = changed[k];
    }
    free(order.nodes);
    free(effects);
    free(changed);
}
