// One particle's Hyvärinen scale. The nodes' weights are their probabilities before the change, and
// the sum's own error is added to it, so the root errs on the safe side. lua/onset/detect/scale
// says why z may be capped.
#include <math.h>

#include "core/vector.h"
#include "detect/particles/solver.h"
#include "detect/particles/weights.h"
#include "detect/scale.h"

#define LARGEST_CAP 300.0
#define NEGLIGIBLE_LOG_WEIGHT (-40.0)
#define LEAST_LOG_WEIGHT (-380.0) // that the weights' exponential can tell from 0
#define FAR_APART 16.0 // standard deviations of z, past which the nodes cannot place the root
#define CONFIDENCE                                                                                 \
    1.0 // standard errors; the promise is for the whole cloud, where errors average out
#define LEAST_EFFECTIVE_DRAWS 30.0
#define PRECISION 1e-4
#define WANTED_MARGIN 0.01 // as a share of the scale

typedef struct {
    const onset_solver *solver;
    const onset_nodes *nodes;
    const double *differences;
    double *terms;
    double mean, sd;
    double divergence;                  // its mean
    double baselines[ONSET_MAX_CHECKS]; // the checks at scale 0, where the sum is exact
    const double *control;              // for random nodes: centred values whose true mean is 0
    double control_mean, control_squares;
    double margin; // at the last scale that was low enough
} problem;

// D may overflow where the density has all but run out, and must do so nowhere else.
static bool mend_tails(const onset_nodes *nodes, double *differences, double *divergences) {
    for (size_t i = 0; i < nodes->count; i++) {
        if (fabs(differences[i]) + divergences[i] < 1e100 &&
            nodes->log_weights[i] > LEAST_LOG_WEIGHT)
            continue;
        if (nodes->log_weights[i] > NEGLIGIBLE_LOG_WEIGHT) return false;
        differences[i] = divergences[i] = 0;
    }
    return true;
}

static void describe(problem *self, const double *divergences) {
    const onset_weight_kernels *weights = onset_weights();
    const size_t count = self->nodes->count;
    weights->tilt(self->differences, 0, 0, self->nodes->log_weights, 0, self->terms, count);
    for (size_t k = 0; k < self->nodes->check_count; k++)
        self->baselines[k] = onset_vector()->dot(self->terms, self->nodes->checks[k], count);
    self->mean = onset_vector()->dot(self->terms, self->differences, count);
    self->divergence = onset_vector()->dot(self->terms, divergences, count);
    for (size_t i = 0; i < count; i++) self->terms[i] *= self->differences[i] - self->mean;
    self->sd = sqrt(fmax(onset_vector()->dot(self->terms, self->differences, count), 0));
}

// The divergence is never negative, so its mean is far better known than that of D, and their sum
// is a control variate. Returns whether the draws bear that out.
static bool prepare_control(problem *self, double *divergences) {
    const size_t count = self->nodes->count;
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += divergences[i] += self->differences[i];
    const double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++) divergences[i] -= mean;
    const double squares = onset_vector()->dot(divergences, divergences, count);
    if (!(fabs(sum) < 5 * sqrt(squares))) return false;
    self->control = divergences;
    self->control_mean = mean;
    self->control_squares = squares;
    self->mean -= mean;
    return true;
}

// Corrects the sum over random nodes, and gives its margin.
static double sampling_margin(const problem *self, double *total) {
    const size_t count = self->nodes->count;
    double variance =
        onset_vector()->dot(self->terms, self->terms, count) - *total * *total / (double)count;
    // When a few draws carry the mean, their spread says nothing of its error.
    if (!(variance * LEAST_EFFECTIVE_DRAWS < *total * *total)) return INFINITY;
    const double product = onset_vector()->dot(self->terms, self->control, count);
    const double slope = product / self->control_squares;
    *total -= slope * self->control_mean * (double)count;
    variance -= slope * product;
    return CONFIDENCE * sqrt(fmax(variance, 0));
}

static onset_status log_moment(void *context, double scale, double *moment, onset_job *job) {
    (void)job;
    problem *self = context;
    const onset_weight_kernels *weights = onset_weights();
    const onset_nodes *nodes = self->nodes;
    const double cap = fmin(self->solver->cap + 2 * scale * fabs(self->mean), LARGEST_CAP);
    double total = weights->tilt(self->differences, scale, cap, nodes->log_weights, 0, self->terms,
                                 nodes->count);
    double margin = self->solver->is_random ? sampling_margin(self, &total) : 0;
    for (size_t k = 0; k < nodes->check_count; k++)
        margin += fabs(onset_vector()->dot(self->terms, nodes->checks[k], nodes->count) -
                       self->baselines[k]);
    *moment = total + margin > 0 ? log(total + margin) : INFINITY;
    if (*moment <= PRECISION * scale * fabs(self->mean)) self->margin = margin;
    return ONSET_OK;
}

static onset_status find_root(problem *self, double *root, onset_job *job) {
    const double guess = onset_scale_guess(self->mean, self->sd);
    const double drift = guess * fabs(self->mean);
    const onset_scale_equation equation = {log_moment, self, self->mean, self->sd,
                                           PRECISION * fmin(drift, 1)};
    double moment = INFINITY;
    *root = guess;
    if (guess * self->sd > FAR_APART) ONSET_TRY(log_moment(self, guess, &moment, job));
    if (moment > equation.tolerance) ONSET_TRY(onset_scale_solve(&equation, root, job));
    // Where no node has D > 0, K has no root.
    *root = fmin(*root, fmax(guess, 2 * FAR_APART / self->sd)) * (1 - 10 * PRECISION);
    return ONSET_OK;
}

// The score is proper: the means of D and of the divergence cancel, by Stein's identity. Where they
// do not, the nodes have missed a spike of D, and the scale would be far too large; unless the gap
// is the same on a finer grid, as a kink leaves it.
static bool is_resolved(problem *self, double *divergences, double *gap) {
    if (self->solver->is_random) return prepare_control(self, divergences);
    const double coarser = *gap, tolerance = WANTED_MARGIN * self->divergence + 1e-9 * self->sd;
    *gap = self->mean + self->divergence;
    return fabs(*gap) <= tolerance || fabs(*gap - coarser) <= tolerance / 10;
}

// A particle that the score cannot tell from `before`, or cannot be trusted with, gets a scale of
// 0, and so gathers no evidence.
onset_status onset_solve_scale(const onset_solver *solver, const double *parameters, void *memory,
                               double *result, onset_job *job) {
    double gap = NAN;
    *result = 0;
    for (size_t k = 0; k < solver->level_count; k++) {
        const onset_nodes *nodes = &solver->levels[k];
        onset_node_values values;
        ONSET_TRY(onset_solver_evaluate(solver, nodes, parameters, memory, &values, job));
        const double coarser = *result;
        *result = mend_tails(nodes, values.outputs[0], values.outputs[1]) ? 0 : NAN;
        if (isnan(*result)) break;
        problem self = {.solver = solver,
                        .nodes = nodes,
                        .differences = values.outputs[0],
                        .terms = values.terms};
        describe(&self, values.outputs[1]);
        if (self.sd <= solver->noise) break;
        if (!is_resolved(&self, values.outputs[1], &gap)) continue;
        ONSET_TRY(find_root(&self, result, job));
        // Where K rises steeply, a wide margin costs little, and a finer grid gains little.
        const bool is_tight = self.margin <= WANTED_MARGIN * fmin(*result * fabs(self.mean), 0.5);
        if (*result > 0 && (is_tight || fabs(*result - coarser) < 3 * WANTED_MARGIN * coarser))
            break;
    }
    return ONSET_OK;
}
