// Computes for 0.4 s in a thread that `pthread_create` does not start: with `c11` one of C11, else a timer's.
// It first prints whether a second copy of libc finds its first key for threads' data unused.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <threads.h>
#include <time.h>

#include "check.h"

static sem_t done;

__attribute__((noipa)) static int compute(void* unused) {
    for (struct timespec used = {0}; used.tv_nsec < 400000000; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used))
        for (volatile int i = 0; i < 100000; i++) continue;
    sem_post(&done);
    return 42;
}

static void notified(union sigval unused) { compute(NULL); }

int main(int argc, char** argv) {
    void* other = dlmopen(LM_ID_NEWLM, "libc.so.6", RTLD_NOW);
    pthread_key_t key;
    CHECK(((int (*)(pthread_key_t*, void*))dlsym(other, "pthread_key_create"))(&key, NULL) == 0);
    printf("unused %d\n", ((void* (*)(pthread_key_t))dlsym(other, "pthread_getspecific"))(key) == NULL);

    sem_init(&done, 0, 0);
    if (strcmp(argv[1], "c11") == 0) {
        thrd_t thread;
        int result = 0;
        CHECK(thrd_create(&thread, compute, NULL) == thrd_success && thrd_join(thread, &result) == thrd_success);
        printf("result %d\n", result);
    } else {
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = notified};
        CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
        CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1000}}, NULL) == 0);
        sem_wait(&done);
    }
    return 0;
}
