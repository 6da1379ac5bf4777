#include "mcmc/gibbs.h"

#include <string.h>

enum { COORDINATE, LEAST, GREATEST, MEMBER_SIZE };
enum { PROPOSALS = 4 };

size_t onset_gibbs_scratch(const onset_gibbs_step *steps, size_t count) {
    size_t most = 0;
    for (const onset_gibbs_step *step = steps; step < steps + count; step++)
        for (size_t k = 0; k < step->cut_count; k++)
            most =
                onset_larger(most, onset_plate_scratch(step->cuts[k].plate, step->cuts[k].sides));
    return most;
}

onset_gibbs onset_gibbs_make(const onset_target *target, const onset_gibbs_step *steps,
                             size_t count, onset_arena *arena) {
    size_t terms = target->term_count, longest = 0, choices = 0, block = 0;
    for (size_t k = 0; k < target->plate_count && count > 0; k++) {
        terms += target->plates[k].rows;
        longest = onset_larger(longest, target->plates[k].rows);
    }
    for (const onset_gibbs_step *step = steps; step < steps + count; step++) {
        if (!step->candidates) continue;
        choices = onset_larger(choices, step->choices * (step->cut_count + 1));
        block = onset_larger(block, onset_block_bytes(&step->candidates->function));
    }
    onset_gibbs gibbs = {.steps = steps, .step_count = count};
    double **vectors[] = {&gibbs.scores, &gibbs.best, &gibbs.kept, &gibbs.reaches};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = onset_arena_numbers(arena, target->size);
    gibbs.terms = onset_arena_numbers(arena, terms);
    gibbs.weights = onset_arena_numbers(arena, choices);
    gibbs.sides = onset_arena_numbers(arena, choices ? 2 * longest : 0);
    gibbs.sums = onset_arena_numbers(arena, choices ? longest + 1 : 0);
    gibbs.block = onset_arena_bytes(arena, block);
    return gibbs;
}

static void credit(const double *values, const double *readers, size_t count, double *scores) {
    for (size_t i = 0; i < count; i++)
        if (readers[i] > 0) scores[(size_t)readers[i] - 1] += values[i];
}

// For each member, the sum of the terms that read it.
static onset_status score(const onset_gibbs *gibbs, const onset_gibbs_step *step,
                          onset_walker *walker) {
    if (!step->readers) return onset_walker_evaluate(walker, walker->point, gibbs->scores, NULL);
    const onset_probe *probe = &walker->probe;
    const onset_target *target = probe->target;
    const onset_exchange exchange = onset_probe_forward(probe, walker->point);
    double *next = gibbs->terms;
    for (size_t i = 0; i < target->term_count; i++)
        *next++ = probe->slots[exchange.export_slots[target->export_count + i]];
    for (const onset_plate *plate = target->plates; plate < target->plates + target->plate_count;
         next += plate++->rows)
        probe->kernels->rows(plate, plate->value, &exchange, probe->scratch, next);
    memset(gibbs->scores, 0, step->count * sizeof *gibbs->scores);
    credit(gibbs->terms, step->readers, (size_t)(next - gibbs->terms), gibbs->scores);
    return onset_walker_spend(walker);
}

static double *coordinate_of(const onset_gibbs_step *step, size_t member, double *point) {
    return point + (size_t)step->members[member * MEMBER_SIZE + COORDINATE];
}

// Each value takes the place of the one kept by its share of the weight so far, whose log is
// `best`.
static onset_status enumerate(const onset_gibbs *gibbs, const onset_gibbs_step *step,
                              onset_walker *walker) {
    for (size_t m = 0; m < step->count; m++) {
        gibbs->kept[m] = *coordinate_of(step, m, walker->point);
        gibbs->best[m] = -INFINITY;
    }
    for (size_t choice = 0; choice < step->choices; choice++) {
        for (size_t m = 0; m < step->count; m++)
            *coordinate_of(step, m, walker->point) =
                step->members[m * MEMBER_SIZE + LEAST] + (double)choice;
        ONSET_TRY(score(gibbs, step, walker));
        for (size_t m = 0; m < step->count; m++) {
            const double value = *coordinate_of(step, m, walker->point),
                         gap = gibbs->scores[m] - gibbs->best[m];
            if (!isfinite(gibbs->scores[m]) || value > step->members[m * MEMBER_SIZE + GREATEST])
                continue;
            const double lesser = exp(-fabs(gap));
            if (onset_stream_uniform(&walker->stream) * (1 + lesser) < (gap > 0 ? 1 : lesser))
                gibbs->kept[m] = value;
            if (choice + 1 < step->choices)
                gibbs->best[m] = (gap > 0 ? gibbs->scores[m] : gibbs->best[m]) + log1p(lesser);
        }
    }
    for (size_t m = 0; m < step->count; m++)
        *coordinate_of(step, m, walker->point) = gibbs->kept[m];
    return ONSET_OK;
}

// The last proposal of a sweep is from the whole range, if that is finite, to cross between modes.
static double propose(const double *member, double value, double reach, bool is_last,
                      onset_stream *stream) {
    const double range = member[GREATEST] - member[LEAST] + 1;
    if (is_last && range < INFINITY) {
        // The range may be only a guess, and from beyond it there would be no way back.
        if (value < member[LEAST] || value > member[GREATEST]) return value;
        return member[LEAST] + floor(range * onset_stream_uniform(stream));
    }
    const double noise = onset_stream_normal(stream);
    return value + copysign(ceil(fabs(noise) * reach), noise);
}

static onset_status hop(const onset_gibbs *gibbs, const onset_gibbs_step *step,
                        onset_walker *walker, bool is_warming) {
    ONSET_TRY(score(gibbs, step, walker));
    memcpy(gibbs->best, gibbs->scores, step->count * sizeof *gibbs->best);
    for (int turn = 1; turn <= PROPOSALS; turn++) {
        for (size_t m = 0; m < step->count; m++) {
            double *value = coordinate_of(step, m, walker->point);
            gibbs->kept[m] = *value;
            *value = propose(step->members + m * MEMBER_SIZE, *value,
                             1 + *coordinate_of(step, m, gibbs->reaches), turn == PROPOSALS,
                             &walker->stream);
        }
        ONSET_TRY(score(gibbs, step, walker));
        for (size_t m = 0; m < step->count; m++) {
            const bool accepted =
                gibbs->scores[m] < INFINITY &&
                onset_stream_uniform(&walker->stream) < exp(gibbs->scores[m] - gibbs->best[m]);
            if (accepted) gibbs->best[m] = gibbs->scores[m];
            if (!accepted) *coordinate_of(step, m, walker->point) = gibbs->kept[m];
            double *reach = coordinate_of(step, m, gibbs->reaches);
            if (is_warming && turn < PROPOSALS)
                *reach = fmin(fmax((1 + *reach) * (accepted ? 1.1 : 0.94) - 1, 0), 1e14);
        }
    }
    return ONSET_OK;
}

onset_status onset_gibbs_sweep(const onset_gibbs *gibbs, onset_walker *walker, bool is_warming) {
    for (const onset_gibbs_step *step = gibbs->steps; step < gibbs->steps + gibbs->step_count;
         step++)
        ONSET_TRY(step->candidates ? onset_gibbs_switch(gibbs, step, walker)
                  : step->choices  ? enumerate(gibbs, step, walker)
                                   : hop(gibbs, step, walker, is_warming));
    return ONSET_OK;
}
