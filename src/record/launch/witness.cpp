#include "record/launch/witness.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "record/collector/kernel_text.hpp"
#include "record/launch/descriptors.hpp"

namespace parscope::launch {
namespace {

// Only one of them is set.
struct Question {
    int signal = 0;
    pid_t stopped = 0;
};

// Without /proc it is taken to be.
bool is_stopped(pid_t pid) {
    const std::string status = collector::first_line_of(fmt::format("/proc/{}/stat", pid));
    const size_t name_end = status.rfind(") ");
    return name_end == std::string::npos || tolower(status[name_end + 2]) == 't';
}

[[noreturn]] void answer_questions(int socket, pid_t parent) {
    constexpr int stopped_period_ms = 100;
    // So that `pkill parscope` means the parent alone.
    prctl(PR_SET_NAME, "signal witness");
    memset(program_invocation_name, ' ', strlen(program_invocation_name));
    close_inherited_streams();
    close(STDERR_FILENO);
    for (Question question;;) {
        pollfd asked{socket, POLLIN, 0};
        if (poll(&asked, 1, question.stopped != 0 ? stopped_period_ms : -1) <= 0) {
            if (question.stopped != 0 && !is_stopped(question.stopped)) kill(parent, SIGCONT);
        } else if (read(socket, &question, sizeof question) != sizeof question) {
            _exit(0);
        } else if (question.signal != 0) {
            const char saw = take_if_pending(question.signal) ? 1 : 0;
            send(socket, &saw, 1, MSG_NOSIGNAL);
        }
    }
}

bool ask(int socket, Question question) { return send(socket, &question, sizeof question, MSG_NOSIGNAL) > 0; }

}  // namespace

std::optional<siginfo_t> take_if_pending(int signal) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    const timespec at_once{};
    siginfo_t taken{};
    return sigtimedwait(&one, &taken, &at_once) == signal ? std::optional(taken) : std::nullopt;
}

Witness::Witness() {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
    socket_ = Descriptor(ends[0]);
    const Descriptor other(ends[1]);
    const pid_t parent = getpid();
    pid_ = fork();
    if (pid_ != 0) return;
    socket_ = {};
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // it may be stopped at the time
    answer_questions(*other, parent);
}

Witness::~Witness() {
    if (pid_ > 0 && kill(pid_, SIGKILL) == 0) waitpid(pid_, nullptr, 0);
}

bool Witness::saw(int signal) const {
    constexpr int timeout_ms = 1000;
    char byte = 0;
    pollfd answer{*socket_, POLLIN, 0};
    // After SIGSTOP for the whole group, this process alone may have been continued.
    siginfo_t stop{};
    if (pid_ > 0 && waitid(P_PID, pid_, &stop, WSTOPPED | WNOHANG) == 0 && stop.si_pid != 0) {
        kill(pid_, SIGCONT);
        saw(SIGCONT);
        if (signal == SIGCONT) return false;
    }
    return pid_ > 0 && ask(*socket_, {.signal = signal}) && poll(&answer, 1, timeout_ms) == 1 &&
           read(*socket_, &byte, 1) == 1 && byte != 0;
}

void Witness::wake_me_with(pid_t command) const { ask(*socket_, {.stopped = command}); }

}  // namespace parscope::launch
