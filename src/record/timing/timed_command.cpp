#include "record/timing/timed_command.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "error/error.hpp"

namespace parscope::timing {
namespace {

// The terminal's signals end the command, and there is still a report. Were SIGCHLD ignored, there would be no account.
class WaitingSignals {
public:
    WaitingSignals() {
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, &users_mask_);
        users_child_action_ = signal(SIGCHLD, SIG_DFL);
    }

    void as_in_command() const {
        signal(SIGCHLD, users_child_action_);
        sigprocmask(SIG_SETMASK, &users_mask_, nullptr);
    }

    void as_in_parent() const {
        for (const int number : {SIGINT, SIGQUIT}) signal(number, SIG_IGN);
        sigprocmask(SIG_SETMASK, &users_mask_, nullptr);
    }

private:
    sigset_t users_mask_{};
    sighandler_t users_child_action_ = SIG_DFL;
};

}  // namespace

Account time_command(const std::vector<std::string>& command) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
    arguments.push_back(nullptr);

    const WaitingSignals signals;
    const Nanoseconds start = clock::monotonic();
    // Not `vfork`: a process's peak size survives `exec`, and would then be at least all of parscope's.
    const pid_t child = fork();
    const int fork_error = errno;
    if (child == 0) {
        signals.as_in_command();
        execvp(arguments.front(), arguments.data());
        const int cause = errno;
        dprintf(STDERR_FILENO, "parscope: cannot run %s: %s\n", arguments.front(), strerror(cause));
        _exit(cause == ENOENT ? 127 : 126);
    }
    signals.as_in_parent();
    errno = fork_error;
    if (child < 0) throw system_error("cannot start " + command.front());

    int status = 0;
    rusage usage{};
    while (wait4(child, &status, 0, &usage) < 0)
        if (errno != EINTR) throw system_error("cannot wait for " + command.front());
    return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0,
            .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
            .wall = clock::monotonic() - start,
            .user_ns = clock::nanoseconds(usage.ru_utime),
            .system_ns = clock::nanoseconds(usage.ru_stime),
            .peak_rss_bytes = usage.ru_maxrss * 1024,
            .major_faults = usage.ru_majflt,
            .minor_faults = usage.ru_minflt,
            .voluntary_switches = usage.ru_nvcsw,
            .forced_switches = usage.ru_nivcsw,
            .disk_read_bytes = usage.ru_inblock * block_bytes,
            .disk_written_bytes = usage.ru_oublock * block_bytes,
            .not_kept = 0};
}

}  // namespace parscope::timing
