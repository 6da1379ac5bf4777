// Finds the loops behind a list of terms. Terms whose own nodes have one shape, as a literal
// graph's do when one line of code made them, become one expression over columns.
#ifndef ONSET_GRAPH_REROLL_H
#define ONSET_GRAPH_REROLL_H

#include "graph/graph.h"

typedef struct {
    onset_node root;
    size_t rows, columns;
    size_t first_input;       // the number of the input that stands for the first column
    const onset_node *leaves; // a column at a time: constants, or nodes that other terms may share
} onset_loop;

typedef struct {
    onset_loop *loops;
    size_t loop_count;
    onset_node *leaves;
    onset_node *rest; // the terms that are in no loop
    size_t rest_count;
} onset_rerolled;

// Numbers new inputs from `first_input`. Free the result even if the graph has overflowed.
onset_rerolled onset_graph_reroll(onset_graph *graph, const onset_node *terms, size_t count,
                                  size_t first_input);
void onset_rerolled_free(onset_rerolled *result);

// For each root, which of the members it reads: 0 for none, its number from 1 for just one, and -1
// for several.
void onset_graph_readers(onset_graph *graph, const onset_node *roots, size_t count,
                         const onset_node *members, size_t member_count, double *readers);

#endif
