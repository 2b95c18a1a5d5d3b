// On AArch64 the kernel has settled a system call's fate before the thread stops, and has forgotten that there was one.
// So the call is told by the instruction, and is restarted by hand.
#include "record/symbols/stopped_thread.hpp"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fstream>

namespace parscope::symbols {
namespace {

constexpr size_t call_number = 8;
constexpr uint64_t instruction_size = 4;

bool transfer(__ptrace_request request, pid_t tid, user_regs_struct& registers) {
    iovec room{&registers, sizeof registers};
    return ptrace(request, tid, intptr_t{NT_PRSTATUS}, &room) == 0;
}

bool enters_kernel_at(pid_t tid, uint64_t address) {
    constexpr uint32_t svc_0 = 0xd4000001;
    uint32_t instruction = 0;
    read_memory(tid, address, &instruction, sizeof instruction);
    return instruction == svc_0;
}

bool will_run_handler(const std::string& task, int held_signal) {
    const auto bit_of = [](int signal) { return signal == 0 ? 0 : uint64_t{1} << (signal - 1); };
    uint64_t pending = bit_of(held_signal);
    uint64_t handled = ~bit_of(__SIGRTMIN);  // the sampler's is not the program's
    std::ifstream status(task + "/status");
    for (std::string line; getline(status, line);) {
        const auto mask = [&] { return std::stoull(line.substr(line.find('\t')), nullptr, 16); };
        if (line.starts_with("SigPnd:") || line.starts_with("ShdPnd:")) pending |= mask();
        if (line.starts_with("SigBlk:")) handled &= ~mask();
        if (line.starts_with("SigCgt:")) handled &= mask();
    }
    return (pending & handled) != 0;
}

// A thread that is just back from a handler looks like one that the stop has interrupted. But the kernel's frame for
// that handler, which has the stack pointer beside the program counter, still lies below the stack.
bool has_run_handler_here(pid_t tid, const user_regs_struct& registers) {
    constexpr uint64_t page = 4096;
    constexpr uint64_t max_frame = 5 * page;
    const std::array<uint64_t, 2> saved{registers.sp, registers.pc};
    for (uint64_t depth = max_frame; depth != 0; depth -= page) {
        std::vector<uint64_t> words(depth / sizeof(uint64_t));
        if (read_memory(tid, registers.sp - depth, words.data(), depth) == depth)
            return std::search(words.begin(), words.end(), saved.begin(), saved.end()) != words.end();
    }
    return false;
}

// The result has overwritten it. The kernel keeps a copy, which from Linux 5.3 it shows at a stop for seccomp. So for a
// moment this stop is described as one.
std::optional<uint64_t> first_argument(pid_t tid) {
    constexpr long get_call = 0x420e;  // PTRACE_GET_SYSCALL_INFO
    constexpr uint8_t at_seccomp = 3;
    struct {
        uint8_t kind;
        uint64_t pc, sp, number, arguments[6];
    } call{};
    siginfo_t real{};
    siginfo_t seeming{.si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8};
    if (ptrace(PTRACE_GETSIGINFO, tid, nullptr, &real) != 0 || ptrace(PTRACE_SETSIGINFO, tid, nullptr, &seeming) != 0)
        return std::nullopt;
    syscall(SYS_ptrace, get_call, tid, sizeof call, &call);
    ptrace(PTRACE_SETSIGINFO, tid, nullptr, &real);
    return call.kind == at_seccomp ? std::optional(call.arguments[0]) : std::nullopt;
}

}  // namespace

const std::array<size_t, 6> call_arguments{0, 1, 2, 3, 4, 5};

std::optional<StoppedThread> read_stopped(pid_t tid) {
    user_regs_struct r{};
    if (!transfer(PTRACE_GETREGSET, tid, r)) return std::nullopt;
    StoppedThread thread;
    std::ranges::copy(r.regs, thread.registers.begin());
    thread.registers[stack_pointer] = r.sp;
    thread.registers[program_counter] = r.pc;
    const bool is_leaving = enters_kernel_at(tid, r.pc - instruction_size);
    if (is_leaving || enters_kernel_at(tid, r.pc)) thread.call = r.regs[call_number];
    thread.was_interrupted = is_leaving && static_cast<int64_t>(r.regs[0]) == -EINTR;
    return thread;
}

void restart_call(pid_t tid, const std::string& task, int held_signal) {
    user_regs_struct r{};
    if (!transfer(PTRACE_GETREGSET, tid, r) || has_run_handler_here(tid, r)) return;
    const std::optional<uint64_t> argument = first_argument(tid);
    if (!argument || will_run_handler(task, held_signal)) return;
    r.regs[0] = *argument;
    r.pc -= instruction_size;
    transfer(PTRACE_SETREGSET, tid, r);
}

}  // namespace parscope::symbols
