#include "detect/particles/proposal.h"

#include "core/vector.h"
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <string.h>

onset_proposal onset_proposal_make(const onset_family *family, onset_arena *arena) {
    const size_t size = onset_family_size(family);
    onset_proposal proposal = {.size = size, .is_whole = family->is_whole};
    proposal.centre = onset_arena_numbers(arena, size);
    proposal.factor = onset_arena_numbers(arena, size * size);
    proposal.least_squares = onset_arena_numbers(arena, size);
    proposal.white = onset_arena_bytes(arena, onset_rows_bytes(2 * size));
    return proposal;
}

// Leaves the covariance in `factor`: its lower triangle, or only its diagonal.
static void measure(onset_proposal *proposal, const onset_cloud *cloud, bool is_full) {
    const size_t size = proposal->size;
    const double share = 1 / (double)cloud->count;
    double *shares = onset_row(proposal->white, size);
    for (size_t lane = 0; lane < ONSET_BLOCK; lane++) shares[lane] = share;
    memset(proposal->centre, 0, size * sizeof(double));
    memset(proposal->factor, 0, size * size * sizeof(double));
    for (size_t first = 0; first < cloud->count; first += ONSET_BLOCK)
        for (size_t j = 0; j < size; j++)
            proposal->centre[j] +=
                onset_vector()->dot(onset_row(onset_particle(cloud, first), ONSET_ROW_POINT + j),
                                    shares, onset_lanes_from(cloud, first));
    for (size_t first = 0; first < cloud->count; first += ONSET_BLOCK) {
        const size_t lanes = onset_lanes_from(cloud, first);
        for (size_t j = 0; j < size; j++) {
            const double *row = onset_row(onset_particle(cloud, first), ONSET_ROW_POINT + j);
            double *centred = onset_row(proposal->white, j), centre = proposal->centre[j];
            for (size_t lane = 0; lane < lanes; lane++) centred[lane] = row[lane] - centre;
            for (size_t k = is_full ? 0 : j; k <= j; k++)
                proposal->factor[j * size + k] +=
                    share * onset_vector()->dot(centred, onset_row(proposal->white, k), lanes);
        }
    }
}

void onset_proposal_set_floor(onset_proposal *proposal, const onset_cloud *cloud, double share) {
    measure(proposal, cloud, false);
    for (size_t j = 0; j < proposal->size; j++) {
        const double rounding = 1e-14 * proposal->centre[j];
        proposal->least_squares[j] =
            share * proposal->factor[j * proposal->size + j] + rounding * rounding + 1e-200;
    }
}

static bool factorise(onset_proposal *proposal, const onset_cloud *cloud, double trust,
                      double inflation) {
    const size_t size = proposal->size;
    measure(proposal, cloud, trust > 0);
    for (size_t j = 0; j < size; j++) {
        double *row = proposal->factor + j * size;
        for (size_t k = 0; k < j; k++)
            row[k] *= proposal->is_whole[j] || proposal->is_whole[k] ? 0 : trust * inflation;
        row[j] = row[j] * inflation + proposal->least_squares[j];
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(proposal->factor, size, size);
    return gsl_linalg_cholesky_decomp1(&matrix.matrix) == GSL_SUCCESS;
}

void onset_proposal_fit(onset_proposal *proposal, const onset_cloud *cloud, double effective,
                        double inflation) {
    // Correlations are believed in so far as there are draws to show them.
    const double crowding = (double)proposal->size / effective;
    if (!factorise(proposal, cloud, fmax(1 - crowding * crowding, 0), inflation))
        factorise(proposal, cloud, 0, inflation);
}
