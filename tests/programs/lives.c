// Threads and processes that are brief or switch often. The first three print the CPU seconds of first() and second().
//
//     lives threads     runs first() on 20,000 threads, one after another, for 40 us each, and then second() as long
//     lives processes   runs first() in 800 forked children for 1 ms each, and then second() as long
//     lives switches    runs first() between 20,000 messages to another thread; with `calms`, then second() alone
//     lives stopped     is stopped and continued while 400 threads are blocked, and prints how many calls failed
//     lives awaits      likewise, but waits for its input to end. Its threads have timers like the sampler's on a CPU
//                       without a regular tick, which can come due in the kernel
#define _GNU_SOURCE
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { sample_signal = 32 };

static double* seconds;
static long rounds_a_microsecond;
static int there[2], back[2];
static atomic_int polling, interrupted;

static double cpu_time(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline)) void work(long rounds, double* taken) {
    const double start = cpu_time();
    for (unsigned long value = 1; rounds > 0; rounds--) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
    *taken += cpu_time() - start;
}

__attribute__((noipa)) static void first(long microseconds) { work(microseconds * rounds_a_microsecond, &seconds[0]); }
__attribute__((noipa)) static void second(long microseconds) { work(microseconds * rounds_a_microsecond, &seconds[1]); }

static void* run_briefly(void* unused) {
    first(40);
    return unused;
}

static void* echo(void* unused) {
    for (char byte; read(there[0], &byte, 1) == 1;) CHECK(write(back[1], &byte, 1) == 1);
    return unused;
}

// So many entries keep it in the kernel for a while before it blocks.
static void* poll_long(void* has_timer) {
    struct sigevent event = {.sigev_signo = sample_signal, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = syscall(SYS_gettid);
    int timer = 0;
    if (has_timer != NULL)
        CHECK(syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0 &&
              syscall(SYS_timer_settime, timer, 0, &(struct itimerspec){{0, 0}, {0, 1000}}, NULL) == 0);
    struct pollfd entries[900];
    for (int i = 0; i < 900; i++) entries[i] = (struct pollfd){there[0], POLLIN, 0};
    polling++;
    if (syscall(SYS_ppoll, entries, 900L, NULL, NULL, 0L) < 0 && errno == EINTR) interrupted++;
    return NULL;
}

static void ignore(int signal) { (void)signal; }

// glibc refuses to, so the kernel is given the action of another signal.
static void handle_sample_signal(void) {
    long action[4];
    CHECK(signal(SIGUSR1, ignore) != SIG_ERR && syscall(SYS_rt_sigaction, SIGUSR1, NULL, action, 8) == 0 &&
          syscall(SYS_rt_sigaction, sample_signal, action, NULL, 8) == 0);
}

static void be_stopped(void) {
    const pid_t child = fork();
    if (child == 0) _exit(kill(getppid(), SIGSTOP) != 0 || usleep(100000) != 0 || kill(getppid(), SIGCONT) != 0);
    CHECK(waitpid(child, NULL, 0) == child);
}

static void await_end_of_input(void) {
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) continue;
}

static void block_threads(int awaits) {
    if (awaits) handle_sample_signal();
    enum { count = 400 };
    pthread_t threads[count];
    for (int i = 0; i < count; i++) CHECK(pthread_create(&threads[i], NULL, poll_long, awaits ? &polling : NULL) == 0);
    while (polling < count) usleep(1000);
    usleep(100000);
    (awaits ? await_end_of_input : be_stopped)();
    CHECK(usleep(100000) == 0 && write(there[1], "", 1) == 1);
    for (int i = 0; i < count; i++) CHECK(pthread_join(threads[i], NULL) == 0);
    printf("%d\n", interrupted);
}

int main(int argc, char** argv) {
    seconds = mmap(NULL, 2 * sizeof *seconds, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(argc >= 2 && seconds != MAP_FAILED && pipe(there) == 0 && pipe(back) == 0);
    double trial = 0;
    work(5000000, &trial);
    rounds_a_microsecond = 5 / trial + 1;
    pthread_t thread;
    if (strcmp(argv[1], "threads") == 0) {
        for (int i = 0; i < 20000; i++)
            CHECK(pthread_create(&thread, NULL, run_briefly, NULL) == 0 && pthread_join(thread, NULL) == 0);
        second(800000);
    } else if (strcmp(argv[1], "processes") == 0) {
        for (int i = 0; i < 800; i++) {
            const pid_t child = fork();
            if (child == 0) first(1000), _exit(0);
            CHECK(waitpid(child, NULL, 0) == child);
        }
        second(800000);
    } else if (strcmp(argv[1], "switches") == 0) {
        CHECK(pthread_create(&thread, NULL, echo, NULL) == 0);
        second(100000);
        char byte = 0;
        for (int i = 0; i < 20000; i++) {
            first(40);
            CHECK(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
        }
        if (argc > 2) second(700000);
    } else {
        block_threads(strcmp(argv[1], "awaits") == 0);
        return 0;
    }
    printf("%f %f\n", seconds[0], seconds[1]);
    return 0;
}
