#include "density/metropolis.h"

#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/vector.h"
#include "density/chains.h"
#include "density/triangle.h"

// One block's move in progress. Rows are laid out as in a block.
typedef struct {
    const onset_metropolis *self;
    size_t dim, lanes;
    const onset_draws *draws;
    uint64_t slot;
    double *state, *noise, *spare;
    double *proposal; // a state, and so also the density's input and output
    void *scratch;    // the density's
    double log_ratio[ONSET_BLOCK];
    onset_job *job;
} mover;

static mover mover_for(const onset_metropolis *self, const onset_block *block, onset_job *job) {
    const size_t rows = self->modes->dim * ONSET_BLOCK;
    double *memory = block->scratch;
    return (mover){.self = self,
                   .dim = self->modes->dim,
                   .lanes = block->lanes,
                   .draws = block->draws,
                   .state = block->out,
                   .noise = memory,
                   .spare = memory + rows,
                   .proposal = memory + 2 * rows,
                   .scratch = memory + 3 * rows + ONSET_BLOCK,
                   .job = job};
}

static void draw_noise(mover *move) {
    for (size_t i = 0; i < move->dim; i++)
        onset_random_block()->normal(move->draws, move->slot++, move->noise + i * ONSET_BLOCK);
}

// Completes log_ratio, which comes in holding the proposal's own part, and accepts by it.
static onset_status decide(mover *move) {
    const size_t last = move->dim * ONSET_BLOCK;
    onset_block block = {.lanes = move->lanes,
                         .in = move->proposal,
                         .out = move->proposal + last,
                         .scratch = move->scratch};
    ONSET_TRY(onset_modes_evaluate(move->self->modes, move->self->log_density, &block, move->job));
    double bar[ONSET_BLOCK];
    onset_random_block()->uniform(move->draws, move->slot++, bar);
    onset_vector()->quick_log(bar, bar, move->lanes);
    for (size_t lane = 0; lane < move->lanes; lane++)
        move->log_ratio[lane] += block.out[lane] - move->state[last + lane];
    for (size_t row = 0; row <= last; row += ONSET_BLOCK) {
#pragma omp simd
        for (size_t lane = 0; lane < move->lanes; lane++) {
            const double proposed = move->proposal[row + lane], kept = move->state[row + lane];
            move->state[row + lane] = bar[lane] < move->log_ratio[lane] ? proposed : kept;
        }
    }
    return ONSET_OK;
}

static onset_status walk(mover *move) {
    draw_noise(move);
    onset_triangle()->colour(&move->self->walk, move->dim, move->noise, move->proposal,
                             move->lanes);
    for (size_t row = 0; row < move->dim * ONSET_BLOCK; row += ONSET_BLOCK)
        for (size_t lane = 0; lane < move->lanes; lane++)
            move->proposal[row + lane] += move->state[row + lane];
    memset(move->log_ratio, 0, sizeof move->log_ratio);
    return decide(move);
}

static void squared_lengths(const double *rows, size_t dim, size_t lanes, double *out) {
    memset(out, 0, lanes * sizeof *out);
    for (const double *row = rows; row < rows + dim * ONSET_BLOCK; row += ONSET_BLOCK)
        for (size_t lane = 0; lane < lanes; lane++) out[lane] += row[lane] * row[lane];
}

// The log density of an independence proposal, up to a constant.
static void proposal_density(mover *move, bool cauchy, const double *x, double *out) {
    const onset_modes *modes = move->self->modes;
    double term[ONSET_BLOCK];
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) out[lane] = -INFINITY;
    for (size_t k = 0; k < modes->count; k++) {
        const onset_mode *mode = &modes->mode[k];
        const double offset = log(move->self->share[k]) - (mode->log_mass - mode->height);
        const double slope = cauchy ? -0.5 * (double)(move->dim + 1) : -0.5;
        const bool is_known = modes->count == 1 && x == move->proposal;
        if (!is_known) onset_triangle()->whiten(mode, move->dim, x, move->spare, move->lanes);
        squared_lengths(is_known ? move->noise : move->spare, move->dim, move->lanes, term);
        for (size_t lane = 0; cauchy && lane < move->lanes; lane++) term[lane] += 1;
        if (cauchy) onset_vector()->quick_log(term, term, move->lanes);
        for (size_t lane = 0; lane < move->lanes; lane++) {
            const double next = offset + slope * term[lane], sum = out[lane];
            out[lane] = next > sum ? next : sum;
            term[lane] = -fabs(next - sum);
        }
        if (k == 0) continue;
        onset_vector()->exp(term, term, move->lanes);
        onset_vector()->log1p(term, term, move->lanes);
        for (size_t lane = 0; lane < move->lanes; lane++) out[lane] += term[lane];
    }
}

static void propose_from_modes(mover *move, bool cauchy) {
    const onset_modes *modes = move->self->modes;
    const size_t end = move->dim * ONSET_BLOCK;
    double variate[ONSET_BLOCK], below = 0;
    draw_noise(move);
    if (cauchy) onset_random_block()->normal(move->draws, move->slot++, variate);
    for (size_t row = 0; cauchy && row < end; row += ONSET_BLOCK)
        for (size_t lane = 0; lane < move->lanes; lane++) move->noise[row + lane] /= variate[lane];

    onset_triangle()->colour(&modes->mode[0], move->dim, move->noise, move->proposal, move->lanes);
    if (modes->count > 1) onset_random_block()->uniform(move->draws, move->slot++, variate);
    for (size_t k = 1; k < modes->count; k++) {
        below += move->self->share[k - 1];
        onset_triangle()->colour(&modes->mode[k], move->dim, move->noise, move->spare, move->lanes);
        for (size_t row = 0; row < end; row += ONSET_BLOCK)
            for (size_t lane = 0; lane < move->lanes; lane++)
                if (variate[lane] >= below) move->proposal[row + lane] = move->spare[row + lane];
    }
}

static onset_status jump(mover *move, bool cauchy) {
    double forward[ONSET_BLOCK];
    propose_from_modes(move, cauchy);
    proposal_density(move, cauchy, move->proposal, forward);
    proposal_density(move, cauchy, move->state, move->log_ratio);
    for (size_t lane = 0; lane < move->lanes; lane++) move->log_ratio[lane] -= forward[lane];
    return decide(move);
}

static onset_status move_block(const onset_function *function, const onset_block *block,
                               onset_job *job) {
    mover move = mover_for((const onset_metropolis *)function, block, job);
    memcpy(block->out, block->in, onset_rows_bytes(function->outputs));
    ONSET_TRY(walk(&move));
    ONSET_TRY(jump(&move, false));
    return jump(&move, true);
}

// Vihola's update S S' <- S (I + gain (accepted - target) u u') S', for unit steps u, averaged over
// the chains. `stretch` is room for one matrix.
static void adapt(onset_mode *steps, mover *move, size_t round, double *stretch) {
    const size_t dim = move->dim;
    const double target = 0.234 + 0.206 / (double)dim;
    const double gain = 2 * (double)dim * pow((double)round + 1, -2.0 / 3) / (double)move->lanes;
    double weight[ONSET_BLOCK];
    squared_lengths(move->noise, dim, move->lanes, weight);
    for (size_t lane = 0; lane < move->lanes; lane++)
        weight[lane] = gain * (exp(fmin(move->log_ratio[lane], 0)) - target) / weight[lane];
    for (size_t i = 0; i < dim; i++) {
        for (size_t j = 0; j <= i; j++) {
            const double *a = move->noise + i * ONSET_BLOCK, *b = move->noise + j * ONSET_BLOCK;
            double sum = i == j;
#pragma omp simd reduction(+ : sum)
            for (size_t lane = 0; lane < move->lanes; lane++)
                sum += weight[lane] * a[lane] * b[lane];
            stretch[i * dim + j] = sum;
        }
    }
    gsl_matrix_view root = gsl_matrix_view_array(stretch, dim, dim);
    gsl_matrix_view factor = gsl_matrix_view_array(steps->factor, dim, dim);
    if (gsl_linalg_cholesky_decomp1(&root.matrix) == GSL_SUCCESS)
        gsl_blas_dtrmm(CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, 1, &root.matrix,
                       &factor.matrix);
}

static onset_status warm_up(onset_metropolis *self, onset_chains *chains, size_t warmup,
                            double *stretch, onset_job *job) {
    const onset_modes *modes = self->modes;
    double *state = chains->block.out;
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) {
        const onset_mode *mode = &modes->mode[lane % modes->count];
        onset_rows_to_lanes(state + lane, mode->centre, 1, modes->dim);
        state[modes->dim * ONSET_BLOCK + lane] = mode->height;
    }
    for (size_t round = 0; round < warmup; round++) {
        ONSET_TRY(onset_job_poll(job));
        onset_chains_refresh(chains);
        mover move = mover_for(self, &chains->block, job);
        ONSET_TRY(walk(&move));
        adapt(&self->walk, &move, round, stretch);
        ONSET_TRY(jump(&move, false));
        ONSET_TRY(jump(&move, true));
    }
    return ONSET_OK;
}

// Shares follow the modes' apparent masses, with a floor in case those mislead.
static void share_proposals(onset_metropolis *self) {
    const onset_modes *modes = self->modes;
    double total = 0;
    for (size_t k = 0; k < modes->count; k++)
        total += self->share[k] = exp(modes->mode[k].log_mass - modes->mode[0].log_mass) + 0.02;
    for (size_t k = 0; k < modes->count; k++) self->share[k] /= total;
}

onset_status onset_metropolis_open(onset_metropolis *move, const onset_modes *modes,
                                   const onset_function *log_density, size_t warmup, double *states,
                                   onset_job *job) {
    const size_t dim = modes->dim, square = dim * dim;
    *move = (onset_metropolis){
        .function = {.inputs = dim + 1,
                     .outputs = dim + 1,
                     .scratch_bytes = onset_rows_bytes(3 * dim + 1) + log_density->scratch_bytes,
                     .cost = 3 * (log_density->cost + (double)(modes->count * (square + 32 * dim))),
                     .random = true,
                     .serial = log_density->serial,
                     .evaluate = move_block},
        .modes = modes,
        .log_density = log_density,
        .walk.centre = onset_allocate(dim + 2 * square, sizeof(double)),
    };
    if (!move->walk.centre) return ONSET_NO_MEMORY;
    move->walk.factor = move->walk.centre + dim;
    for (size_t i = 0; i < square; i++)
        move->walk.factor[i] = modes->mode[0].factor[i] * 2.38 / sqrt((double)dim);
    share_proposals(move);

    onset_chains chains;
    ONSET_TRY(onset_chains_open(&chains, &move->function, 1));
    onset_status status = warm_up(move, &chains, warmup, move->walk.factor + square, job);
    onset_lanes_to_rows(states, chains.block.out, ONSET_BLOCK, dim + 1);
    onset_chains_close(&chains);
    return status;
}

void onset_metropolis_close(onset_metropolis *move) {
    free(move->walk.centre);
    move->walk = (onset_mode){0};
}
