#include "record/symbols/stopped_thread.hpp"

#include <sys/ptrace.h>
#include <sys/user.h>

#include <cerrno>

namespace parscope::symbols {

const std::array<size_t, 6> call_arguments{5, 4, 1, 10, 8, 9};  // rdi, rsi, rdx, r10, r8, r9

std::optional<StoppedThread> read_stopped(pid_t tid) {
    user_regs_struct r{};
    if (ptrace(PTRACE_GETREGS, tid, nullptr, &r) != 0) return std::nullopt;
    StoppedThread thread{{r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11, r.r12,
                          r.r13, r.r14, r.r15, r.rip}};
    if (const auto call = static_cast<int64_t>(r.orig_rax); call >= 0) thread.call = call;
    thread.was_interrupted = thread.call && static_cast<int64_t>(r.rax) == -EINTR;
    return thread;
}

// The kernel does it all when it finds its own code for that, ERESTARTNOHAND.
void restart_call(pid_t tid, const std::string& /*task*/, int /*held_signal*/) {
    constexpr intptr_t restart_unless_handled = -514;
    ptrace(PTRACE_POKEUSER, tid, offsetof(user_regs_struct, rax), restart_unless_handled);
}

}  // namespace parscope::symbols
