#include <stdatomic.h>

#include "core/parallel.h"
#include "testing.h"

enum { TASKS = 500 };

static onset_status count_visit(void *shared, size_t task, void *workspace, onset_job *job) {
    (void)workspace, (void)job;
    ((atomic_int *)shared)[task]++;
    return ONSET_OK;
}

static void every_task_runs_once(void **state) {
    (void)state;
    atomic_int visits[TASKS] = {0};
    onset_tasks tasks = {.count = TASKS, .run = count_visit, .shared = visits};
    assert_int_equal(ONSET_OK, onset_parallel(&tasks, &(onset_job){.threads = 7}));
    for (size_t task = 0; task < TASKS; task++) assert_int_equal(1, visits[task]);
}

// Task 3 fails only after a later one has.
static onset_status fail_late(void *shared, size_t task, void *workspace, onset_job *job) {
    (void)workspace;
    atomic_bool *later_failed = shared;
    while (task == 3 && !*later_failed) ONSET_TRY(onset_job_poll(job));
    if (task != 3 && task != 9) return ONSET_OK;
    *later_failed = true;
    job->failure.position = task;
    return onset_job_refuse(job, "failed");
}

static void the_lowest_failure_is_reported(void **state) {
    (void)state;
    atomic_bool later_failed = false;
    onset_tasks tasks = {.count = TASKS, .run = fail_late, .shared = &later_failed};
    onset_job job = {.threads = 3};
    assert_int_equal(ONSET_REFUSED, onset_parallel(&tasks, &job));
    assert_int_equal(3, job.failure.position);
}

static onset_status run_forever(void *shared, size_t task, void *workspace, onset_job *job) {
    (void)shared, (void)task, (void)workspace;
    for (;;) ONSET_TRY(onset_job_poll(job));
}

static bool give_up_soon(void *watcher, double progress) {
    (void)progress;
    return ++*(int *)watcher < 100;
}

static void an_interrupt_stops_every_thread(void **state) {
    (void)state;
    int polls = 0;
    onset_tasks tasks = {.count = TASKS, .run = run_forever};
    onset_job job = {.threads = 4, .watch = give_up_soon, .watcher = &polls};
    assert_int_equal(ONSET_INTERRUPTED, onset_parallel(&tasks, &job));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_task_runs_once),
                                       cmocka_unit_test(the_lowest_failure_is_reported),
                                       cmocka_unit_test(an_interrupt_stops_every_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
