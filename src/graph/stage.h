// Splits a function whose inputs stay the same while its parameters change, as particles do while
// observations arrive. What depends on the inputs alone becomes features, worked out once.
#ifndef ONSET_GRAPH_STAGE_H
#define ONSET_GRAPH_STAGE_H

#include "graph/graph.h"

// The same value to rounding, with the factors, divisors and terms that are free of the parameters
// drawn together. Every branch goes as it did. Plain arithmetic on the inputs is taken to be
// finite.
onset_node onset_graph_gather_factors(onset_graph *graph, onset_node root);

// Rewrites the root to read feature i as its input i, and returns how many there are: at least one.
// `features` has room for as many nodes as the graph has.
size_t onset_graph_cut(onset_graph *graph, onset_node *root, onset_node *features);

#endif
