// `lives KIND COUNT [pinned]` does one thing COUNT times, and prints the microseconds that each took.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char* const nothing[] = {"/bin/true", NULL};
static int there[2], back[2];
static volatile double sink;

static void check(int holds) {
    if (!holds) abort();
}

static double microseconds(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e6 + time.tv_nsec * 1e-3;
}

static void spawn(void) {
    pid_t child;
    check(posix_spawn(&child, nothing[0], NULL, NULL, nothing, environ) == 0 && waitpid(child, NULL, 0) == child);
}

static void fork_only(void) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    check(waitpid(child, NULL, 0) == child);
}

static void* work(void* unused) {
    for (int i = 0; i < 2000; i++) sink += i;
    return unused;
}

static void brief_thread(void) {
    pthread_t thread;
    check(pthread_create(&thread, NULL, work, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

static void* echo(void* unused) {
    for (char byte; read(there[0], &byte, 1) == 1;) check(write(back[1], &byte, 1) == 1);
    return unused;
}

static void round_trip(void) {
    char byte = 0;
    check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

int main(int argc, char** argv) {
    check(argc >= 3);
    if (argc > 3) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu(), &one);
        check(sched_setaffinity(0, sizeof one, &one) == 0);
    }
    void (*const step)(void) = strcmp(argv[1], "spawn") == 0    ? spawn
                               : strcmp(argv[1], "fork") == 0   ? fork_only
                               : strcmp(argv[1], "thread") == 0 ? brief_thread
                                                                : round_trip;
    pthread_t partner;
    if (step == round_trip)
        check(pipe(there) == 0 && pipe(back) == 0 && pthread_create(&partner, NULL, echo, NULL) == 0);
    const long count = atol(argv[2]);
    const double start = microseconds();
    for (long i = 0; i < count; i++) step();
    printf("%f\n", (microseconds() - start) / count);
    return 0;
}
