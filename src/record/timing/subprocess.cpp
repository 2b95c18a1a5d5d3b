#include "record/timing/subprocess.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "error/descriptor.hpp"
#include "error/error.hpp"

namespace parscope::timing {
namespace {

using namespace std::chrono_literals;

constexpr auto childs_timeout = 30s;

struct ChildsAnswer {
    std::array<TimerMetrics, 8> metrics{};
    std::array<char, 1024> text{};  // the library, or what went wrong
    bool has_failed = false;
};

// What it prints goes to `remarks`.
[[noreturn]] void answer_as_child(const std::function<Trial()>& measure, int answers, int remarks) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(remarks, STDOUT_FILENO);
    dup2(remarks, STDERR_FILENO);
    ChildsAnswer answer;
    std::string text;
    try {
        const Trial trial = measure();
        for (size_t i = 0; i < trial.metrics.size(); i++) answer.metrics.at(i) = trial.metrics[i];
        text = trial.library;
    } catch (const std::exception& error) {
        answer.has_failed = true;
        text = error.what();
    }
    text.copy(answer.text.data(), answer.text.size() - 1);
    _exit(pwrite(answers, &answer, sizeof answer, 0) == sizeof answer ? 0 : 1);
}

std::string ending_of(pid_t child) {
    const auto deadline = std::chrono::steady_clock::now() + childs_timeout;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (std::chrono::steady_clock::now() > deadline) {
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
            return fmt::format("a trial did not end within {} s", childs_timeout.count());
        }
        std::this_thread::sleep_for(10ms);
    }
    return WIFSIGNALED(status)
               ? fmt::format("a trial died of signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
               : fmt::format("a trial exited with code {}", WEXITSTATUS(status));
}

// The first line that has words, since MPIs begin with a rule.
std::string first_remark(int remarks) {
    std::string text(1024, '\0');
    text.resize(std::max<ssize_t>(pread(remarks, text.data(), text.size(), 0), 0));
    const size_t word =
        std::ranges::find_if(text, [](unsigned char byte) { return isalpha(byte) != 0; }) - text.begin();
    if (word == text.size()) return {};
    text.resize(std::min(text.find('\n', word), text.size()));
    return ", and said: " + text.substr(text.rfind('\n') + 1);
}

}  // namespace

std::vector<Timer> measured_in_subprocess(std::vector<Timer> timers, const std::function<Trial()>& measure) {
    const Descriptor answers(memfd_create("answers", MFD_CLOEXEC));
    const Descriptor remarks(memfd_create("remarks", MFD_CLOEXEC));
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = answers && remarks ? fork() : -1;
    if (child < 0) throw system_error("cannot start a process to measure " + timers.front().name);
    if (child == 0) answer_as_child(measure, *answers, *remarks);

    const std::string ending = ending_of(child);
    ChildsAnswer answer;
    const bool has_answer = pread(*answers, &answer, sizeof answer, 0) == sizeof answer;
    for (size_t i = 0; i < timers.size(); i++) {
        if (has_answer && !answer.has_failed) {
            timers[i].metrics = answer.metrics.at(i);
            timers[i].library = answer.text.data();
        } else {
            timers[i].why_not = has_answer ? answer.text.data() : ending + first_remark(*remarks);
        }
    }
    return timers;
}

}  // namespace parscope::timing
