// Exact derivatives, differences and substitution. Each adds nodes to the graph.
#ifndef ONSET_GRAPH_CALCULUS_H
#define ONSET_GRAPH_CALCULUS_H

#include "graph/graph.h"

// The derivative of `root` by each of the variables.
void onset_graph_gradient(onset_graph *graph, onset_node root, const onset_node *variables,
                          size_t count, onset_node *gradient);

// The same in one reverse pass, for the sum of the roots, each times its seed. A seed of 0 silences
// a root even where its slope is undefined.
void onset_graph_pull_back(onset_graph *graph, const onset_node *roots, const onset_node *seeds,
                           size_t root_count, const onset_node *variables, size_t count,
                           onset_node *gradient);

// For each variable in turn, how much `root` rises when it alone takes its replacement's value.
// Terms without that variable cancel, so a sparse model's differences are sparse.
void onset_graph_differences(onset_graph *graph, onset_node root, const onset_node *variables,
                             const onset_node *replacements, size_t count, onset_node *differences);

// Rewrites the roots in place, with each variable, which may be any node, replaced by its value.
void onset_graph_substitute(onset_graph *graph, onset_node *roots, size_t root_count,
                            const onset_node *variables, const onset_node *values, size_t count);

#endif
