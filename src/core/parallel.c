#include "core/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    const onset_tasks *tasks;
    onset_job *job;
    atomic_size_t next, finished, first_failed;
    atomic_bool interrupted;
    pthread_mutex_t lock;
    pthread_cond_t helper_done;
    size_t helpers_running;
} crew;

typedef struct {
    crew *team;
    pthread_t thread;
    bool leader;
    void *workspace;
    size_t task;
    onset_status status;
    onset_job job;
} worker;

static void consult_owner(crew *team) {
    const onset_tasks *tasks = team->tasks;
    team->job->progress = tasks->progress ? tasks->progress(tasks->shared)
                                          : (double)team->finished / (double)tasks->count;
    if (!team->interrupted && onset_job_poll(team->job) != ONSET_OK) team->interrupted = true;
}

static bool watch_team(void *watcher, double progress) {
    (void)progress;
    worker *self = watcher;
    if (self->leader) consult_owner(self->team);
    return !self->team->interrupted && self->task <= self->team->first_failed;
}

static void work(worker *self) {
    crew *team = self->team;
    const onset_tasks *tasks = team->tasks;
    while ((self->task = team->next++) < tasks->count) {
        self->status = onset_job_poll(&self->job);
        if (self->status == ONSET_OK)
            self->status = tasks->run(tasks->shared, self->task, self->workspace, &self->job);
        if (self->status != ONSET_OK) {
            pthread_mutex_lock(&team->lock);
            if (self->task < team->first_failed) team->first_failed = self->task;
            pthread_mutex_unlock(&team->lock);
            return;
        }
        team->finished++;
    }
}

static void *help(void *argument) {
    worker *self = argument;
    work(self);
    pthread_mutex_lock(&self->team->lock);
    self->team->helpers_running--;
    pthread_cond_signal(&self->team->helper_done);
    pthread_mutex_unlock(&self->team->lock);
    return NULL;
}

// Only the leader can learn of an interrupt, so it keeps asking while it waits.
static void await_helpers(crew *team) {
    const long second = 1000000000, interval = second / 50;
    pthread_mutex_lock(&team->lock);
    while (team->helpers_running > 0) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + interval) / second;
        until.tv_nsec = (until.tv_nsec + interval) % second;
        pthread_cond_timedwait(&team->helper_done, &team->lock, &until);
        consult_owner(team);
    }
    pthread_mutex_unlock(&team->lock);
}

// Returns how many workers are ready. Fewer than asked for only makes the job slower.
static size_t hire(crew *team, worker *workers, size_t wanted) {
    size_t hired = 0;
    pthread_mutex_lock(&team->lock);
    for (; hired < wanted; hired++) {
        worker *next = &workers[hired];
        *next = (worker){
            .team = team,
            .leader = hired == 0,
            .workspace = onset_allocate(1, team->tasks->workspace_bytes),
            .job = {.threads = 1, .watch = watch_team, .watcher = next, .host = team->job->host},
        };
        if (!next->workspace || (hired > 0 && pthread_create(&next->thread, NULL, help, next))) {
            free(next->workspace);
            break;
        }
        team->helpers_running = hired;
    }
    pthread_mutex_unlock(&team->lock);
    return hired;
}

onset_status onset_parallel(const onset_tasks *tasks, onset_job *job) {
    size_t wanted = tasks->serial || job->threads == 0 ? 1 : job->threads;
    if (wanted > tasks->count) wanted = tasks->count;
    if (wanted == 0) return ONSET_OK;
    worker *workers = onset_allocate(wanted, sizeof *workers);
    if (!workers) return ONSET_NO_MEMORY;

    crew team = {.tasks = tasks,
                 .job = job,
                 .first_failed = SIZE_MAX,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .helper_done = PTHREAD_COND_INITIALIZER};
    size_t hired = hire(&team, workers, wanted);
    if (hired > 0) work(&workers[0]);
    await_helpers(&team);

    onset_status status = hired > 0 ? ONSET_OK : ONSET_NO_MEMORY;
    for (size_t i = 0; i < hired; i++) {
        if (i > 0) pthread_join(workers[i].thread, NULL);
        if (workers[i].status != ONSET_OK && workers[i].task == team.first_failed) {
            status = workers[i].status;
            onset_job_clear(job);
            job->failure = workers[i].job.failure;
        } else {
            onset_job_clear(&workers[i].job);
        }
        free(workers[i].workspace);
    }
    free(workers);
    return team.interrupted ? ONSET_INTERRUPTED : status;
}

size_t onset_core_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}
