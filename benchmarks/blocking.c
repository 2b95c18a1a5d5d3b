/* Prints the least nanoseconds that each kind of call took, when it did not have to wait. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { rounds = 300, calls = 2000 };
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t recursive = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static sem_t semaphore;
static int ends[2];
static volatile long sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void by_mutex(void) { sink = pthread_mutex_lock(&mutex) + pthread_mutex_unlock(&mutex); }
static void by_recursive(void) { sink = pthread_mutex_lock(&recursive) + pthread_mutex_unlock(&recursive); }
static void by_rwlock(void) { sink = pthread_rwlock_rdlock(&shared) + pthread_rwlock_unlock(&shared); }
static void by_semaphore(void) { sink = sem_wait(&semaphore) + sem_post(&semaphore); }

static void by_pipe(void) {
    char byte = 0;
    sink = write(ends[1], &byte, 1);
    sink = read(ends[0], &byte, 1);
}

static void print_least(const char* name, void (*call)(void)) {
    double least = 1e18;
    for (int round = 0; round < rounds; round++) {
        const double start = now();
        for (int i = 0; i < calls; i++) call();
        const double time = (now() - start) / calls;
        if (time < least) least = time;
    }
    printf("%s %.2f\n", name, least);
}

static void* nothing(void* unused) { return unused; }

int main(void) {
    pthread_t thread; /* glibc's locks are cheaper until there has been a second one */
    if (pthread_create(&thread, NULL, nothing, NULL) != 0 || pthread_join(thread, NULL) != 0 || pipe(ends) != 0)
        return 1;
    sem_init(&semaphore, 0, 1);
    pthread_mutex_lock(&recursive);
    print_least("mutex", by_mutex);
    print_least("recursive", by_recursive);
    print_least("rwlock", by_rwlock);
    print_least("semaphore", by_semaphore);
    print_least("pipe", by_pipe);
}
