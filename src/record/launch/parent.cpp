#include "record/launch/parent.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "error/error.hpp"
#include "record/clock/clock.hpp"
#include "record/launch/descriptors.hpp"
#include "record/launch/witness.hpp"

namespace parscope::launch {
namespace {

// All that can be. A fault of this process's own ends it even so.
sigset_t passed_signals() {
    sigset_t signals;
    sigfillset(&signals);
    return signals;
}

void pass_on(const siginfo_t& signal, pid_t child, const Witness& witness) {
    constexpr int senders_round_ms = 20;
    const int number = signal.si_signo;
    // Such as SIGPIPE, from a warning that nobody reads.
    if (number == SIGCHLD || (signal.si_code == SI_USER && signal.si_pid == getpid())) return;
    poll(nullptr, 0, senders_round_ms);
    if (!witness.saw(number)) {
        if (number != SIGCONT || signal.si_pid != witness.pid()) kill(child, number);
        return;
    }
    take_if_pending(number);  // `timeout` signals both its child and its group
    // In parscope's place, a command that makes itself a group's leader would have stayed in this group.
    if (getpgrp() == getpid() && getpgid(child) == child) killpg(child, number);
}

// A shell gives its prompt back when its own child stops.
void stop_with(pid_t child, int signal, const Witness& witness) {
    witness.wake_me_with(child);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    const auto users_action = ::signal(signal, SIG_DFL);
    kill(getpid(), signal);
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    sigprocmask(SIG_BLOCK, &one, nullptr);
    ::signal(signal, users_action);
    witness.wake_me_with(0);
    // At once, since the next stop would discard it.
    if (const std::optional<siginfo_t> continued = take_if_pending(SIGCONT)) pass_on(*continued, child, witness);
}

}  // namespace

void become(const format::Path& program, const Command& command) {
    execvp(program.c_str(), arguments_of(command).data());
    const int status = errno == ENOENT ? 127 : 126;
    throw Error(system_error("cannot run " + program.string()).what(),
                status == 127 ? "Its interpreter is missing, or its first line ends in a carriage return." : "",
                status);
}

format::JobEnd run_as_child(const format::Path& program, const Command& command, Errand errand, Streams streams) {
    const sigset_t passed = passed_signals();
    sigset_t users_mask;
    sigprocmask(SIG_BLOCK, &passed, &users_mask);
    const auto users_action = signal(SIGCHLD, SIG_DFL);
    const Witness witness;
    const Nanoseconds start = clock::monotonic();
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child < 0) throw system_error("cannot start " + program.string());
    if (child == 0) {
        // It is the one signal that ends the parent without being passed on.
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent) raise(SIGKILL);
        signal(SIGCHLD, users_action);
        sigprocmask(SIG_SETMASK, &users_mask, nullptr);
        try {
            become(program, command);
        } catch (const Error& error) {
            fmt::print(stderr, "parscope: {}\n{}{}", error.what(), error.remedy(), error.remedy().empty() ? "" : "\n");
            _exit(error.exit_code());
        }
    }

    format::JobEnd end;
    int status = 0;
    rusage usage{};
    const auto note = [&](int signal) {
        struct sigaction action {};
        if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;  // as under `nohup`
        if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT) end.stopped_by = signal;
    };
    if (streams == Streams::handed_over) close_inherited_streams();
    ErrorPipe error_pipe;
    Nanoseconds errand_due = start + clock::second;
    for (pid_t changed = 0; (changed = wait4(child, &status, WNOHANG | WUNTRACED, &usage)) >= 0;) {
        if (changed != 0 && !WIFSTOPPED(status)) break;
        if (changed != 0) {
            stop_with(child, WSTOPSIG(status), witness);
            continue;
        }
        const timespec period = error_pipe.is_held() ? timespec{0, 100 * clock::millisecond} : timespec{1, 0};
        if (siginfo_t signal{};
            sigtimedwait(&passed, &signal, errand || error_pipe.is_held() ? &period : nullptr) > 0) {
            note(signal.si_signo);
            pass_on(signal, child, witness);
            continue;
        }
        error_pipe.follow(child);
        if (!errand || clock::monotonic() < errand_due) continue;
        errand_due = clock::monotonic() + clock::second;
        if (errand()) errand = {};
    }
    end.wall_ns = clock::monotonic() - start;
    const timespec at_once{};
    for (int signal = 0; (signal = sigtimedwait(&passed, nullptr, &at_once)) > 0;) note(signal);
    sigprocmask(SIG_SETMASK, &users_mask, nullptr);

    end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end.exit_code = WIFSIGNALED(status) ? 128 + end.signal : WEXITSTATUS(status);
    end.user_ns = clock::nanoseconds(usage.ru_utime);
    end.system_ns = clock::nanoseconds(usage.ru_stime);
    end.peak_rss_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
    return end;
}

void end_like(const format::JobEnd& end) {
    fflush(nullptr);
    if (end.signal != 0) {
        prctl(PR_SET_DUMPABLE, 0);  // the command's core file is the one to keep
        signal(end.signal, SIG_DFL);
        sigset_t none;
        sigemptyset(&none);
        sigprocmask(SIG_SETMASK, &none, nullptr);
        raise(end.signal);
    }
    _exit(end.exit_code);
}

}  // namespace parscope::launch
