// Works out the number that a particle needs before it can be scored: its log normaliser, or its
// Hyvärinen scale. Both are sums over nodes that all particles share. The result depends on the
// parameters alone, and not on the thread or on what was solved before.
#ifndef ONSET_DETECT_PARTICLES_SOLVER_H
#define ONSET_DETECT_PARTICLES_SOLVER_H

#include "core/function.h"

enum { ONSET_MAX_LEVELS = 12, ONSET_MAX_CHECKS = 8 };

// All borrowed.
typedef struct {
    size_t count;
    const double *rows;
    const double *log_weights;
    // Weights, one for each node, under which the terms of a sound sum add up to nothing: signs
    // that alternate along a grid, and ones on its edge.
    const double *checks[ONSET_MAX_CHECKS];
    size_t check_count;
} onset_nodes;

typedef struct {
    // Nodes, and the particle's parameters, to the log density; or to D, and a divergence whose
    // mean is minus that of D.
    const onset_function *kernel;
    onset_nodes levels[ONSET_MAX_LEVELS]; // each finer or wider than the last
    size_t level_count;
    bool finds_scales;
    bool is_continuous; // normalisers: so cubature can take over
    bool is_random;     // scales: the nodes are draws
    double cap;         // scales: an increment that surely raises the alarm
    double noise;       // scales: a spread of D that may be only rounding
} onset_solver;

size_t onset_solver_bytes(const onset_solver *solver);

// Each gives NaN where there is no answer.
onset_status onset_solve_normaliser(const onset_solver *solver, const double *parameters,
                                    void *memory, double *result, onset_job *job);
onset_status onset_solve_scale(const onset_solver *solver, const double *parameters, void *memory,
                               double *result, onset_job *job);

// The kernel's outputs at the nodes, and room for as many terms.
typedef struct {
    double *outputs[2], *terms;
} onset_node_values;

onset_status onset_solver_evaluate(const onset_solver *solver, const onset_nodes *nodes,
                                   const double *parameters, void *memory,
                                   onset_node_values *values, onset_job *job);

#endif
