// An exact draw of a switch, in time linear in its range and in the rows.
#include <string.h>

#include "core/vector.h"
#include "mcmc/gibbs.h"

// Fills the weights with each of the program's outputs in turn, for every choice.
static onset_status list_candidates(const onset_gibbs *gibbs, const onset_gibbs_step *step,
                                    onset_walker *walker) {
    const onset_function *function = &step->candidates->function;
    double *values = gibbs->block;
    onset_block block = onset_block_at(function, values);
    block.shared = walker->point;
    for (size_t first = 0; first < step->choices; first += ONSET_BLOCK) {
        block.lanes = onset_smaller(step->choices - first, ONSET_BLOCK);
        const double least = step->members[1] + (double)first;
        for (int lane = 0; lane < (int)block.lanes; lane++) values[lane] = least + lane;
        ONSET_TRY(function->evaluate(function, &block, walker->job));
        for (size_t j = 0; j < function->outputs; j++)
            memcpy(gibbs->weights + j * step->choices + first, block.out + j * ONSET_BLOCK,
                   block.lanes * sizeof(double));
    }
    return ONSET_OK;
}

// sums[k] is the plate's value when just its k least keys are below. The two sides are summed
// apart, since either may be minus infinity.
static void add_cut(const onset_gibbs *gibbs, const onset_cut *cut, const double *thresholds,
                    size_t choices) {
    const size_t count = cut->plate->rows;
    double below = 0, above = 0, *sums = gibbs->sums;
    for (size_t k = 0; k < count; k++) {
        sums[k] = below;
        below += gibbs->sides[(ptrdiff_t)cut->rows[k]];
    }
    sums[count] = below;
    for (size_t k = count; k-- > 0;)
        sums[k] += above += gibbs->sides[(ptrdiff_t)count + (ptrdiff_t)cut->rows[k]];

    // Thresholds mostly run one way, so this place seldom moves far.
    for (size_t choice = 0, k = 0; choice < choices; choice++) {
        const double threshold = thresholds[choice];
        while (k < count &&
               (cut->is_inclusive ? cut->keys[k] <= threshold : cut->keys[k] < threshold))
            k++;
        while (k > 0 &&
               (cut->is_inclusive ? cut->keys[k - 1] > threshold : cut->keys[k - 1] >= threshold))
            k--;
        gibbs->weights[choice] += sums[k];
    }
}

onset_status onset_gibbs_switch(const onset_gibbs *gibbs, const onset_gibbs_step *step,
                                onset_walker *walker) {
    const onset_probe *probe = &walker->probe;
    const size_t choices = step->choices;
    ONSET_TRY(list_candidates(gibbs, step, walker));
    const onset_exchange exchange = onset_probe_forward(probe, walker->point);
    for (size_t k = 0; k < step->cut_count; k++) {
        probe->kernels->rows(step->cuts[k].plate, step->cuts[k].sides, &exchange, probe->scratch,
                             gibbs->sides);
        add_cut(gibbs, &step->cuts[k], gibbs->weights + (k + 1) * choices, choices);
    }
    double *weights = gibbs->weights, top = -INFINITY, total = 0;
    for (size_t i = 0; i < choices; i++) {
        if (weights[i] == INFINITY) weights[i] = -INFINITY;
        top = weights[i] > top ? weights[i] : top;
    }
    if (!isfinite(top)) return ONSET_OK;

    // Most choices are far too unlikely to be worth an exponential.
    size_t first = 0, end = choices;
    while (!(weights[first] > top - 40)) first++;
    while (!(weights[end - 1] > top - 40)) end--;
    for (size_t i = first; i < end; i++)
        weights[i] = weights[i] > top - 700 ? weights[i] - top : -700;
    onset_vector()->exp(weights + first, weights + first, end - first);
    for (size_t i = first; i < end; i++) weights[i] = total += weights[i];
    const double aim = total * onset_stream_uniform(&walker->stream);
    while (first + 1 < end && weights[first] < aim) first++;
    walker->point[(size_t)step->members[0]] = step->members[1] + (double)first;
    return onset_walker_spend(walker);
}
