/* No MPI. Three phases of 0.3 s CPU time each; the argument 1, 2 or 3 runs one alone. 1: counts its own SIGPROF ticks
 * (one per 100 ms). 2: blocks every signal, sends itself SIGUSR1, and must collect that and nothing else. 3: resets
 * every signal to its default action and must survive. Right values: own_profiling_timer, all_signals_blocked and
 * all_signals_default each hold a third of the 0.9 s of CPU time; time that was not sampled is reported as such. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

static volatile sig_atomic_t ticks;

static void count_tick(int signal_number) { (void)signal_number, ticks++; }

static double cpu_time(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec + t.tv_nsec * 1e-9;
}

static void compute(void) {
    const double end = cpu_time() + 0.3;
    while (cpu_time() < end)
        for (volatile int i = 0; i < 100000; i++) continue;
}

__attribute__((noinline)) static void own_profiling_timer(void) {
    struct sigaction action = {.sa_handler = count_tick}, before;
    const struct itimerval on = {{0, 100000}, {0, 100000}}, off = {{0, 0}, {0, 0}};
    CHECK(sigaction(SIGPROF, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    CHECK(setitimer(ITIMER_PROF, &on, NULL) == 0);
    compute();
    CHECK(setitimer(ITIMER_PROF, &off, NULL) == 0);
    CHECK(ticks >= 1 && ticks <= 5);
}

__attribute__((noinline)) static void all_signals_blocked(void) {
    const struct timespec no_wait = {0, 0};
    sigset_t all, before;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, &before) == 0);
    CHECK(kill(getpid(), SIGUSR1) == 0);
    compute();
    CHECK(sigtimedwait(&all, NULL, &no_wait) == SIGUSR1);
    CHECK(sigtimedwait(&all, NULL, &no_wait) == -1);
    CHECK(sigprocmask(SIG_SETMASK, &before, NULL) == 0);
}

__attribute__((noinline)) static void all_signals_default(void) {
    for (int s = 1; s <= SIGRTMAX; s++) signal(s, SIG_DFL);
    compute();
    CHECK(signal(SIGPROF, SIG_DFL) == SIG_DFL);
}

int main(int argc, char** argv) {
    const int only = argc > 1 ? atoi(argv[1]) : 0;
    if (only == 0 || only == 1) own_profiling_timer();
    if (only == 0 || only == 2) all_signals_blocked();
    if (only == 0 || only == 3) all_signals_default();
    puts("ok");
    return 0;
}
