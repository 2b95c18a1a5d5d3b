// Installs a seccomp filter, and then does what parscope would measure. The argument names one of its parts.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "parts.h"

#define NUMBER BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(action)
#define ALLOW(call) ON(call, SECCOMP_RET_ALLOW)
#define KILL(call) ON(call, SECCOMP_RET_KILL_PROCESS)
#define FILTER(...)                                                                                                \
    &(struct sock_fprog) {                                                                                         \
        sizeof((struct sock_filter[]){NUMBER, __VA_ARGS__}) / sizeof(struct sock_filter), (struct sock_filter[]) { \
            NUMBER, __VA_ARGS__                                                                                    \
        }                                                                                                          \
    }
#define ONLY(...) FILTER(ALLOW(write), ALLOW(exit_group), __VA_ARGS__, RETURN(SECCOMP_RET_KILL_PROCESS))
#define ALL_BUT(...) FILTER(__VA_ARGS__, RETURN(SECCOMP_RET_ALLOW))

static volatile sig_atomic_t stage;

static void install(const struct sock_fprog* filter) {
    static char buffer[BUFSIZ];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    compute(0.02);
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, filter) == 0);
}

static void* spin(void* unused) {
    for (volatile long i = 0; i < 30000000; i++) continue;
    return unused;
}

static void* compute_briefly(void* unused) {
    compute(0.03);
    return unused;
}

static void in_a_child(void (*work)(void)) {
    int status;
    const pid_t child = fork();
    if (child == 0) work(), _exit(0);
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void computes(void) { on_a_thread(compute_briefly); }

static void runs_again(void) { execl("/proc/self/exe", "again", "computes", NULL), exit(1); }

static void only_writes(void) {
    CHECK(write(1, "", 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ONLY(ALLOW(read))) == 0);
    spin(NULL);
    exit(write(1, "ok\n", 3) != 3);
}

static void strict(void) {
    compute(0.02);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) == 0);
    spin(NULL);
    syscall(SYS_exit, write(1, "ok\n", 3) != 3);
}

static void* spin_for_ever(void* unused) {
    for (stage++; stage != 0;) continue;
    return unused;
}

static void strikes_other_threads(void) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, spin_for_ever, NULL) == 0);
    while (stage == 0) usleep(1000);
    install(ONLY(ALLOW(read)));
    spin(NULL);
}

static void uses_files_and_memory(void) {
    free(malloc(1));
    install(ONLY(ALLOW(openat), ALLOW(close), ALLOW(mmap), ALLOW(munmap), ALLOW(brk), ALLOW(getrandom)));
    for (int i = 0; i < 3000; i++) {
        char name[32];
        snprintf(name, sizeof name, "file%d", i);
        const int file = open(i == 0 ? "written" : name, O_WRONLY | (i == 0 ? O_CREAT : 0), 0600);
        CHECK(i == 0 ? write(file, "x", 1) == 1 && close(file) == 0 : file < 0);
        CHECK(*(void* volatile*)&(void*){malloc(100000)} != NULL);
    }
}

static void note(int number) { stage = number; }

static void handles_a_signal(void) {
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_ONSTACK};
    const pid_t self = getpid();
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    install(ONLY(ALLOW(kill), ALLOW(rt_sigreturn)));
    CHECK(kill(self, SIGUSR1) == 0 && stage == SIGUSR1);
    spin(NULL);
}

static void starts_others(void) {
    install(ALL_BUT(KILL(socket), KILL(memfd_create), KILL(timer_create), KILL(sigaltstack), KILL(getrusage),
                    KILL(perf_event_open), KILL(readlinkat), KILL(getpid), KILL(kill)));
    computes();
    in_a_child(computes);
    runs_again();
}

static void forbids_perf_events(void) {
    install(ALL_BUT(KILL(perf_event_open), ON(process_vm_readv, SECCOMP_RET_TRAP)));
    in_a_child(runs_again);
    compute(0.2);
}

static void is_harmless(void) {
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, NULL) == -1 && errno == EFAULT);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_STRICT, 1, NULL) == -1 && errno == EINVAL);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, FILTER(NUMBER)) == -1);
    install(ALL_BUT(KILL(ptrace), ON(mount, SECCOMP_RET_ERRNO | EPERM)));
    in_a_child(runs_again);
    compute(0.2);
}

MAIN_WITH_PARTS(PART(computes), PART(only_writes), PART(strict), PART(strikes_other_threads),
                PART(uses_files_and_memory), PART(handles_a_signal), PART(starts_others), PART(forbids_perf_events),
                PART(is_harmless))
