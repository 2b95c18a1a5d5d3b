/* No MPI. While a second thread computes in spin(), the main thread blocks for 100 ms in each of 8 calls that a signal
 * handler would cut short even with SA_RESTART; each must run its full time. Main thread: 1 call each of nanosleep,
 * usleep, clock_nanosleep, poll, select, epoll_wait, sem_timedwait and a raw nanosleep system call: at least 0.8 s
 * of wall time and almost no CPU time. The second thread has nearly all the CPU time, in spin(). */
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#define FULL_WAIT(c)                \
    do {                            \
        const double t0 = now();    \
        CHECK(c);                   \
        CHECK(now() - t0 >= 0.099); \
    } while (0)

static atomic_int stop;

static double now(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static void* spin(void* unused) {
    while (!stop) continue;
    return unused;
}

static int semaphore_times_out(void) {
    sem_t never;
    struct timespec until;
    sem_init(&never, 0, 0);
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += 100000000;
    if (until.tv_nsec >= 1000000000) until.tv_sec++, until.tv_nsec -= 1000000000;
    return sem_timedwait(&never, &until) == -1 && errno == ETIMEDOUT;
}

int main(void) {
    const struct timespec tenth = {0, 100000000};
    struct timeval timeout = {0, 100000};
    struct epoll_event event;
    const int epoll = epoll_create1(0);
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
    FULL_WAIT(nanosleep(&tenth, NULL) == 0);
    FULL_WAIT(usleep(100000) == 0);
    FULL_WAIT(clock_nanosleep(CLOCK_MONOTONIC, 0, &tenth, NULL) == 0);
    FULL_WAIT(poll(NULL, 0, 100) == 0);
    FULL_WAIT(select(0, NULL, NULL, NULL, &timeout) == 0);
    FULL_WAIT(epoll_wait(epoll, &event, 1, 100) == 0);
    FULL_WAIT(semaphore_times_out());
    FULL_WAIT(syscall(SYS_nanosleep, &tenth, NULL) == 0);
    stop = 1;
    pthread_join(thread, NULL);
    puts("ok");
    return 0;
}
