#include "record/symbols/thread_snapshot.hpp"

#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <fstream>
#include <future>
#include <sstream>
#include <system_error>
#include <thread>

#include "record/symbols/stopped_thread.hpp"

namespace parscope::symbols {

namespace {

using namespace std::chrono_literals;

// Long enough for a thread to get its turn on a crowded node.
constexpr auto max_wait = 250ms;

ThreadSnapshot failure(int error, std::string_view what) {
    return {{}, {}, error, fmt::format("{}: {}", what, std::generic_category().message(error))};
}

bool is_among(int64_t call, std::initializer_list<int64_t> calls) {
    return std::ranges::find(calls, call) != calls.end();
}

std::string first_line(const std::string& path) {
    std::string line;
    std::ifstream file(path);
    std::getline(file, line);
    return line;
}

char state_of(const std::string& task) {
    const std::string status = first_line(task + "/stat");
    const size_t name_end = status.rfind(") ");
    return name_end == std::string::npos ? 'X' : status[name_end + 2];
}

// What the kernel tells of a thread that is off the CPU.
struct Blocked {
    int64_t call = -1;
    Registers registers;

    bool operator==(const Blocked&) const = default;
};

std::optional<Blocked> read_blocked(const std::string& task) {
    std::istringstream fields(first_line(task + "/syscall"));
    Blocked blocked;
    if (!(fields >> blocked.call)) return std::nullopt;
    fields >> std::hex;
    if (blocked.call >= 0)
        for (const size_t argument : call_arguments) fields >> blocked.registers[argument].emplace();
    fields >> blocked.registers[stack_pointer].emplace() >> blocked.registers[program_counter].emplace();
    return fields ? std::optional(blocked) : std::nullopt;
}

// Whether the kernel takes the call up again after a stop, with its deadline. Of the others, some fail with EINTR
// (epoll_wait, sigtimedwait, semop, sockets with timeouts) and some return half done (write, recv), so we list the
// safe.
bool survives_a_stop(const Blocked& blocked, const std::string& task) {
    if (is_among(blocked.call, {SYS_read, SYS_readv})) {
        const uint64_t descriptor = blocked.registers[call_arguments[0]].value_or(0);
        struct stat file {};
        return stat(fmt::format("{}/fd/{}", task, descriptor).c_str(), &file) == 0 && S_ISFIFO(file.st_mode);
    }
#ifdef SYS_poll  // newer architectures lack these
    if (is_among(blocked.call, {SYS_poll, SYS_select, SYS_pause})) return true;
#endif
    return is_among(blocked.call, {-1, SYS_futex, SYS_nanosleep, SYS_clock_nanosleep, SYS_restart_syscall, SYS_ppoll,
                                   SYS_pselect6, SYS_wait4, SYS_waitid, SYS_rt_sigsuspend, SYS_sched_yield, SYS_flock});
}

// A thread that we saw running may have entered such a call just before the stop.
bool fails_after_a_stop(int64_t call) {
    constexpr int64_t epoll_pwait2 = 441;  // missing from older headers
#ifdef SYS_epoll_wait
    if (call == SYS_epoll_wait) return true;
#endif
    return is_among(call, {SYS_epoll_pwait, epoll_pwait2, SYS_rt_sigtimedwait, SYS_semop, SYS_semtimedop,
                           SYS_io_getevents, SYS_accept, SYS_accept4, SYS_connect, SYS_read, SYS_readv, SYS_recvfrom,
                           SYS_recvmsg, SYS_recvmmsg, SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg, SYS_sendmmsg});
}

// Polls, because `waitpid` has no timeout and could take an exit status that the rest of this process waits for.
std::optional<siginfo_t> wait_for_stop(pid_t tid, const std::string& task) {
    const auto start = std::chrono::steady_clock::now();
    for (siginfo_t stop;;) {
        if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &stop) == 0) return stop;
        const auto waited = std::chrono::steady_clock::now() - start;
        if (waited > max_wait) return std::nullopt;
        if (waited > 1ms)
            if (const char state = state_of(task); state == 'Z' || state == 'X') return std::nullopt;
        if (waited > 50us) std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 4, 200us));
    }
}

// The signal that a stop holds back, or 0. It is lost unless we hand it on.
intptr_t signal_of(const siginfo_t& stop) {
    return stop.si_code == (stop.si_signo | PTRACE_EVENT_STOP << 8) ? 0 : stop.si_signo;
}

// On a CPU without a regular tick, the sampler's timer may have come due as the thread entered its call. That signal
// is sent once the stop wakes the thread, and its handler would make the call fail with EINTR. So the thread is led up
// to it, and it is withheld. Returns any other signal that came first.
intptr_t withhold_sample(pid_t tid, const std::string& task) {
    const auto is_sample = [](const siginfo_t& signal) {
        return signal.si_signo == __SIGRTMIN && signal.si_code == SI_TIMER;
    };
    __ptrace_peeksiginfo_args first{.nr = 1};
    siginfo_t pending{};
    if (ptrace(PTRACE_PEEKSIGINFO, tid, &first, &pending) != 1 || !is_sample(pending) ||
        ptrace(PTRACE_CONT, tid, nullptr, nullptr) != 0)
        return 0;
    const std::optional<siginfo_t> stop = wait_for_stop(tid, task);
    return !stop || is_sample(*stop) ? 0 : signal_of(*stop);
}

ThreadSnapshot stop_and_copy(pid_t tid, const std::string& task, const Mappings& mappings) {
    if (ptrace(PTRACE_SEIZE, tid, nullptr, nullptr) != 0 || ptrace(PTRACE_INTERRUPT, tid, nullptr, nullptr) != 0) {
        const int error = errno;
        return failure(error, error == ESRCH ? "it has ended" : "ptrace was refused");
    }
    const std::optional<siginfo_t> stop = wait_for_stop(tid, task);
    if (!stop) return failure(ETIMEDOUT, "the thread did not stop");
    intptr_t signal = signal_of(*stop);
    const bool is_event = signal == 0;

    ThreadSnapshot snapshot;
    if (const std::optional<StoppedThread> thread = read_stopped(tid)) {
        snapshot.registers = thread->registers;
        const bool by_job_control = is_event && stop->si_signo != SIGTRAP;
        snapshot.stack = StackCopy(tid, thread->registers[stack_pointer].value_or(0), mappings);
        if (!by_job_control && thread->was_interrupted && fails_after_a_stop(thread->call.value_or(-1)))
            restart_call(tid, task, static_cast<int>(signal));
        if (is_event && !by_job_control && thread->call) signal = withhold_sample(tid, task);
    } else {
        snapshot = failure(errno, "its registers cannot be read");
    }
    ptrace(PTRACE_DETACH, tid, nullptr, reinterpret_cast<void*>(signal));
    return snapshot;
}

// A thread that has not stopped yet cannot be detached, and would later stop for good. But the kernel lets go of it
// when the tracing thread ends, so each attempt has its own.
ThreadSnapshot trace(pid_t tid, const std::string& task, const Mappings& mappings) {
    try {
        return std::async(std::launch::async, [&] { return stop_and_copy(tid, task, mappings); }).get();
    } catch (const std::system_error& error) {
        return failure(error.code().value(), "no thread could be started to trace it");
    }
}

std::optional<ThreadSnapshot> copy_in_place(pid_t tid, const std::string& task, const Blocked& blocked,
                                            const Mappings& mappings) {
    ThreadSnapshot snapshot{blocked.registers, StackCopy(tid, blocked.registers[stack_pointer].value_or(0), mappings)};
    if (read_blocked(task) != blocked) return std::nullopt;  // it woke meanwhile
    return snapshot;
}

}  // namespace

ThreadSnapshot take_snapshot(pid_t pid, pid_t tid, const Mappings& mappings) {
    constexpr int attempts = 5;
    const std::string task = fmt::format("/proc/{}/task/{}", pid, tid);
    for (int attempt = 0; attempt < attempts; attempt++) {
        const char state = state_of(task);
        if (state == 'Z' || state == 'X') return failure(ESRCH, "it has ended");
        std::optional<Blocked> blocked = read_blocked(task);
        if (!blocked || state == 'T' || (state != 'D' && survives_a_stop(*blocked, task))) {
            ThreadSnapshot snapshot = trace(tid, task, mappings);
            if (snapshot.error == 0 || snapshot.error == ESRCH) return snapshot;
            // It may have entered an uninterruptible sleep, or be held by a debugger.
            blocked = read_blocked(task);
            if (!blocked) return snapshot;
        }
        if (auto snapshot = copy_in_place(tid, task, *blocked, mappings)) return std::move(*snapshot);
    }
    return failure(EAGAIN, "the thread kept moving between calls that must not be interrupted");
}

}  // namespace parscope::symbols
