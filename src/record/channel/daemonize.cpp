// The copies of the process make system calls themselves, since libc's functions may lead into a probe.
#include "record/channel/daemonize.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace parscope::channel {
namespace {

// A starter that cannot wait for its copy to end waits until this one is closed.
constexpr int ready_descriptor = listening_descriptor + 1;

// Not `fork`, which would run the program's handlers.
pid_t copy_process(int exit_signal) { return static_cast<pid_t>(syscall(SYS_clone, exit_signal, 0, 0, 0, 0)); }

[[noreturn]] void end_copy() {
    for (;;) syscall(SYS_exit_group, 0);
}

void close_from(int first) {
    constexpr long close_range_call = 436;  // on every architecture, from Linux 5.9
    if (syscall(close_range_call, first, ~0U, 0) == 0) return;
    const long folder = syscall(SYS_openat, AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    alignas(dirent64) char entries[2048];
    for (long size = 0; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(entries + at);
            const long descriptor = strtol(entry->d_name, nullptr, 10);
            if (descriptor >= first && descriptor != folder) syscall(SYS_close, descriptor);
            at += entry->d_reclen;
        }
    }
    syscall(SYS_close, folder);
}

bool keep_only(int listener, int ready, bool keeps_error) {
    // Either may have the number that the other is to get.
    const long moved_listener = syscall(SYS_fcntl, listener, F_DUPFD, ready_descriptor + 1);
    const long moved_ready = ready >= 0 ? syscall(SYS_fcntl, ready, F_DUPFD, ready_descriptor + 1) : -1;
    if (syscall(SYS_dup3, moved_listener, listening_descriptor, 0) < 0 ||
        (ready >= 0 && syscall(SYS_dup3, moved_ready, ready_descriptor, O_CLOEXEC) < 0))
        return false;
    close_from(ready >= 0 ? ready_descriptor + 1 : ready_descriptor);
    for (int standard = 0; standard < listening_descriptor; standard++) {
        if (standard == STDERR_FILENO && keeps_error) continue;
        syscall(SYS_close, standard);
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    return true;
}

// The first process of a PID namespace does, as a container's program often is.
bool adopts_orphans() {
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    return is_subreaper != 0 || getpid() == 1;
}

// An orphan would become a child of the starter's that its `wait` sees, and so would this process if it ended first.
[[noreturn]] void stay_as_parent(pid_t child) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "parscope");
    const uint64_t all_signals = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all_signals, nullptr, sizeof all_signals);
    syscall(SYS_chdir, "/");
    close_from(0);
    if (child > 0) syscall(SYS_wait4, child, nullptr, 0, nullptr);
    for (;;) syscall(SYS_ppoll, nullptr, 0, nullptr, nullptr, 0);
}

// `execve` would turn the exit signal back into SIGCHLD, so a process stands between.
pid_t start_program(const char* program, const char* const* arguments) {
    char* const no_environment[] = {nullptr};
    const pid_t child = copy_process(SIGCHLD);
    if (child != 0) return child;
    syscall(SYS_execve, program, arguments, environ != nullptr ? environ : no_environment);
    end_copy();
}

}  // namespace

bool start_listener(SocketAddress address, const char* program, const char* const* arguments, bool keeps_error) {
    keeps_error = keeps_error && syscall(SYS_fcntl, STDERR_FILENO, F_GETFD) >= 0;
    const int listener = listen_at(address);
    if (listener < 0) return false;
    const bool must_stay = adopts_orphans();
    int ready[2] = {-1, -1};
    const pid_t between = !must_stay || syscall(SYS_pipe2, ready, O_CLOEXEC) == 0 ? copy_process(0) : -1;
    if (between == 0) {
        setsid();
        const pid_t child = keep_only(listener, ready[1], keeps_error) ? start_program(program, arguments) : -1;
        if (must_stay) stay_as_parent(child);
        end_copy();
    }
    if (must_stay) {
        syscall(SYS_close, ready[1]);
        for (char none = 0; syscall(SYS_read, ready[0], &none, 1) < 0 && errno == EINTR;) continue;
        syscall(SYS_close, ready[0]);
    } else {
        while (between > 0 && waitpid(between, nullptr, __WALL) < 0 && errno == EINTR) continue;
    }
    close(listener);
    return true;
}

}  // namespace parscope::channel
