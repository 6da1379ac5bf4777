// Rewrites for a log density, which may change its rounding. They save time, and keep a logistic or
// log-linear model accurate where its probabilities would round to 0 or 1.
#ifndef ONSET_GRAPH_LOOSEN_H
#define ONSET_GRAPH_LOOSEN_H

#include "graph/graph.h"

// Returns whether there is a better form.
bool onset_graph_loosen(onset_graph *graph, onset_op op, onset_node a, onset_node b, onset_node c,
                        onset_node *result);

#endif
