#include "mcmc/target.h"

#include <string.h>

#include "core/vector.h"

double onset_target_cost(const onset_target *target) {
    if (!target->program) return target->callback->cost * (double)(target->dim + 1);
    double cost = 10 * (double)target->program->length;
    for (size_t k = 0; k < target->plate_count; k++)
        cost +=
            target->plates[k].gradient->function.cost * (double)(target->plates[k].rows + 50) / 2;
    return cost;
}

onset_probe onset_probe_make(const onset_target *target, size_t least_scratch, onset_arena *arena) {
    onset_probe probe = {
        .target = target, .evaluator = onset_evaluator(), .kernels = onset_plates()};
    const onset_program *program = target->program;
    probe.suspect = onset_arena_numbers(arena, target->size);
    if (probe.suspect) probe.suspect[0] = NAN;
    if (!program) return probe;
    for (const onset_plate *plate = target->plates; plate < target->plates + target->plate_count;
         plate++)
        least_scratch =
            onset_larger(least_scratch,
                         onset_larger(onset_plate_scratch(plate, plate->gradient),
                                      plate->value ? onset_plate_scratch(plate, plate->value) : 0));
    probe.scratch = onset_arena_numbers(arena, least_scratch);
    probe.slots = onset_arena_numbers(arena, program->slot_count);
    if (probe.slots) memcpy(probe.slots, program->slots, program->first_input * sizeof(double));
    return probe;
}

onset_exchange onset_probe_forward(const onset_probe *probe, const double *point) {
    const onset_target *target = probe->target;
    const onset_program *program = target->program;
    for (size_t i = 0; i < target->size; i++) probe->slots[i] = point[i];
    probe->evaluator->lane(program, probe->slots, 0, program->prologue_length);
    return (onset_exchange){probe->slots, program->output_slots + 1 + target->dim,
                            probe->slots + program->first_input};
}

static double run_programs(const onset_probe *probe, const double *point, double *gradient) {
    const onset_target *target = probe->target;
    const onset_program *program = target->program;
    const onset_exchange exchange = onset_probe_forward(probe, point);
    for (size_t i = 0; i <= target->export_count; i++) exchange.totals[i] = 0;
    for (size_t k = 0; k < target->plate_count; k++)
        probe->kernels->fold(&target->plates[k], &exchange, probe->scratch);
    if (gradient)
        probe->evaluator->lane(program, probe->slots, program->prologue_length, program->length);
    for (size_t i = 0; gradient && i < target->dim; i++)
        gradient[i] = probe->slots[program->output_slots[1 + i]];
    return probe->slots[program->output_slots[0]] + exchange.totals[target->export_count];
}

static onset_status differentiate(const onset_probe *probe, double *point, double *gradient,
                                  onset_job *job) {
    const onset_function *callback = probe->target->callback;
    for (size_t i = 0; i < probe->target->dim; i++) {
        const double middle = point[i], step = fmax(1e-4 * probe->scales[i], 1e-13 * fabs(middle));
        double heights[2];
        onset_status status = ONSET_OK;
        for (int side = 0; side < 2 && status == ONSET_OK; side++) {
            point[i] = side ? middle + step : middle - step;
            status = callback->evaluate_one(callback, point, &heights[side], job);
        }
        point[i] = middle;
        ONSET_TRY(status);
        gradient[i] = (heights[1] - heights[0]) / ((middle + step) - (middle - step));
    }
    return ONSET_OK;
}

onset_status onset_probe_evaluate(const onset_probe *probe, double *point, double *value,
                                  double *gradient, onset_job *job) {
    const onset_function *callback = probe->target->callback;
    if (callback)
        ONSET_TRY(callback->evaluate_one(callback, point, value, job));
    else
        *value = run_programs(probe, point, gradient);
    if (*value == INFINITY && onset_vector()->all_finite(point, probe->target->size))
        memcpy(probe->suspect, point, probe->target->size * sizeof *point);
    if (!isfinite(*value)) *value = -INFINITY;
    return callback && gradient && *value > -INFINITY ? differentiate(probe, point, gradient, job)
                                                      : ONSET_OK;
}
