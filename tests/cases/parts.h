// For a test program with several parts, of which its argument names one. It prints "ok" if that returns.
#pragma once

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "check.h"

struct part {
    const char* name;
    void (*run)(void);
};
#define PART(name) \
    { #name, name }

#define MAIN_WITH_PARTS(...)                                                     \
    int main(int argc, char** argv) {                                            \
        const struct part parts[] = {__VA_ARGS__};                               \
        for (size_t i = 0; argc == 2 && i < sizeof parts / sizeof *parts; i++) { \
            if (strcmp(argv[1], parts[i].name) != 0) continue;                   \
            parts[i].run();                                                      \
            return puts("ok") < 0;                                               \
        }                                                                        \
        return 2;                                                                \
    }

static inline double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

__attribute__((noipa, unused)) static void compute(double seconds) {
    const double end = cpu_time() + seconds;
    errno = EDOM;
    while (cpu_time() < end)
        for (int i = 0; i < 10000; i++) CHECK(*(volatile int*)&errno == EDOM);
}

static inline void on_a_thread(void* (*routine)(void*)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, NULL) == 0 && pthread_join(thread, NULL) == 0);
}
