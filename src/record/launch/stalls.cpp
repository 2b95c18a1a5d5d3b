#include "record/launch/stalls.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

#include "record/clock/clock.hpp"
#include "record/collector/isolation.hpp"

namespace parscope::launch {
namespace {

// Thousands of ranks may be asking for one folder.
constexpr std::chrono::seconds timeout_before_job{10};
constexpr int timeout_after_job_s = 5;

void tell_failure(const char* why) { fputs(fmt::format("parscope: no summary: {}\n", why).c_str(), stderr); }

void perform(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception& error) {
        tell_failure(error.what());
    }
}

[[noreturn]] void work_as_child(int messages, const std::function<void()>& work) {
    const int nowhere = open("/dev/null", O_RDWR);
    dup2(messages, STDERR_FILENO);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    for (const int descriptor : collector::open_descriptors())
        if (descriptor > STDERR_FILENO) close(descriptor);
    perform(work);
    _exit(0);
}

Nanoseconds cpu_time_of(pid_t process) {
    clockid_t its_clock = 0;
    return clock_getcpuclockid(process, &its_clock) == 0 ? clock::read_system(its_clock) : Nanoseconds(0);
}

// A large run's summary takes long, so the child has stalled only when it uses no CPU time, or for a minute hardly any.
// False if so.
bool pass_on_messages(int messages, pid_t child) {
    constexpr int rounds_a_second = 4;
    constexpr Nanoseconds round = clock::second / rounds_a_second;
    std::array<char, 4096> text{};
    Nanoseconds used = 0;
    for (int rounds = 0, idle_rounds = 0; idle_rounds < timeout_after_job_s * rounds_a_second; rounds++) {
        if (rounds * round > 60 * clock::second && used < rounds * round / 100) break;
        pollfd news{messages, POLLIN, 0};
        if (poll(&news, 1, 1000 / rounds_a_second) == 1) {
            const ssize_t size = read(messages, text.data(), text.size());
            if (size <= 0) return true;
            fwrite(text.data(), 1, size, stderr);
        }
        const Nanoseconds earlier = std::exchange(used, cpu_time_of(child));
        idle_rounds = used == earlier ? idle_rounds + 1 : 0;
    }
    return false;
}

}  // namespace

std::future<std::string> in_background(std::function<std::string()> work) {
    const auto task = std::make_shared<std::packaged_task<std::string()>>(std::move(work));
    std::future<std::string> result = task->get_future();
    sigset_t all;
    sigset_t users_mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &users_mask);
    try {
        std::thread([task] { (*task)(); }).detach();
    } catch (const std::system_error&) {
        (*task)();
    }
    pthread_sigmask(SIG_SETMASK, &users_mask, nullptr);
    return result;
}

std::string unless_stalled(const format::Path& folder, std::function<std::string()> work) {
    const auto users_action = signal(SIGXFSZ, SIG_IGN);
    std::future<std::string> result = in_background(std::move(work));
    const bool has_stalled = result.wait_for(timeout_before_job) != std::future_status::ready;
    signal(SIGXFSZ, users_action);
    if (has_stalled)
        throw Unmeasurable(fmt::format("the file system of {} has not answered for {} s", folder.string(),
                                       timeout_before_job.count()));

    return result.get();
}

bool finish_in_subprocess(const format::Path& run, const std::function<void()>& work) {
    std::array<int, 2> ends{-1, -1};
    signal(SIGCHLD, SIG_DFL);
    const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
    if (child == 0) work_as_child(ends[1], work);
    const Descriptor messages(ends[0]);
    close(ends[1]);
    int status = 0;
    if (child < 0) {
        perform(work);
    } else if (!pass_on_messages(*messages, child)) {
        const std::string warning = fmt::format(
            "parscope: the file system of {} has not answered. The run is completed if it does.\n", run.string());
        fputs(warning.c_str(), stderr);
        return false;
    } else if (waitpid(child, &status, 0) == child && WIFSIGNALED(status)) {
        tell_failure(strsignal(WTERMSIG(status)));
    }
    return true;
}

}  // namespace parscope::launch
