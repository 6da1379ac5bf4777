// cmocka, after the headers that it needs.
#ifndef ONSET_TESTS_TESTING_H
#define ONSET_TESTS_TESTING_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_close(expected, actual, tolerance)                                                  \
    assert_true(fabs((expected) - (actual)) <= (tolerance))

#endif
