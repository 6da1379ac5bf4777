#include "detect/particles/constants.h"

#include <math.h>

#include "core/arena.h"
#include "core/parallel.h"

static onset_status solve_once(onset_constants *constants, const double *parameters, void *memory,
                               double *value, onset_job *job) {
    const onset_solver *solver = &constants->solver;
    bool found;
    onset_memo_recall(&constants->memo, parameters, 1, value, &found);
    if (found) return ONSET_OK;
    ONSET_TRY((solver->finds_scales ? onset_solve_scale : onset_solve_normaliser)(
        solver, parameters, memory, value, job));
    onset_memo_store(&constants->memo, parameters, *value);
    return ONSET_OK;
}

// Some of the first particles, evenly spaced among them.
typedef struct {
    onset_constants *constants;
    const onset_first_particles *first;
    size_t count;
    double *values; // optional
} selection;

static size_t particle_of(const selection *chosen, size_t index) {
    return (2 * index + 1) * chosen->first->count / (2 * chosen->count);
}

static onset_status solve_task(void *shared, size_t task, void *workspace, onset_job *job) {
    const selection *chosen = shared;
    const onset_first_particles *first = chosen->first;
    const size_t particle = particle_of(chosen, task);
    const double *point = first->points + particle * first->size;
    double value = onset_anchors_borrow(&chosen->constants->anchors, point, 1);
    if (isnan(value))
        ONSET_TRY(solve_once(chosen->constants, first->parameters + particle * first->stride,
                             workspace, &value, job));
    if (chosen->values) chosen->values[task] = value;
    return ONSET_OK;
}

static onset_status solve_all(selection *chosen, onset_job *job) {
    const onset_solver *solver = &chosen->constants->solver;
    const onset_tasks tasks = {.count = chosen->count,
                               .run = solve_task,
                               .shared = chosen,
                               .workspace_bytes = onset_solver_bytes(solver),
                               .serial = solver->kernel->serial};
    return onset_parallel(&tasks, job);
}

static onset_status place_anchors(onset_constants *constants, const onset_first_particles *first,
                                  onset_job *job) {
    double scales[ONSET_MAX_ANCHORS];
    const double *points[ONSET_MAX_ANCHORS];
    const size_t most = onset_smaller(constants->anchor_count, ONSET_MAX_ANCHORS);
    selection chosen = {constants, first, onset_smaller(most, first->count), scales};
    ONSET_TRY(solve_all(&chosen, job));
    for (size_t i = 0; i < chosen.count; i++) {
        if (isnan(scales[i])) return ONSET_OK;
        points[i] = first->points + particle_of(&chosen, i) * first->size;
    }
    return onset_anchors_open(&constants->anchors, first->size, points, scales, chosen.count);
}

onset_status onset_constants_open(onset_constants *constants, const onset_first_particles *first,
                                  onset_job *job) {
    ONSET_TRY(
        onset_memo_open(&constants->memo, constants->solver.kernel->parameters, first->count));
    if (constants->anchor_count > 0) ONSET_TRY(place_anchors(constants, first, job));
    return solve_all(&(selection){constants, first, first->count, NULL}, job);
}

void onset_constants_close(onset_constants *constants) {
    onset_memo_close(&constants->memo);
    onset_anchors_close(&constants->anchors);
}

size_t onset_constants_bytes(const onset_constants *constants) {
    return onset_rows_bytes(constants->memo.width) + onset_solver_bytes(&constants->solver);
}

// Borrowing comes first, so that a value does not depend on what happens to be remembered.
onset_status onset_constants_find(onset_constants *constants, const double *points,
                                  const double *parameters, const double *log_priors, size_t lanes,
                                  void *memory, double *values, onset_job *job) {
    const size_t width = constants->memo.width;
    double *keys = memory;
    bool found[ONSET_BLOCK];
    onset_lanes_to_rows(keys, parameters, lanes, width);
    onset_memo_recall(&constants->memo, keys, lanes, values, found);
    for (size_t lane = 0; lane < lanes; lane++) {
        if (!isfinite(log_priors[lane])) continue;
        const double borrowed =
            onset_anchors_borrow(&constants->anchors, points + lane, ONSET_BLOCK);
        if (!isnan(borrowed))
            values[lane] = borrowed;
        else if (!found[lane])
            ONSET_TRY(solve_once(constants, keys + lane * width, keys + width * ONSET_BLOCK,
                                 &values[lane], job));
    }
    return ONSET_OK;
}
