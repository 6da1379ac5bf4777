#include <gsl/gsl_errno.h>
#include <stdlib.h>

#include "graph/calculus.h"
#include "graph/program.h"
#include "testing.h"

enum { ROWS = 301 };

static onset_node input(onset_graph *graph, size_t number, bool finite) {
    return onset_graph_leaf(graph, ONSET_OP_INPUT, number, finite);
}

static bool agree(double a, double b, double tolerance) {
    return a == b || (isnan(a) && isnan(b)) || fabs(a - b) <= tolerance * fabs(a);
}

// With awkward values, in a block whose length is no multiple of any vector's.
static void every_operation_matches_its_definition(void **state) {
    (void)state;
    const double values[] = {0, 1, -1, 0.3, -2.5, 7, 1e-300, 700, INFINITY, -INFINITY, NAN};
    const size_t count = sizeof values / sizeof *values;
    double rows[ROWS][3], results[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        rows[i][0] = values[i % count];
        rows[i][1] = values[i / count % count];
        rows[i][2] = values[i % 7];
    }
    for (onset_op op = ONSET_OP_POW; !onset_op_is_random(op); op++) {
        onset_graph graph;
        onset_program program;
        onset_job job = {.threads = 1};
        assert_true(onset_graph_open(&graph));
        const onset_node a = input(&graph, 0, false), b = input(&graph, 1, false);
        const onset_node root = onset_graph_apply(&graph, op, a, b, input(&graph, 2, false));
        assert_int_equal(ONSET_OK, onset_program_lower(&program, &graph, 3, 0, &root, 1));
        assert_int_equal(ONSET_OK,
                         onset_function_map(&program.function, &rows[0][0], ROWS, results, &job));
        for (size_t i = 0; i < ROWS; i++) {
            double alone;
            program.function.evaluate_one(&program.function, rows[i], &alone, &job);
            assert_true(agree(alone, results[i], 0));
            assert_true(
                agree(onset_op_apply(op, rows[i][0], rows[i][1], rows[i][2]), alone, 4e-16));
        }
        onset_program_free(&program);
        onset_graph_close(&graph);
    }
}

static void equal_expressions_share_a_node(void **state) {
    (void)state;
    onset_graph graph;
    assert_true(onset_graph_open(&graph));
    const onset_node x = input(&graph, 0, true), y = input(&graph, 1, true),
                     wild = input(&graph, 2, false);
    const onset_node product = onset_graph_binary(&graph, ONSET_OP_MUL, x, y);
    assert_int_equal(product, onset_graph_binary(&graph, ONSET_OP_MUL, y, x));
    assert_int_equal(ONSET_ZERO, onset_graph_binary(&graph, ONSET_OP_MUL, product, ONSET_ZERO));
    assert_int_not_equal(ONSET_ZERO, onset_graph_binary(&graph, ONSET_OP_MUL, wild, ONSET_ZERO));
    onset_graph_close(&graph);
}

// The sum of x[i] * x[i + 1] along a ring, taken again and again.
static onset_node ring(onset_graph *graph, const onset_node *x, size_t size, size_t terms) {
    onset_node sum = ONSET_ZERO;
    for (size_t i = 0; i < terms; i++) {
        onset_node term = onset_graph_binary(graph, ONSET_OP_MUL, x[i % size], x[(i + 1) % size]);
        sum = onset_graph_binary(graph, ONSET_OP_ADD, sum, term);
    }
    return sum;
}

static void a_very_long_sum_is_differentiated_and_run(void **state) {
    (void)state;
    onset_graph graph;
    onset_program program;
    assert_true(onset_graph_open(&graph));
    const onset_node x[] = {input(&graph, 0, true), input(&graph, 1, true)};
    onset_node gradient[2];
    onset_graph_gradient(&graph, ring(&graph, x, 2, 300000), x, 2, gradient);
    assert_int_equal(ONSET_OK, onset_program_lower(&program, &graph, 2, 0, gradient, 2));
    double result[2];
    program.function.evaluate_one(&program.function, (double[]){2, 3}, result, &(onset_job){0});
    assert_true(result[0] == 900000 && result[1] == 600000);
    onset_program_free(&program);
    onset_graph_close(&graph);
}

static void differences_of_a_sparse_model_stay_sparse(void **state) {
    (void)state;
    enum { SIZE = 400 };
    onset_graph graph;
    onset_node x[SIZE], flipped[SIZE], differences[SIZE];
    assert_true(onset_graph_open(&graph));
    for (size_t i = 0; i < SIZE; i++) {
        x[i] = input(&graph, i, true);
        flipped[i] = onset_graph_unary(&graph, ONSET_OP_NEG, x[i]);
    }
    onset_graph_differences(&graph, ring(&graph, x, SIZE, SIZE), x, flipped, SIZE, differences);
    assert_false(graph.overflowed);
    assert_true(graph.count < (size_t)20 * SIZE);
    onset_graph_close(&graph);
}

int main(void) {
    gsl_set_error_handler_off();
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_operation_matches_its_definition),
                                       cmocka_unit_test(equal_expressions_share_a_node),
                                       cmocka_unit_test(a_very_long_sum_is_differentiated_and_run),
                                       cmocka_unit_test(differences_of_a_sparse_model_stay_sparse)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
