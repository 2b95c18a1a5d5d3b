#include "cli/sweep/launcher.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "error/descriptor.hpp"
#include "error/error.hpp"
#include "record/clock/clock.hpp"
#include "record/launch/command_line.hpp"
#include "record/launch/environment.hpp"

namespace parscope::cli {

TrialLauncher::TrialLauncher() : input_start_(isatty(STDIN_FILENO) != 0 ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR)) {
    sigemptyset(&awaited_);
    for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT})
        if (struct sigaction action{}; sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&awaited_, number);
    sigaddset(&awaited_, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited_, &users_mask_);
    // So that a launcher whose script has died is still waited for.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

TrialLauncher::~TrialLauncher() { sigprocmask(SIG_SETMASK, &users_mask_, nullptr); }

bool TrialLauncher::is_interrupted_within(long milliseconds) {
    const timespec time{0, milliseconds * 1'000'000};
    const int number = sigtimedwait(&awaited_, nullptr, &time);
    if (number <= 0 || number == SIGCHLD) return false;
    interruption_ = number;
    return true;
}

int TrialLauncher::interruption() {
    is_interrupted_within(0);
    return interruption_;
}

// In a session of its own, so that a signal reaches all that a script has started.
pid_t TrialLauncher::start(const TrialLaunch& launch, const format::Path& run, const format::Path& output) const {
    Words command = {launch::find_installation().command, "run", "--output=" + run.string(), "--"};
    command.insert(command.end(), launch.command.begin(), launch.command.end());
    const Descriptor printed(open(output.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666));
    if (!printed) throw system_error("cannot write " + output.string());
    const pid_t child = fork();
    if (child < 0) throw system_error("cannot start a trial");
    if (child != 0) return child;
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (input_start_ < 0 || lseek(STDIN_FILENO, input_start_, SEEK_SET) < 0)
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(*printed, STDOUT_FILENO);
    dup2(*printed, STDERR_FILENO);
    launch::Settings settings;
    std::string names;
    for (const auto& [name, value] : launch.variables) {
        settings.push_back({name, value});
        if (!value.empty()) names += name + ' ';
    }
    settings.push_back({launch::swept_variable, names});
    launch::apply(settings);
    sigprocmask(SIG_SETMASK, &users_mask_, nullptr);
    execv(command.front().c_str(), launch::arguments_of(command).data());
    _exit(127);
}

TrialLauncher::Ending TrialLauncher::run(const TrialLaunch& launch, const format::Path& run, const format::Path& output,
                                         std::optional<double> seconds) {
    // A program may write a checkpoint as it ends, and parscope then analyses the run.
    constexpr double grace_s = 30;
    const pid_t child = start(launch, run, output);
    const auto now = [began = clock::monotonic()] { return parscope::seconds(clock::monotonic() - began); };
    Ending ending;
    std::optional<double> stopped_at;
    for (bool has_ended = false;;) {
        int status = 0;
        for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended != child) continue;
            has_ended = true;
            ending.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
        }
        if (has_ended && (!stopped_at || killpg(child, 0) != 0 || now() > *stopped_at + 2 * grace_s)) return ending;
        const bool was_interrupted = interruption_ != 0;
        const bool is_interrupted = is_interrupted_within(20);
        if (!stopped_at && (is_interrupted || (seconds && now() >= *seconds))) {
            if (killpg(child, SIGTERM) != 0) kill(child, SIGTERM);
            stopped_at = now();
            ending.was_cut = !is_interrupted;
        } else if (stopped_at && ((is_interrupted && was_interrupted) || now() > *stopped_at + grace_s)) {
            killpg(child, SIGKILL);
        }
    }
}

}  // namespace parscope::cli
