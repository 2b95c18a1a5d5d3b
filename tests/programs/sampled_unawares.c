// Does what a sampler could disturb, computing meanwhile, and prints "ok" if it noticed nothing. The argument names
// one of its parts.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "parts.h"

static const struct timespec no_wait = {0, 0};
static volatile sig_atomic_t handled;
static volatile sig_atomic_t done;
static char* volatile handler_frame;
static sigjmp_buf recovery;

static void* compute_briefly(void* unused) {
    compute(0.01);
    return unused;
}

static int is_blocked(int number) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, number);
}

static sigset_t block_all(void) {
    sigset_t all;
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);
    return all;
}

static void count(int number) {
    handler_frame = __builtin_frame_address(0);
    handled += is_blocked(number);
}

static void own_handler(void) {
    struct sigaction action = {.sa_handler = count}, before;
    CHECK(sigaction(SIGURG, &action, &before) == 0 && before.sa_handler == SIG_DFL);
    compute(0.03);
    CHECK(handled == 0 && raise(SIGURG) == 0 && handled == 1);
    const sigset_t all = block_all();
    CHECK(kill(getpid(), SIGURG) == 0);
    compute(0.03);
    CHECK(handled == 1 && sigprocmask(SIG_UNBLOCK, &all, NULL) == 0 && handled == 2);
    action.sa_flags = SA_RESETHAND;
    CHECK(sigaction(SIGURG, &action, NULL) == 0);
    compute(0.03);
    CHECK(raise(SIGURG) == 0 && raise(SIGURG) == 0 && handled == 3);
    CHECK(signal(SIGURG, SIG_IGN) == SIG_DFL && signal(SIGURG, SIG_DFL) == SIG_IGN);
}

static void* compute_blocked(void* unused) {
    CHECK(is_blocked(SIGURG));
    compute(0.1);
    return unused;
}

static void all_blocked(void) {
    const sigset_t all = block_all();
    sigset_t none, pending;
    sigemptyset(&none);
    struct pollfd signals = {signalfd(-1, &all, 0), POLLIN};
    on_a_thread(compute_blocked);
    compute_blocked(NULL);
    CHECK(sigpending(&pending) == 0 && !sigismember(&pending, SIGURG) && poll(&signals, 1, 0) == 0);
    CHECK(ppoll(NULL, 0, &(struct timespec){0, 1000000}, &none) == 0);
    CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0 && !is_blocked(SIGURG));
}

static void waits_for_it(void) {
    const sigset_t all = block_all();
    for (int i = 0; i < 2; i++) {
        siginfo_t signal;
        CHECK(sigqueue(getpid(), SIGURG, (union sigval){.sival_int = 7}) == 0);
        compute(0.02);
        CHECK(sigtimedwait(&all, &signal, &no_wait) == SIGURG && signal.si_value.sival_int == 7);
        compute(0.02);
        CHECK(sigtimedwait(&all, NULL, &no_wait) == -1);
    }
}

static void compute_in_handler(int number) {
    count(number);
    compute(0.02);
}

static void own_stacks(void) {
    const struct sigaction action = {.sa_handler = compute_in_handler, .sa_flags = SA_ONSTACK};
    const stack_t none = {.ss_flags = SS_DISABLE};
    const size_t page = getpagesize();
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    count(SIGUSR1);  // so that nothing is bound lazily on a small stack
    for (size_t size = 8192; size <= 65536; size *= 2) {
        char* guarded = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(mprotect(guarded, page, PROT_NONE) == 0);
        const stack_t stack = {.ss_sp = guarded + page, .ss_size = size};
        stack_t before;
        compute(0.01);
        CHECK(sigaltstack(&stack, &before) == 0 && before.ss_flags == SS_DISABLE);
        CHECK(raise(SIGUSR1) == 0 && (size_t)(handler_frame - (char*)stack.ss_sp) < size);
        CHECK(sigaltstack(&none, &before) == 0 && before.ss_sp == stack.ss_sp);
        CHECK(munmap(guarded, page + size) == 0);
    }
    compute(0.05);
}

static void recover(int number) { siglongjmp(recovery, number); }

static void own_faults(void) {
    volatile char* closed = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(signal(SIGSEGV, recover) != SIG_ERR);
    while (cpu_time() < 0.1)
        if (sigsetjmp(recovery, 1) == 0) CHECK(*closed == 1);
    CHECK(!is_blocked(SIGURG) && !is_blocked(SIGSEGV));
}

static void* start_threads(void* unused) {
    for (int i = 0; i < 10; i++) on_a_thread(compute_briefly);
    done = 1;
    return unused;
}

static void lowest_descriptor(void) {
    const int lowest = dup(0);
    pthread_t thread;
    CHECK(close(lowest) == 0 && pthread_create(&thread, NULL, start_threads, NULL) == 0);
    while (!done) CHECK(dup(0) == lowest && close(lowest) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void no_descriptors(void) {
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    on_a_thread(compute_briefly);
    compute(0.1);
}

static void* spin(void* unused) {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    for (;;) __asm__ volatile("");
    return unused;
}

static void cancels(void) {
    for (int i = 0; i < 10; i++) {
        pthread_t thread;
        void* result;
        CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
        compute(0.006);
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
    }
}

static void replace_self(int number) {
    (void)number;
    compute(0.02);
    execle("/proc/self/exe", "again", "unblocks", (char*)NULL, (char*[]){NULL});
}

// In a handler that blocks everything, even what glibc keeps for itself, a sample stays pending.
static void executes(void) {
    pid_t child;
    int status;
    compute(0.02);
    CHECK(posix_spawnp(&child, "true", NULL, NULL, (char*[]){"true", NULL}, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    struct sigaction action = {.sa_handler = replace_self};
    memset(&action.sa_mask, 0xff, sizeof action.sa_mask);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    raise(SIGUSR1);
    exit(1);
}

static void unblocks(void) {
    sigset_t none;
    sigemptyset(&none);
    CHECK(sigprocmask(SIG_SETMASK, &none, NULL) == 0);
}

static void* finish(void* unused) {
    compute(0.03);
    puts("ok");
    return unused;
}

static void main_ends_first(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, finish, NULL) == 0);
    pthread_exit(NULL);
}

MAIN_WITH_PARTS(PART(own_handler), PART(all_blocked), PART(waits_for_it), PART(own_stacks), PART(own_faults),
                PART(no_descriptors), PART(cancels), PART(executes), PART(unblocks), PART(main_ends_first),
                PART(lowest_descriptor))
