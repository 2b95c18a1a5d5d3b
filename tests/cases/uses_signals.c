// Uses signals in ways that a sampler could disturb, computing meanwhile. The argument names one of its parts.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <execinfo.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parts.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static volatile sig_atomic_t handled;
static sigjmp_buf recovery;

static void count(int number) { handled += number != 0; }

static int is_blocked(int number) {
    sigset_t mask;
    CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, number);
}

static void sleeps(void) {
    compute(0.02);
    if (fork() == 0) usleep(30000), kill(getppid(), SIGURG), _exit(0);
    CHECK(nanosleep(&(struct timespec){0, 150000000}, NULL) == 0);
}

static void inherits(void) { CHECK(signal(SIGURG, SIG_DFL) == SIG_IGN && is_blocked(SIGURG)); }

static void executes(void) {
    char* arguments[] = {"again", "inherits", NULL};
    pid_t child;
    int status;
    CHECK(sigignore(SIGURG) == 0 && sighold(SIGURG) == 0);
    compute(0.02);
    CHECK(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ) == 0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    execv("/proc/self/exe", arguments);
    exit(1);
}

static void executes_directly(void) {
    compute(0.02);
    syscall(SYS_execve, "/proc/self/exe", (char*[]){"again", "sets_by_old_calls", NULL}, NULL);
    exit(1);
}

static void sets_by_old_calls(void) {
    CHECK(sigset(SIGURG, count) == SIG_DFL);
    compute(0.03);
    CHECK(sysv_signal(SIGURG, count) == count);
    compute(0.03);
    CHECK(handled == 0 && raise(SIGURG) == 0 && handled == 1);
}

static void signals_on_input(void) {
    int ends[2];
    CHECK(pipe(ends) == 0 && signal(SIGURG, count) == SIG_DFL && fcntl(ends[0], F_SETOWN, getpid()) == 0);
    CHECK(fcntl(ends[0], F_SETSIG, SIGURG) == 0 && fcntl(ends[0], F_SETFL, O_ASYNC) == 0);
    compute(0.02);
    CHECK(write(ends[1], "x", 1) == 1 && handled == 1);
}

static void gets_urgent_data(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    const int listener = socket(AF_INET, SOCK_STREAM, 0), sender = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, &address, size) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, &address, &size) == 0 && connect(sender, &address, size) == 0);
    CHECK(fcntl(accept(listener, NULL, NULL), F_SETOWN, getpid()) == 0 && sighold(SIGURG) == 0);
    compute(0.02);
    sigset_t all;
    sigfillset(&all);
    CHECK(send(sender, "!", 1, MSG_OOB) == 1 && sigtimedwait(&all, NULL, &(struct timespec){5}) == SIGURG);
}

// The kernel then has no room for a sample.
static void fills_its_queue(void) {
    sigset_t all;
    sigfillset(&all);
    compute(0.03);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0 && setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
    compute(0.03);
    CHECK(sigprocmask(SIG_UNBLOCK, &all, NULL) == 0);
    compute(0.03);
}

static void dies_of_input(void) {
    int ends[2];
    CHECK(signal(SIGIO, SIG_DFL) == SIG_DFL && pipe(ends) == 0 && fcntl(ends[0], F_SETOWN, getpid()) == 0);
    CHECK(fcntl(ends[0], F_SETFL, O_ASYNC) == 0 && write(ends[1], "x", 1) == 1);
}

static void use_much_stack(int number, siginfo_t* signal, void* context) {
    volatile char room[300 << 10];
    for (long i = sizeof room - 1; i >= 0; i--) room[i] = 1;
    stack_t stack;
    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_DISABLE);
    CHECK(signal->si_signo == number && context != NULL && is_blocked(number) && is_blocked(SIGTERM));
    CHECK(!is_blocked(SIGINT));
    compute(0.02);
    handled++;
}

static void* take_two_at_once(void* unused) {
    sigset_t both;
    sigemptyset(&both), sigaddset(&both, SIGUSR1), sigaddset(&both, SIGUSR2);
    CHECK(pthread_sigmask(SIG_BLOCK, &both, NULL) == 0 && raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &both, NULL) == 0);
    return unused;
}

static void has_no_signal_stack(void) {
    struct sigaction action = {.sa_sigaction = use_much_stack, .sa_flags = SA_ONSTACK | SA_SIGINFO}, set;
    sigaddset(&action.sa_mask, SIGTERM);
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR2, &action, NULL) == 0);
    take_two_at_once(NULL);
    on_a_thread(take_two_at_once);
    CHECK(handled == 4 && sigaction(SIGUSR1, NULL, &set) == 0 && set.sa_sigaction == use_much_stack);
    CHECK(sigismember(&set.sa_mask, SIGTERM) && !sigismember(&set.sa_mask, SIGINT));
    CHECK((void*)signal(SIGUSR1, SIG_DFL) == (void*)use_much_stack);
}

static void keeps_registers(void) {
    const struct sigaction action = {.sa_handler = count, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0 && ualarm(200, 200) == 0);
    double sum = 0;
    long steps = 0;
    for (; handled < 200; steps++) sum += 0.5;
    ualarm(0, 0);
    CHECK(sum == steps * 0.5);
}

static void recover(int number) {
    void* frames[32];
    handled = backtrace(frames, 32);
    siglongjmp(recovery, number);
}

static void recovers_once(void) {
    struct sigaction action = {.sa_handler = recover, .sa_flags = SA_ONSTACK | SA_RESETHAND};
    void* frames[32];
    const int depth = backtrace(frames, 32);
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
    if (sigsetjmp(recovery, 1) == 0) *(volatile int*)8 = 1;
    CHECK(handled == depth + 2 && sigaction(SIGSEGV, NULL, &action) == 0 && action.sa_handler == SIG_DFL);
    CHECK((action.sa_flags & SA_SIGINFO) == 0 && !sigismember(&action.sa_mask, SIGINT));
}

static int descend(volatile char* outer) {
    volatile char room[1024] = {outer[0]};
    return room[0] == 1 ? 0 : descend(room) + room[1];
}

static void overflows(void) {
    const struct sigaction action = {.sa_handler = _exit, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    descend("");
}

static void clean_up(void* unused) { handled = unused == NULL && !is_blocked(SIGINT); }

static void* wait_for_ever(void* unused) {
    pthread_cleanup_push(clean_up, NULL);
    for (;;) pause();
    pthread_cleanup_pop(0);
    return unused;
}

static void cancels_and_goes_on(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    for (int i = 0; i < 2; i++) {
        usleep(20000);
        handled = 0;
        CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0 && handled == 1);
        CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    }
    compute(0.2);
}

MAIN_WITH_PARTS(PART(sleeps), PART(inherits), PART(executes), PART(executes_directly), PART(sets_by_old_calls),
                PART(signals_on_input), PART(gets_urgent_data), PART(fills_its_queue), PART(dies_of_input),
                PART(has_no_signal_stack), PART(keeps_registers), PART(recovers_once), PART(overflows),
                PART(cancels_and_goes_on))
