// Computes in first() and second(), and prints the CPU seconds that each took by the thread's own clock.
//
//     shares periodic   takes turns, on a period of exactly 4 ms of CPU time, for 2 s
//     shares threads    runs first() on 3,000 threads, one after another, for 0.3 ms each, and then second() for 1 s
//     shares faults     causes 40,000 page faults in first() and 10,000 in second(), each on a thread of its own
//     shares stays      causes 10,000 page faults, says so, and waits for its input to end
#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static double seconds[2];
static int faults;

static double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void work(double until, double* taken) {
    const double start = cpu_time();
    if (faults != 0) {
        const size_t page = getpagesize();
        volatile char* memory = mmap(NULL, faults * page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(memory != MAP_FAILED);
        madvise((void*)memory, faults * page, MADV_NOHUGEPAGE);
        for (int i = 0; i < faults; i++) (void)memory[i * page];
    }
    while (cpu_time() < until)
        for (int i = 0; i < 100000; i++) __asm__ volatile("");
    *taken += cpu_time() - start;
}

__attribute__((noipa)) static void first(double until) { work(until, &seconds[0]); }
__attribute__((noipa)) static void second(double until) { work(until, &seconds[1]); }

static void* run_briefly(void* function) {
    ((void (*)(double))function)(cpu_time() + 0.0003);
    return NULL;
}

static void on_a_thread(void (*function)(double)) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run_briefly, function) == 0 && pthread_join(thread, NULL) == 0);
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    if (strcmp(argv[1], "periodic") == 0) {
        const double start = cpu_time();
        for (int i = 0; i < 500; i++) {
            first(start + 0.004 * i + 0.003);
            second(start + 0.004 * (i + 1));
        }
    } else if (strcmp(argv[1], "threads") == 0) {
        for (int i = 0; i < 3000; i++) on_a_thread(first);
        second(cpu_time() + 1);
    } else if (strcmp(argv[1], "faults") == 0) {
        faults = 40000;
        on_a_thread(first);
        faults = 10000;
        on_a_thread(second);
    } else {
        faults = 10000;
        first(0);
        puts("ready");
        fflush(stdout);
        while (getchar() != EOF) continue;
    }
    printf("%f %f\n", seconds[0], seconds[1]);
    return 0;
}
