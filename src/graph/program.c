#include "graph/program.h"

#include <stdlib.h>
#include <string.h>

enum { NARROWEST_STRIP = 32, CACHE_BYTES = 24 * 1024 };

typedef struct {
    bool varies; // from lane to lane
    bool fused;  // a product that its only user computes
    uint32_t uses, slot;
} placement;

typedef struct {
    onset_program *program;
    const onset_graph *graph;
    onset_node_list order;
    placement *places; // by node
    uint32_t *spare, spare_count, slot_count;
} lowering;

// Which operand of a sum or difference is a product to fuse with it, or -1.
static int fusable_operand(const lowering *self, onset_node node) {
    const onset_node_data *data = &self->graph->nodes[node];
    if (data->op != ONSET_OP_ADD && data->op != ONSET_OP_SUB) return -1;
    for (int i = 1; i >= (data->op == ONSET_OP_ADD ? 0 : 1); i--) {
        const placement *place = &self->places[data->operand[i]];
        if (self->graph->nodes[data->operand[i]].op == ONSET_OP_MUL && place->varies &&
            place->uses == 1)
            return i;
    }
    return -1;
}

// Counts uses, finds what can be hoisted or fused, and gives each shared value its slot.
static void survey(lowering *self, const onset_node *roots) {
    onset_program *program = self->program;
    self->slot_count = (uint32_t)program->function.parameters;
    for (size_t i = 0; i < program->function.outputs; i++) self->places[roots[i]].uses++;
    for (size_t k = 0; k < self->order.count; k++) {
        const onset_node_data *data = &self->graph->nodes[self->order.nodes[k]];
        placement *place = &self->places[self->order.nodes[k]];
        program->function.random |= onset_op_is_random(data->op);
        place->varies = data->op == ONSET_OP_INPUT || onset_op_is_random(data->op);
        for (int i = 0; i < onset_op_operands(data->op); i++) {
            self->places[data->operand[i]].uses++;
            place->varies |= self->places[data->operand[i]].varies;
        }
        if (place->varies) continue;
        place->slot = data->op == ONSET_OP_PARAMETER ? (uint32_t)data->value : self->slot_count++;
        if (data->op == ONSET_OP_CONSTANT) program->slots[place->slot] = data->value;
    }
    for (size_t k = 0; k < self->order.count; k++) {
        onset_node node = self->order.nodes[k];
        int product = fusable_operand(self, node);
        if (product >= 0) self->places[self->graph->nodes[node].operand[product]].fused = true;
    }
    program->first_input = self->slot_count;
    program->first_register = program->first_input + program->function.inputs;
    self->slot_count = (uint32_t)program->first_register;
}

// A register is free again after its last use, even for the result of that same instruction.
static uint32_t consume(lowering *self, onset_node node) {
    placement *place = &self->places[node];
    if (--place->uses == 0 && place->slot >= self->program->first_register)
        self->spare[self->spare_count++] = place->slot;
    return place->slot;
}

static void emit(lowering *self, onset_node node) {
    onset_node_data data = self->graph->nodes[node];
    for (int i = 0; i < 2 && (data.op == ONSET_OP_ADD || data.op == ONSET_OP_SUB); i++) {
        if (!self->places[data.operand[i]].fused) continue;
        const onset_node *factor = self->graph->nodes[data.operand[i]].operand;
        data =
            (onset_node_data){.op = data.op == ONSET_OP_ADD ? ONSET_OP_MUL_ADD : ONSET_OP_MUL_SUB,
                              .operand = {factor[0], factor[1], data.operand[1 - i]}};
    }
    onset_instruction *instruction = &self->program->code[self->program->length++];
    instruction->op = data.op;
    for (int i = 0; i < 3; i++)
        instruction->operand[i] = i < onset_op_operands(data.op) ? consume(self, data.operand[i])
                                                                 : instruction->operand[0];
    placement *place = &self->places[node];
    if (place->varies)
        place->slot = self->spare_count ? self->spare[--self->spare_count] : self->slot_count++;
    instruction->target = place->slot;
    if (place->varies) self->program->function.cost += data.op > ONSET_OP_MUL_SUB ? 16 : 1;
}

static void emit_all(lowering *self, bool varying) {
    for (size_t k = 0; k < self->order.count; k++) {
        onset_node node = self->order.nodes[k];
        const onset_node_data *data = &self->graph->nodes[node];
        placement *place = &self->places[node];
        if (data->op == ONSET_OP_INPUT)
            place->slot = (uint32_t)self->program->first_input + (uint32_t)data->value;
        else if (place->varies == varying && onset_op_operands(data->op) > 0 && !place->fused)
            emit(self, node);
    }
}

static void generate(lowering *self, const onset_node *roots) {
    onset_program *program = self->program;
    survey(self, roots);
    emit_all(self, false);
    program->prologue_length = program->length;
    emit_all(self, true);
    for (size_t i = 0; i < program->function.outputs; i++)
        program->output_slots[i] = self->places[roots[i]].slot;

    program->slot_count = self->slot_count;

    // Inputs are only assumed to be of ordinary size, but variates really are.
    program->function.never_nan = program->function.inputs + program->function.parameters == 0;
    for (size_t i = 0; i < program->function.outputs; i++)
        program->function.never_nan &= onset_graph_is_finite(self->graph, roots[i]);

    // Variates are made a whole block at a time.
    size_t registers = self->slot_count - program->first_register;
    program->strip = ONSET_BLOCK;
    while (!program->function.random && program->strip > NARROWEST_STRIP &&
           registers * program->strip * sizeof(double) > CACHE_BYTES)
        program->strip /= 2;
    program->register_bytes = registers * program->strip * sizeof(double);
    const size_t own_values = program->function.parameters ? program->first_input : 0;
    program->function.scratch_bytes = program->register_bytes + (own_values + 7) / 8 * 64;
}

onset_status onset_program_lower(onset_program *program, onset_graph *graph, size_t inputs,
                                 size_t parameters, const onset_node *roots, size_t outputs) {
    onset_node_list order = onset_graph_order(graph, roots, outputs);
    *program = (onset_program){
        .function = {.inputs = inputs,
                     .outputs = outputs,
                     .parameters = parameters,
                     .cost = (double)(inputs + outputs),
                     .evaluate = onset_evaluator()->block,
                     .evaluate_one = onset_evaluator()->one},
        .code = onset_allocate(order.count, sizeof *program->code),
        .output_slots = onset_allocate(outputs, sizeof *program->output_slots),
        .slots = onset_allocate(parameters + inputs + order.count, sizeof *program->slots),
        .tables = onset_allocate(graph->table_size, sizeof *program->tables),
    };
    lowering self = {.program = program,
                     .graph = graph,
                     .order = order,
                     .places = onset_allocate(graph->count, sizeof *self.places),
                     .spare = onset_allocate(order.count, sizeof *self.spare)};
    bool ready = program->code && program->output_slots && program->slots && program->tables &&
                 self.places && self.spare && !graph->overflowed;
    if (ready) {
        if (graph->tables)
            memcpy(program->tables, graph->tables, graph->table_size * sizeof *graph->tables);
        generate(&self, roots);
        onset_evaluator()->lane(program, program->slots, 0, program->prologue_length);
    }
    free(order.nodes);
    free(self.places);
    free(self.spare);
    if (!ready) onset_program_free(program);
    return ready ? ONSET_OK : ONSET_NO_MEMORY;
}

void onset_program_bind(onset_program *program, const double *parameters) {
    memcpy(program->slots, parameters, program->function.parameters * sizeof *parameters);
    onset_evaluator()->lane(program, program->slots, 0, program->prologue_length);
}

void onset_program_free(onset_program *program) {
    free(program->code);
    free(program->output_slots);
    free(program->slots);
    free(program->tables);
    *program = (onset_program){0};
}
