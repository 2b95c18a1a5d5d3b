/* No MPI. Computes for 0.3 s of CPU time in each of three places; the argument 1, 2 or 3 runs one alone.
 * 1: a thread with the smallest legal stack and about 2 KiB of it left. 2: at the bottom of 50001 nested descend()
 * calls. 3: a coroutine on a heap stack, entered 20000 times. Right values: on_small_stack, descend and on_coroutine
 * each hold about a third of the CPU time; descend counts once per sample, and a stack cut short is marked as cut. */
#define _GNU_SOURCE
#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <ucontext.h>

#include "check.h"

static ucontext_t caller, coroutine;
static volatile int entries;

static double cpu_time(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

__attribute__((noinline)) static void compute_until(double end) {
    while (cpu_time() < end)
        for (volatile int i = 0; i < 2000; i++) continue;
}

static void* on_small_stack(void* unused) {
    pthread_attr_t attributes;
    void* lowest;
    size_t size;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0 &&
          pthread_attr_getstack(&attributes, &lowest, &size) == 0);
    pthread_attr_destroy(&attributes);
    const double end = cpu_time() + 0.3;
    const size_t left = (size_t)((char*)__builtin_frame_address(0) - (char*)lowest);
    CHECK(left > 2048);
    volatile char* ballast = alloca(left - 2048);
    ballast[0] = 1;
    compute_until(end);
    return ballast[0] == 1 ? unused : (void*)1;
}

__attribute__((noinline)) static int descend(int levels) {
    volatile int one = 1;
    if (levels == 0) {
        compute_until(cpu_time() + 0.3);
        return one;
    }
    const int below = descend(levels - 1);
    return below + one;
}

static void on_coroutine(void) {
    const double start = cpu_time();
    for (;;) {
        compute_until(start + 0.3 * ++entries / 20000);
        swapcontext(&coroutine, &caller);
    }
}

int main(int argc, char** argv) {
    const int only = argc > 1 ? atoi(argv[1]) : 0;
    if (only == 0 || only == 1) {
        pthread_attr_t attributes;
        pthread_t thread;
        void* result;
        pthread_attr_init(&attributes);
        CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
        CHECK(pthread_create(&thread, &attributes, on_small_stack, NULL) == 0);
        CHECK(pthread_join(thread, &result) == 0 && result == NULL);
    }
    if (only == 0 || only == 2) CHECK(descend(50000) == 50001);
    if (only == 0 || only == 3) {
        CHECK(getcontext(&coroutine) == 0);
        coroutine.uc_stack.ss_size = 32768;
        CHECK((coroutine.uc_stack.ss_sp = malloc(32768)) != NULL);
        makecontext(&coroutine, on_coroutine, 0);
        while (entries < 20000) swapcontext(&caller, &coroutine);
    }
    puts("ok");
    return 0;
}
