#include <gsl/gsl_cdf.h>

#include "core/random_bits.h"
#include "core/table.h"
#include "testing.h"

static uint64_t stream[ONSET_COLUMNS], group[ONSET_COLUMNS];

static onset_draws draws_for(uint64_t round, size_t columns) {
    for (size_t column = 0; column < columns; column++) {
        stream[column] = column * 3;
        group[column] = round;
    }
    return (onset_draws){{42, 1}, columns, stream, group};
}

static void blocks_equal_single_variates(void **state) {
    (void)state;
    double uniform[ONSET_BLOCK], normal[ONSET_BLOCK];
    for (uint64_t round = 0; round < 200; round++) {
        const onset_draws draws = draws_for(round, 1 + round % ONSET_COLUMNS);
        onset_random_block()->uniform(&draws, 5, uniform);
        onset_random_block()->normal(&draws, 6, normal);
        for (size_t lane = 0; lane < ONSET_GROUP * draws.columns; lane++) {
            const onset_address at = onset_draws_lane(&draws, lane);
            assert_true(uniform[lane] == onset_random_uniform(&at, 5));
            assert_true(normal[lane] == onset_random_normal(&at, 6));
        }
    }
}

static void the_ziggurat_closes_with_a_layer_of_the_same_area(void **state) {
    (void)state;
    const double *edges = onset_ziggurat_edges(), top = edges[ONSET_LAYERS - 1];
    const double area = edges[0] * exp(-edges[1] * edges[1] / 2);
    assert_close(area, top * -expm1(-top * top / 2), 1e-9 * area);
}

static void assert_fits(const double *counts, const double *shares, size_t cells, double total) {
    double statistic = 0, freedom = -1;
    for (size_t k = 0; k < cells; k++) {
        if (shares[k] == 0) {
            assert_true(counts[k] == 0);
            continue;
        }
        statistic += pow(counts[k] - total * shares[k], 2) / (total * shares[k]);
        freedom++;
    }
    assert_true(gsl_cdf_chisq_Q(statistic, freedom) > 1e-4);
}

static void normals_pass_a_chi_squared_test(void **state) {
    (void)state;
    enum { CELLS = 2000, ROUNDS = 16000 };
    static double counts[CELLS], shares[CELLS];
    double normal[ONSET_BLOCK];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const onset_draws draws = draws_for(round, ONSET_COLUMNS);
        onset_random_block()->normal(&draws, 0, normal);
        for (size_t lane = 0; lane < ONSET_BLOCK; lane++)
            counts[(size_t)(CELLS * gsl_cdf_ugaussian_P(normal[lane]))]++;
    }
    for (size_t k = 0; k < CELLS; k++) shares[k] = 1.0 / CELLS;
    assert_fits(counts, shares, CELLS, (double)ROUNDS * ONSET_BLOCK);
}

static void tables_pick_rows_by_their_weights(void **state) {
    (void)state;
    enum { ROWS = 5, DRAWS = 200000 };
    const double rows[ROWS] = {0, 1, 2, 3, 4};
    const double shares[2][ROWS] = {{0.2, 0.2, 0.2, 0.2, 0.2}, {0.5, 0, 0.001, 0.299, 0.2}};
    static double picked[DRAWS];
    for (int weighted = 0; weighted < 2; weighted++) {
        onset_table table;
        double counts[ROWS] = {0};
        assert_int_equal(ONSET_OK,
                         onset_table_open(&table, rows, ROWS, 1, weighted ? shares[1] : NULL));
        assert_int_equal(ONSET_OK, onset_function_draw(&table.function, (onset_address){0}, DRAWS,
                                                       picked, &(onset_job){.threads = 2}));
        for (size_t i = 0; i < DRAWS; i++) counts[(size_t)picked[i]]++;
        assert_fits(counts, shares[weighted], ROWS, DRAWS);
        onset_table_close(&table);
    }
}

static void indices_of_a_large_table_are_even(void **state) {
    (void)state;
    enum { CELLS = 30, ROUNDS = 500 };
    const uint64_t bound = 3000000000;
    double counts[CELLS] = {0}, shares[CELLS];
    uint64_t indices[ONSET_BLOCK];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        const onset_draws draws = draws_for(round, ONSET_COLUMNS);
        onset_random_block()->indices(&draws, 0, bound, indices);
        for (size_t lane = 0; lane < ONSET_BLOCK; lane++) counts[indices[lane] * CELLS / bound]++;
    }
    for (size_t k = 0; k < CELLS; k++) shares[k] = 1.0 / CELLS;
    assert_fits(counts, shares, CELLS, (double)ROUNDS * ONSET_BLOCK);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_equal_single_variates),
        cmocka_unit_test(the_ziggurat_closes_with_a_layer_of_the_same_area),
        cmocka_unit_test(normals_pass_a_chi_squared_test),
        cmocka_unit_test(tables_pick_rows_by_their_weights),
        cmocka_unit_test(indices_of_a_large_table_are_even)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
