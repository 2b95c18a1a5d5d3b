// The functions that start a shell, with the process's own environment.
#include <pthread.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "record/probes/exec/start.hpp"
#include "record/runtime/blocking.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/proxy.hpp"
#include "record/runtime/signal_mask.hpp"
#include "record/runtime/spin_lock.hpp"

namespace parscope::exec {
namespace {

using runtime::Exec;

constexpr Program shell{"/bin/sh", nullptr};
constexpr runtime::Blocker in_system{"system", runtime::Blocker::Kind::child};

// While any thread waits in `system`, the process ignores these.
struct Interrupts {
    static constexpr int signals[] = {SIGINT, SIGQUIT};

    runtime::SpinLock lock;
    int waiting = 0;
    struct sigaction before[std::size(signals)] = {};

    // Returns those that the shell is not to ignore.
    sigset_t ignore() {
        const runtime::Locked locked(lock);
        struct sigaction ignored {};
        ignored.sa_handler = SIG_IGN;
        sigset_t heeded{};
        for (size_t i = 0; i < std::size(signals); i++) {
            if (waiting == 0) sigaction(signals[i], &ignored, &before[i]);
            if (before[i].sa_handler != SIG_IGN) sigaddset(&heeded, signals[i]);
        }
        waiting++;
        return heeded;
    }

    void restore() {
        const runtime::Locked locked(lock);
        if (--waiting != 0) return;
        for (size_t i = 0; i < std::size(signals); i++) sigaction(signals[i], &before[i], nullptr);
    }
};
constinit Interrupts interrupts;

int status_of(pid_t child) {
    int status = 0;
    while (waitpid(child, &status, 0) != child)
        if (errno != EINTR) return -1;
    return status;
}

[[gnu::noinline]] int status_or_kill_if_cancelled(pid_t child) {
    int status = 0;
    pthread_cleanup_push(
        [](void* pid) {
            kill(*static_cast<pid_t*>(pid), SIGKILL);
            status_of(*static_cast<pid_t*>(pid));
            interrupts.restore();
        },
        &child);
    status = status_of(child);
    pthread_cleanup_pop(0);
    return status;
}

// As POSIX describes `system`. libc's takes the environment from `environ`, where other threads would see a change.
int run_shell(const char* command, Start& start) {
    const sigset_t heeded = interrupts.ignore();
    sigset_t children{};
    sigset_t mask{};
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_BLOCK, &children, &mask);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setsigdefault(&attributes, &heeded);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    const char* const arguments[] = {"sh", "-c", command, nullptr};
    pid_t child = 0;
    const int error = start.run([&](Words environment) {
        return PARSCOPE_NEXT(posix_spawn)(&child, shell.path, nullptr, &attributes, const_cast<Words>(arguments),
                                          environment);
    });
    const int status = error == 0 ? status_or_kill_if_cancelled(child) : W_EXITCODE(127, 0);
    interrupts.restore();
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    if (error != 0) errno = error;
    return status;
}

}  // namespace
}  // namespace parscope::exec

using namespace parscope::exec;

PARSCOPE_EXPORT int system(const char* __command) {
    if (__command == nullptr) return PARSCOPE_NEXT(system)(__command);
    Start start(Exec::spawns, shell, environ);
    if (start.has_changed_environment())
        return parscope::runtime::blocking_call(in_system, [&] { return run_shell(__command, start); });
    const parscope::runtime::HookedExec hooked(Exec::spawns);
    return parscope::runtime::blocking_call(in_system, [&] { return PARSCOPE_NEXT(system)(__command); });
}

// Only libc's can make a stream that `pclose` takes.
PARSCOPE_EXPORT FILE* popen(const char* __command, const char* __modes) {
    Start start(Exec::spawns, shell, environ);
    if (start.has_changed_environment() && !parscope::runtime::is_only_thread()) start.give_up();
    const bool swaps = start.has_changed_environment();
    char** const own = swaps ? std::exchange(environ, const_cast<char**>(start.environment())) : nullptr;
    FILE* stream = nullptr;
    {
        const parscope::runtime::HookedExec hooked(Exec::spawns);
        stream = PARSCOPE_NEXT(popen)(__command, __modes);
    }
    if (swaps) environ = own;
    stream != nullptr ? parscope::runtime::tell_of_popen(stream) : start.note_failure();
    return stream;
}
