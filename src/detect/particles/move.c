#include "detect/particles/move.h"

#include "core/vector.h"

enum { MOST_SWEEPS = 12 };

#define WANTED_ACCEPTANCE 0.35
#define SHORTEST_STEP 1e-3

onset_mover onset_mover_make(const onset_family *family, onset_arena *arena) {
    onset_mover mover;
    mover.bench = onset_bench_make(family, arena);
    mover.proposal = onset_proposal_make(family, arena);
    mover.candidates = onset_arena_bytes(arena, onset_rows_bytes(family->prior.rows));
    mover.values = onset_arena_numbers(arena, family->prior.count);
    return mover;
}

typedef struct {
    onset_mover *mover;
    const onset_move *move;
    onset_cloud *cloud;
    double worst; // of the values at the start
    uint64_t slot;
    size_t accepted;
} sweep;

// A partial move leaves out the tempered replay, which the cloud's own fit holds already.
static onset_status evaluate(const sweep *self, double *block, size_t lanes, double *values,
                             onset_job *job) {
    const onset_move *move = self->move;
    const onset_bench *bench = &self->mover->bench;
    ONSET_TRY(onset_replay_block(&move->replay, bench, block, lanes, values, job));
    if (!move->tempered.history || move->is_partial) return ONSET_OK;
    double more[ONSET_BLOCK];
    ONSET_TRY(onset_replay_block(&move->tempered, bench, block, lanes, more, job));
    for (size_t lane = 0; lane < lanes; lane++) values[lane] += move->share * more[lane];
    return ONSET_OK;
}

static void accept(sweep *self, double *block, size_t lanes, double *values, const double *proposed,
                   const double *allowances) {
    const double *candidates = self->mover->candidates;
    size_t taken[ONSET_BLOCK], count = 0;
    for (size_t lane = 0; lane < lanes; lane++) {
        const double gain = (candidates[lane] + proposed[lane]) - (block[lane] + values[lane]);
        taken[count] = lane;
        const bool is_taken = self->move->is_partial
                                  ? candidates[lane] > -INFINITY && proposed[lane] >= self->worst
                                  : gain + allowances[lane] > 0;
        count = is_taken ? count + 1 : count;
    }
    for (size_t k = 0; k < count; k++) values[taken[k]] = proposed[taken[k]];
    for (size_t row = 0; row < self->cloud->rows * ONSET_BLOCK; row += ONSET_BLOCK)
        for (size_t k = 0; k < count; k++) block[row + taken[k]] = candidates[row + taken[k]];
    self->accepted += count;
}

static onset_status sweep_block(sweep *self, size_t first, onset_job *job) {
    const onset_mover *mover = self->mover;
    const onset_address *at = &self->move->address;
    const size_t lanes = onset_lanes_from(self->cloud, first);
    double *block = onset_particle(self->cloud, first);
    uint64_t stream[ONSET_COLUMNS], group[ONSET_COLUMNS];
    for (size_t column = 0; column < ONSET_COLUMNS; column++) {
        stream[column] = at->stream;
        group[column] = (at->index << 32) + first / ONSET_GROUP + column;
    }
    const onset_draws draws = {at->key, ONSET_COLUMNS, stream, group};

    _Alignas(64) double allowances[ONSET_BLOCK], logs[ONSET_BLOCK], proposed[ONSET_BLOCK];
    onset_proposals()->propose(&mover->proposal, onset_row(block, ONSET_ROW_POINT),
                               onset_row(mover->candidates, ONSET_ROW_POINT), &draws,
                               self->slot + 1, allowances);
    onset_random_block()->uniform(&draws, self->slot, logs);
    onset_vector()->quick_log(logs, logs, lanes);
    for (size_t lane = 0; lane < lanes; lane++) {
        allowances[lane] -= logs[lane];
        onset_row(mover->candidates, ONSET_ROW_CONSTANT)[lane] = self->move->common_scale;
    }
    ONSET_TRY(onset_bench_settle(&mover->bench, mover->candidates, lanes,
                                 self->move->common_scale > 0, job));
    ONSET_TRY(evaluate(self, mover->candidates, lanes, proposed, job));
    accept(self, block, lanes, mover->values + first, proposed, allowances);
    return onset_job_poll(job);
}

static onset_status begin(sweep *self, onset_job *job) {
    double *values = self->mover->values;
    if (self->move->common_scale > 0)
        onset_cloud_fill(self->cloud, ONSET_ROW_CONSTANT, self->move->common_scale);
    for (size_t first = 0; first < self->cloud->count; first += ONSET_BLOCK)
        ONSET_TRY(evaluate(self, onset_particle(self->cloud, first),
                           onset_lanes_from(self->cloud, first), values + first, job));
    self->worst = INFINITY;
    for (size_t i = 0; i < self->cloud->count; i++) {
        if (isnan(values[i])) values[i] = -INFINITY;
        if (values[i] < self->worst) self->worst = values[i];
    }
    return ONSET_OK;
}

static void prepare_proposal(onset_mover *mover, const onset_move *move, const onset_swarm *swarms,
                             size_t count) {
    onset_proposal *proposal = &mover->proposal;
    const onset_family *family = mover->bench.family;
    const double particles = (double)family->prior.count, size = (double)proposal->size;
    double whole = 0;
    for (size_t j = 0; j < proposal->size; j++) whole += proposal->is_whole[j];
    proposal->whole_share = move->is_partial ? 0 : (whole < size ? 0.5 : 1) / fmax(whole, 1);

    // The grid's error must fall with that of the cloud.
    proposal->grain = fmin(8 / sqrt(particles), 0.5) / (move->is_for_report ? 16 : 1);
    if (!family->constants || move->common_scale > 0) proposal->grain = 0x1p-30;

    // Mass that has fallen on a few particles stands for the gaps around them.
    const onset_swarm *heaviest = swarms;
    for (size_t k = 1; k < count; k++)
        if (swarms[k].sums.total > heaviest->sums.total) heaviest = &swarms[k];
    const double effective = onset_effective_size(onset_swarms_sums(swarms, count));
    onset_proposal_set_floor(proposal, &heaviest->cloud, pow(particles, -2 / size) / effective);
}

onset_status onset_mover_run(onset_mover *mover, const onset_move *move, const onset_swarm *swarms,
                             size_t count, onset_swarm *to, onset_pace *pace, onset_job *job) {
    const onset_sums sums = onset_swarms_sums(swarms, count);
    const double particles = (double)to->cloud.count, size = (double)mover->proposal.size;
    onset_address at = move->address;
    at.index <<= 35;
    onset_swarms_resample(swarms, count, onset_random_uniform(&at, 0), &to->cloud);
    onset_swarm_level(to, sums.total);
    prepare_proposal(mover, move, swarms, count);
    sweep self = {.mover = mover, .move = move, .cloud = &to->cloud};
    ONSET_TRY(begin(&self, job));

    // A sweep renews about this share of the cloud: its acceptance rate times its step squared.
    double effective = onset_effective_size(sums), renewed = 0;
    const double wanted =
        (move->is_for_report ? 2 : 0.2) + 0.3 * fmax(log(30 * size / effective), 0);
    for (uint64_t turn = 0; turn < MOST_SWEEPS && renewed < wanted; turn++) {
        onset_proposal_fit(&mover->proposal, &to->cloud, effective,
                           move->is_partial ? 1 : 1 + 0.4 / sqrt(size));
        mover->proposal.step = pace->step;
        self.slot = 1 + turn * (2 * mover->proposal.size + 1);
        self.accepted = 0;
        for (size_t first = 0; first < to->cloud.count; first += ONSET_BLOCK)
            ONSET_TRY(sweep_block(&self, first, job));
        const double rate = (double)self.accepted / particles;
        renewed += move->is_partial && rate > 0.5 ? wanted : rate * pace->step * pace->step;
        effective = fmin(effective + (double)self.accepted * pace->step * pace->step, particles);
        pace->proposed += particles;
        pace->accepted += (double)self.accepted;
        pace->step = fmax(fmin(pace->step * exp(3 * (rate - WANTED_ACCEPTANCE)), 1), SHORTEST_STEP);
    }
    return ONSET_OK;
}
