// A context tree. A node is a word of the past, and its parent is that word without its oldest
// symbol. The method is the context algorithm of Bühlmann and Wyner (1999).
#ifndef ONSET_VLMC_TREE_H
#define ONSET_VLMC_TREE_H

#include "core/job.h"

// States count from 1. No word reaches across a gap.
typedef uint16_t onset_symbol;
enum { ONSET_GAP = 0, ONSET_MOST_STATES = UINT16_MAX, ONSET_MOST_SYMBOLS = 500000000 };

// Positions count from 1. at[0] is a gap, so that a walk into the past needs no other bound.
typedef struct {
    size_t count;
    onset_symbol at[];
} onset_symbols;

typedef struct {
    uint32_t count;
    onset_symbol symbol;
} onset_vlmc_count;

typedef struct {
    double statistic; // the log likelihood gained over the parent's law
    double strength;  // the largest statistic in the subtree
    uint32_t parent, depth, total;
    uint32_t first_child, first_count;
    uint16_t children, successors; // how many of each, in the order of their symbols
    onset_symbol symbol;           // the oldest
} onset_vlmc_node;

// The root is node 0. A parent comes before its children, which lie side by side.
typedef struct {
    size_t states, depth, node_count, count_count;
    onset_vlmc_node *nodes;
    onset_vlmc_count *counts;
} onset_vlmc_tree;

// The child for an older symbol, or 0 if there is none.
uint32_t onset_vlmc_child(const onset_vlmc_tree *tree, uint32_t node, onset_symbol symbol);

// How often the symbol followed the node's word.
uint32_t onset_vlmc_count_of(const onset_vlmc_tree *tree, uint32_t node, onset_symbol symbol);

// The nodes that lack a child.
size_t onset_vlmc_contexts(const onset_vlmc_tree *tree);

// Sets a node's total and statistic from its counts and its parent's.
void onset_vlmc_weigh(onset_vlmc_tree *tree, uint32_t node);

// Sets the children, strengths and depths from the parents and statistics.
void onset_vlmc_link(onset_vlmc_tree *tree);

// The sizes of the tree that a cutoff leaves, without its arrays.
onset_vlmc_tree onset_vlmc_pruned_size(const onset_vlmc_tree *tree, double cutoff);

// Fills arrays of those sizes.
onset_status onset_vlmc_prune(const onset_vlmc_tree *tree, double cutoff, onset_vlmc_tree *pruned);

// Fills a tree of known sizes from, for each node: its parent, symbol, number of successors, and
// each successor with its count. Returns false unless that is a tree which data could have given.
bool onset_vlmc_import(onset_vlmc_tree *tree, const double *numbers);

#endif
