#include "core/chunk.h"
#include "core/vector.h"
#include "mcmc/plate.h"

#define EVALUATOR ONSET_FOR_THIS_ISA(onset_evaluator)
#define VECTOR ONSET_FOR_THIS_ISA(onset_vector)

// A program on one strip of the rows.
typedef struct {
    const onset_plate *plate;
    const onset_program *program;
    const onset_exchange *exchange;
    double *staged, *registers, *shared;
    const double *inputs;
    size_t first, lanes;
} pass;

ONSET_INLINE pass begin(const onset_plate *plate, const onset_program *program,
                        const onset_exchange *exchange, double *scratch) {
    pass self = {.plate = plate, .program = program, .exchange = exchange};
    self.staged = scratch;
    self.registers = scratch + program->function.inputs * ONSET_BLOCK;
    self.shared = self.registers + program->register_bytes / sizeof(double);
    const size_t parameters = program->function.parameters;
    for (size_t i = 0; i < parameters; i++)
        self.shared[i] = exchange->slots[exchange->export_slots[plate->shared[i]]];
    for (size_t i = parameters; i < program->first_input; i++) self.shared[i] = program->slots[i];
    EVALUATOR.lane(program, self.shared, 0, program->prologue_length);
    return self;
}

// Runs the next strip, if there is one.
ONSET_INLINE bool advance(pass *self) {
    const onset_plate *plate = self->plate;
    self->first += self->lanes;
    if (self->first == plate->rows) return false;
    const size_t left = plate->rows - self->first, lane = self->first % ONSET_BLOCK;
    self->lanes = left < self->program->strip ? left : self->program->strip;
    self->inputs = plate->features + (self->first - lane) * plate->feature_count + lane;
    if (plate->list_count > 0) {
        double *row = self->staged;
        for (size_t j = 0; j < plate->feature_count; j++, row += ONSET_BLOCK)
            for (size_t at = 0; at < self->lanes; at += CHUNK)
                chunk_store(row + at, chunk_load(self->inputs + j * ONSET_BLOCK + at, CHUNK),
                            CHUNK);
        for (size_t j = 0; j < plate->list_count; j++, row += ONSET_BLOCK) {
            const uint32_t *list = plate->lists + j * plate->rows + self->first;
            for (size_t i = 0; i < self->lanes; i++)
                row[i] = self->exchange->slots[self->exchange->export_slots[list[i]]];
        }
        self->inputs = self->staged;
    }
    EVALUATOR.strip(self->program, self->shared, self->inputs, self->registers, self->lanes);
    return true;
}

// An output's values, and whether they are one for each lane or one for all.
ONSET_INLINE const double *locate(const pass *self, size_t output, size_t *stride) {
    const onset_program *program = self->program;
    const size_t slot = program->output_slots[output];
    *stride = slot >= program->first_input;
    if (slot >= program->first_register)
        return self->registers + (slot - program->first_register) * program->strip;
    return *stride ? self->inputs + (slot - program->first_input) * ONSET_BLOCK
                   : self->shared + slot;
}

// Takes the logs of sixteen products, unless one is out of range, and of every value if so.
static double log_sum(const double *values, size_t lanes) {
    _Alignas(64) double logs[ONSET_BLOCK];
    chunk product = chunk_all(1), least = product;
    EACH_CHUNK(lanes, {
        const chunk factor = chunk_pad(chunk_load(values + at, count), count, 1);
        product = chunk_mul(product, factor);
        least = chunk_min(least, factor);
    });
    const chunk zero = chunk_all(0), one = chunk_all(1);
    const chunk in_range = chunk_if_less(
        chunk_all(1e-18), least, chunk_if_less(product, chunk_all(INFINITY), one, zero), zero);
    size_t count = lanes;
    if (lanes > CHUNK && chunk_sum(in_range) == CHUNK) {
        chunk_store(logs, product, CHUNK);
        values = logs;
        count = CHUNK;
    }
    VECTOR.quick_log(logs, values, count);
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += logs[i];
    return sum;
}

ONSET_INLINE double fold_strip(const pass *self, const onset_fold *fold) {
    size_t stride;
    const double *a = locate(self, fold->a, &stride), *b = locate(self, fold->b, &stride);
    if (fold->kind == ONSET_FOLD_LOG) return log_sum(a, self->lanes);
    chunk sums = chunk_all(0);
    if (fold->kind == ONSET_FOLD_DOT)
        EACH_CHUNK(self->lanes,
                   sums = chunk_fma(chunk_load(a + at, count), chunk_load(b + at, count), sums););
    else
        EACH_CHUNK(self->lanes, sums = chunk_add(sums, chunk_load(a + at, count)););
    return chunk_sum(sums);
}

static void fold_all(const onset_plate *plate, const onset_exchange *exchange, double *scratch) {
    pass self = begin(plate, plate->gradient, exchange, scratch);
    double *sums = self.shared + self.program->first_input;
    for (size_t k = 0; k < plate->fold_count; k++)
        sums[k] = plate->folds[k].kind == ONSET_FOLD_FIXED ? plate->folds[k].fixed : 0;
    while (advance(&self)) {
        for (size_t k = 0; k < plate->fold_count; k++)
            if (plate->folds[k].kind != ONSET_FOLD_FIXED)
                sums[k] += fold_strip(&self, &plate->folds[k]);
        for (size_t j = 0; j < plate->list_count; j++) {
            size_t stride;
            const double *slopes = locate(&self, j, &stride);
            const uint32_t *list = plate->lists + j * plate->rows + self.first;
            for (size_t i = 0; i < self.lanes; i++) exchange->totals[list[i]] += slopes[i * stride];
        }
    }
    // A factor may be undefined for a branch that no row takes.
    for (size_t k = 0; k < plate->fold_count; k++)
        if (sums[k] != 0)
            exchange->totals[plate->folds[k].total] +=
                self.shared[self.program->output_slots[plate->folds[k].factor]] * sums[k];
}

static void list_rows(const onset_plate *plate, const onset_program *program,
                      const onset_exchange *exchange, double *scratch, double *out) {
    pass self = begin(plate, program, exchange, scratch);
    while (advance(&self)) {
        for (size_t j = 0; j < program->function.outputs; j++) {
            size_t stride;
            const double *values = locate(&self, j, &stride);
            double *column = out + j * plate->rows + self.first;
            if (stride) memcpy(column, values, self.lanes * sizeof *column);
            for (size_t i = 0; i < self.lanes && !stride; i++) column[i] = *values;
        }
    }
}

const onset_plate_kernels ONSET_FOR_THIS_ISA(onset_plates) = {.fold = fold_all, .rows = list_rows};
