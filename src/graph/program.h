// A graph lowered to straight-line code over a few registers, each a strip of lanes wide. Whatever
// is the same in every lane is hoisted into a prologue that runs when the parameters are set.
#ifndef ONSET_GRAPH_PROGRAM_H
#define ONSET_GRAPH_PROGRAM_H

#include "core/function.h"
#include "graph/graph.h"

// Slots number the parameters, then the other shared values, the inputs, and the registers.
typedef struct {
    onset_op op;
    uint32_t target, operand[3];
} onset_instruction;

typedef struct {
    onset_function function;
    size_t first_input, first_register, slot_count;
    size_t strip; // lanes evaluated at once, fewer when many registers must fit the cache
    onset_instruction *code;
    size_t prologue_length, length;
    size_t register_bytes; // of the scratch, whose rest is for one call's own shared values
    uint32_t *output_slots;
    double *slots; // the shared values, and room for one lane of the rest
    double *tables;
} onset_program;

// The roots must not reach a variable, or an input or parameter beyond the counts given.
onset_status onset_program_lower(onset_program *program, onset_graph *graph, size_t inputs,
                                 size_t parameters, const onset_node *roots, size_t outputs);
void onset_program_bind(onset_program *program, const double *parameters);
void onset_program_free(onset_program *program);

typedef struct {
    onset_status (*block)(const onset_function *, const onset_block *, onset_job *);
    onset_status (*one)(const onset_function *, const double *, double *, onset_job *);
    // Runs some of the code on one lane, in the caller's slots.
    void (*lane)(const onset_program *program, double *slots, size_t first, size_t end);
    // Runs the body on one strip of a program that is not random, and leaves the results in
    // registers.
    void (*strip)(const onset_program *program, const double *shared, const double *inputs,
                  double *registers, size_t lanes);
} onset_evaluator_kernels;

ONSET_DECLARE_KERNELS(onset_evaluator_kernels, onset_evaluator)

#endif
