// What a sample costs with 20 frames on the stack. Run it under `parscope run --rate 1000`, or under another sampler.
//
// handler_ns is the mean of direct calls of the sampler's handler, with all that it does now and then. stall_ns is the
// median time for which a real sample stops the thread, which is mostly the kernel's and the hypervisor's.
#define _GNU_SOURCE
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { sample_signal = 32, frames = 20, bursts = 400, calls_in_burst = 256, stalls = 1000 };

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int by_size(const void* a, const void* b) {
    return (*(const int64_t*)a > *(const int64_t*)b) - (*(const int64_t*)a < *(const int64_t*)b);
}

static int64_t median(int64_t* values, size_t count) {
    qsort(values, count, sizeof *values, by_size);
    return values[count / 2];
}

// By system calls, since libc's functions show what the program has set.
__attribute__((noipa)) static void measure(void) {
    struct {
        void (*handler)(int, siginfo_t*, void*);
        uint64_t rest[3];
    } action;
    syscall(SYS_rt_sigaction, sample_signal, NULL, &action, 8);

    static int64_t gaps[stalls];
    for (int64_t count = 0, last = now(), time; count < stalls; last = time)
        if ((time = now()) - last > 1000) gaps[count++] = time - last;
    if (action.handler == NULL) {
        printf("{\"stall_ns\": %ld}\n", median(gaps, stalls));
        return;
    }

    static int64_t times[bursts];
    const uint64_t all = ~UINT64_C(0);
    siginfo_t signal = {.si_signo = sample_signal, .si_code = POLL_IN};
    ucontext_t context;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8);
    getcontext(&context);
    for (volatile int burst = 0; burst < bursts; burst++) {
        const int64_t start = now();
        for (int i = 0; i < calls_in_burst; i++) action.handler(sample_signal, &signal, &context);
        times[burst] = (now() - start) / calls_in_burst;
        usleep(2000);  // for the collector to keep up
    }
    printf("{\"handler_ns\": %ld, \"stall_ns\": %ld}\n", median(times, bursts), median(gaps, stalls));
}

__attribute__((noipa)) static void descend(void) {
    static void* stack[frames];
    if (backtrace(stack, frames) < frames - 1) {
        descend();
    } else {
        measure();
    }
    __asm__ volatile("");
}

int main(void) {
    descend();
    return 0;
}
