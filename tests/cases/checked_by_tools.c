// For the sanitizers and valgrind. The part `is_correct` has threads, blocks, files, a library and a child; each other
// has one error.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parts.h"

static void* volatile block;
static volatile int shared;

static void* work(void* unused) {
    for (const double end = cpu_time() + 0.02; cpu_time() < end;)
        for (volatile long i = 0; i < 100000; i++) continue;
    char* volatile room = calloc(100000, 1);
    const int file = open("/dev/zero", O_RDWR);
    CHECK(read(file, room, 100) == 100 && write(file, room, 100) == 100 && close(file) == 0);
    free(room);
    return unused;
}

static void in_threads(void* (*routine)(void*)) {
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) CHECK(pthread_create(&threads[i], NULL, routine, NULL) == 0);
    for (int i = 0; i < 4; i++) CHECK(pthread_join(threads[i], NULL) == 0);
}

static void note(int number) { shared = number; }

static void is_correct(void) {
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_ONSTACK};
    int status;
    in_threads(work);
    CHECK(dlopen("libresolv.so.2", RTLD_NOW) != NULL);
    in_threads(work);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0 && shared == SIGUSR1);
    if (fork() == 0) work(NULL), _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

static void* add(void* unused) {
    shared++;
    usleep(20000);
    return unused;
}

static void races(void) { in_threads(add); }

static void overruns(void) {
    block = malloc(100000);
    CHECK(read(open("/dev/zero", O_RDONLY), block, 100001 + shared) > 0);
}

static void* lose(void* unused) {
    block = malloc(100000);
    return block = unused;
}

static void leaks(void) { on_a_thread(lose); }

static void reads_unset(void) {
    block = malloc(100000);
    if (*(int*)block == 7) puts("seven");
}

static void overflows(void) {
    shared = 1;
    shared += 0x7fffffff;
}

static void faults(void) { *(volatile int*)block = 1; }

MAIN_WITH_PARTS(PART(is_correct), PART(races), PART(overruns), PART(leaks), PART(reads_unset), PART(overflows),
                PART(faults))
