// Runs programs: a strip of lanes for each instruction, so that decoding costs little, or one lane.
#include <string.h>

#include "core/vector.h"
#include "graph/program.h"

#define VECTOR ONSET_FOR_THIS_ISA(onset_vector)

// Lanes in one turn of an inner loop. Strips are rounded up to a multiple of this.
enum { CHUNK = 16 };

// An operand, a chunk at a time. A shared value is one chunk of copies that does not advance, so
// one loop serves every mix of shared and varying operands.
typedef struct {
    const double *at;
    size_t advance;
} operand;

typedef struct {
    const onset_program *program;
    const double *inputs, *shared;
    double *registers;
    const onset_draws *draws;
    size_t lanes, padded;
    _Alignas(64) double copies[3][CHUNK];
} strip;

static inline double *register_at(const strip *self, size_t slot) {
    return self->registers + (slot - self->program->first_register) * self->program->strip;
}

static inline operand fetch(strip *self, size_t slot, int position) {
    const onset_program *program = self->program;
    if (slot >= program->first_register) return (operand){register_at(self, slot), CHUNK};
    if (slot >= program->first_input)
        return (operand){self->inputs + (slot - program->first_input) * ONSET_BLOCK, CHUNK};
    const double value = self->shared[slot];
    for (int i = 0; i < CHUNK; i++) self->copies[position][i] = value;
    return (operand){self->copies[position], 0};
}

static inline double lane_of(operand x, size_t lane) { return x.at[x.advance ? lane : 0]; }

// The operands that an operation does not take repeat its first, and are optimised away.
#define RUN_ARITHMETIC(name, operands, expression)                                                 \
    case ONSET_OP_##name:                                                                          \
        for (; out < end; out += CHUNK, x.at += x.advance, y.at += y.advance, z.at += z.advance) { \
            _Pragma("omp simd") for (int i = 0; i < CHUNK; i++) {                                  \
                const double a = x.at[i], b = y.at[i], c = z.at[i];                                \
                (void)b, (void)c;                                                                  \
                out[i] = expression;                                                               \
            }                                                                                      \
        }                                                                                          \
        return;

#define RUN_ELEMENTARY(name, function)                                                             \
    case ONSET_OP_##name: VECTOR.function(out, x.at, self->padded); return;

static void run_lane_by_lane(const strip *self, onset_op op, double *out, operand x, operand y,
                             operand z) {
    for (size_t lane = 0; lane < self->lanes; lane++) {
        double a = lane_of(x, lane), b = lane_of(y, lane), c = lane_of(z, lane);
        if (onset_op_is_random(op)) {
            onset_address at = onset_draws_lane(self->draws, lane);
            out[lane] = onset_op_draw(op, &at, a, b, c);
        } else if (op == ONSET_OP_GATHER) {
            out[lane] = onset_gather(self->program->tables, a, b, c);
        } else {
            out[lane] = onset_op_apply(op, a, b, c);
        }
    }
}

static inline __attribute__((always_inline)) void
run_instruction(strip *self, const onset_instruction *instruction, double *out) {
    const onset_op op = instruction->op;
    const uint32_t *slot = instruction->operand;
    operand x = fetch(self, slot[0], 0);
    operand y = slot[1] == slot[0] ? x : fetch(self, slot[1], 1);
    operand z = slot[2] == slot[0] ? x : fetch(self, slot[2], 2);
    double *const end = out + self->padded;
    switch (op) {
        // NOLINTNEXTLINE(bugprone-branch-clone): the check does not look inside OpenMP loops
        ONSET_ARITHMETIC_OPS(RUN_ARITHMETIC)
        ONSET_ELEMENTARY_OPS(RUN_ELEMENTARY)
    case ONSET_OP_POW:
        for (; out < end; out += CHUNK, x.at += x.advance, y.at += y.advance)
            VECTOR.pow(out, x.at, y.at, CHUNK);
        return;
    default: break;
    }
    const onset_random_kernels *random = &ONSET_FOR_THIS_ISA(onset_random_block);
    if (op == ONSET_OP_UNIFORM && !x.advance)
        random->uniform(self->draws, (uint64_t)*x.at, out);
    else if (op == ONSET_OP_NORMAL && !x.advance)
        random->normal(self->draws, (uint64_t)*x.at, out);
    else
        run_lane_by_lane(self, op, out, x, y, z);
}

#define STEP_ARITHMETIC(name, operands, expression)                                                \
    case ONSET_OP_##name:                                                                          \
        *out = expression;                                                                         \
        break;
#define STEP_ELEMENTARY(name, function)                                                            \
    case ONSET_OP_##name: VECTOR.function(out, &slots[code->operand[0]], 1); break;

static void run_lane(const onset_program *program, double *slots, size_t first, size_t end) {
    for (const onset_instruction *code = program->code + first; first < end; first++, code++) {
        const double a = slots[code->operand[0]], b = slots[code->operand[1]],
                     c = slots[code->operand[2]];
        double *out = &slots[code->target];
        switch (code->op) {
            ONSET_ARITHMETIC_OPS(STEP_ARITHMETIC)
            ONSET_ELEMENTARY_OPS(STEP_ELEMENTARY)
        case ONSET_OP_POW:
            VECTOR.pow(out, &slots[code->operand[0]], &slots[code->operand[1]], 1);
            break;
        case ONSET_OP_GATHER: *out = onset_gather(program->tables, a, b, c); break;
        default: *out = onset_op_apply(code->op, a, b, c);
        }
    }
}

static const double *shared_values(const onset_program *program, const onset_block *block) {
    const size_t parameters = program->function.parameters;
    if (!block->shared || parameters == 0) return program->slots;
    double *slots = (double *)block->scratch + program->register_bytes / sizeof *slots;
    for (size_t i = 0; i < program->first_input; i++)
        slots[i] = (i < parameters ? block->shared : program->slots)[i];
    run_lane(program, slots, 0, program->prologue_length);
    return slots;
}

static onset_status run_block(const onset_function *function, const onset_block *block,
                              onset_job *job) {
    (void)job;
    const onset_program *program = (const onset_program *)function;
    const onset_instruction *body = program->code + program->prologue_length;
    const onset_instruction *end = program->code + program->length;
    // A lone output is the last instruction's result, and is written in its place.
    const bool is_direct = function->outputs == 1 && body < end;
    strip self;
    self.program = program;
    self.registers = block->scratch;
    self.draws = block->draws;
    self.shared = shared_values(program, block);
    for (size_t first = 0; first < block->lanes; first += program->strip) {
        self.inputs = function->inputs ? block->in + first : block->out; // never null, never read
        self.lanes = block->lanes - first < program->strip ? block->lanes - first : program->strip;
        self.padded = (self.lanes + CHUNK - 1) / CHUNK * CHUNK;
        for (const onset_instruction *code = body; code < end; code++)
            run_instruction(&self, code,
                            is_direct && code + 1 == end ? block->out + first
                                                         : register_at(&self, code->target));
        for (size_t j = 0; j < function->outputs && !is_direct; j++) {
            operand result = fetch(&self, program->output_slots[j], 0);
            double *out = block->out + j * ONSET_BLOCK + first;
            for (size_t i = 0; i < self.padded; i += CHUNK, result.at += result.advance)
                memcpy(out + i, result.at, CHUNK * sizeof *out);
        }
    }
    return ONSET_OK;
}

static onset_status run_one(const onset_function *function, const double *in, double *out,
                            onset_job *job) {
    (void)job;
    const onset_program *program = (const onset_program *)function;
    for (size_t j = 0; j < function->inputs; j++) program->slots[program->first_input + j] = in[j];
    run_lane(program, program->slots, program->prologue_length, program->length);
    for (size_t j = 0; j < function->outputs; j++)
        out[j] = program->slots[program->output_slots[j]];
    return ONSET_OK;
}

static void run_strip(const onset_program *program, const double *shared, const double *inputs,
                      double *registers, size_t lanes) {
    strip self;
    self.program = program;
    self.inputs = inputs;
    self.shared = shared;
    self.registers = registers;
    self.draws = NULL;
    self.lanes = lanes;
    self.padded = (lanes + CHUNK - 1) / CHUNK * CHUNK;
    for (const onset_instruction *code = program->code + program->prologue_length;
         code < program->code + program->length; code++)
        run_instruction(&self, code, register_at(&self, code->target));
}

const onset_evaluator_kernels ONSET_FOR_THIS_ISA(onset_evaluator) = {
    .block = run_block, .one = run_one, .lane = run_lane, .strip = run_strip};
