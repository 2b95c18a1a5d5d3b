// Hears that the program restricts its own system calls, and has parscope give up those that are forbidden beforehand.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cstddef>

#include "record/runtime/exec_hooks.hpp"
#include "record/runtime/guards.hpp"
#include "record/runtime/memory.hpp"
#include "record/runtime/next.hpp"
#include "record/runtime/probe.hpp"
#include "record/runtime/seccomp_filter.hpp"
#include "record/runtime/shared.hpp"
#include "record/runtime/system_calls.hpp"
#include "record/runtime/unwind/readable.hpp"

namespace parscope::runtime {

extern "C" {
// libc's is not looked up before the constructors, when the caller may be an allocator that `dlsym` would call.
using SystemCall = long (*)(long, ...);
[[gnu::used]] constinit SystemCall parscope_next_syscall = direct_system_call;
}

namespace {

using Filter = std::span<const sock_filter>;

[[gnu::constructor]] void find_next_definitions() {
    PARSCOPE_NEXT(prctl);
    parscope_next_syscall = PARSCOPE_NEXT(syscall);
}

// Empty if the kernel will refuse it, as it does those by which libseccomp asks what it supports.
Filter filter_at(uintptr_t address) {
    const auto is_there = [](const void* start, size_t size) {
        const auto first = reinterpret_cast<uintptr_t>(start);
        if (is_refused(SYS_rt_sigprocmask)) return first >= min_page;
        for (uintptr_t page = first & -min_page; page < first + size; page += min_page)
            if (!is_page_readable(page)) return false;
        return first != 0;
    };
    const auto* program = reinterpret_cast<const sock_fprog*>(address);
    if (!is_there(program, sizeof *program) || program->len > BPF_MAXINSNS) return {};
    const Filter filter(program->filter, program->len);
    return is_there(filter.data(), filter.size_bytes()) ? filter : Filter();
}

// A filter is taken to be for all threads.
void restrict_to(const CallSet& refused) {
    const KeepErrno keep;
    for (const Probe& probe : probes())
        if (probe.restrict_calls != nullptr) probe.restrict_calls(refused);
    refuse_calls(refused);
}

// For a filter that strikes other threads at once. By the clock, since sleeping may be forbidden by now.
void await_own_calls() {
    const Nanoseconds deadline = clock::monotonic() + 300 * clock::millisecond;
    while (OwnCalls::under_way > 0 && clock::monotonic() < deadline) continue;
}

// The same filter, but that it answers the question of system_calls.hpp. Empty if it would be too long.
Filter with_answer(Filter filter, Answer answer) {
    const sock_filter rule[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, question_call, 0, 5),
                                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, arch)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, arch::audit_architecture, 0, 3),
                                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, static_cast<uint32_t>(question_descriptor), 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | static_cast<uint32_t>(answer)),
                                BPF_STMT(BPF_LD | BPF_IMM, 0)};
    const size_t size = std::size(rule) + filter.size();
    auto* const steps = size > BPF_MAXINSNS ? nullptr : static_cast<sock_filter*>(allocate(size * sizeof *rule));
    if (steps == nullptr) return {};
    std::ranges::copy(filter, std::ranges::copy(rule, steps).out);
    return {steps, size};
}

// `install` takes the address of a `sock_fprog`. The filter that is made here is never freed, which might be forbidden.
template <class Install>
long install_filter(uintptr_t address, bool is_for_all_threads, Install install) {
    const Filter filter = filter_at(address);
    if (filter.empty()) return install(address);
    const CallSet before = refused_calls();
    CallSet refused = before;
    bool harms = false;
    bool hinders = false;
    for (long call = 0; call < CallSet::end; call++) {
        const Outcomes outcomes = outcomes_of(filter, call);
        if (!outcomes.may_succeed || outcomes.may_harm) refused.add(call);
        harms |= outcomes.may_harm && is_own_call(call);
        hinders |= refused.has(call) && is_own_call(call) && !is_optional_call(call);
    }
    // The newest filter's answer counts, so it is for the earlier ones too.
    const Filter answering =
        harms ? with_answer(filter, hinders ? Answer::needed_calls_are_fatal : Answer::optional_calls_are_fatal)
              : Filter();
    const sock_fprog own{static_cast<unsigned short>(answering.size()), const_cast<sock_filter*>(answering.data())};
    restrict_to(refused);
    if (is_for_all_threads) await_own_calls();
    const long result = install(answering.empty() ? address : reinterpret_cast<uintptr_t>(&own));
    if (result < 0) {
        refuse_calls(before);
        restrict_to(before);
    } else if (hinders && shared.base != nullptr) {
        header().losses[schema::Loss::system_calls_filtered] = 1;
    }
    return result;
}

// Strict mode also makes a fault of reading the cycle counter. The collector keeps what has been counted so far.
void give_up_measuring() {
    const KeepErrno keep;
    CallSet all;
    std::ranges::fill(all.words, UINT64_MAX);
    count_loss(schema::Loss::system_calls_filtered);
    for (const Probe& probe : probes())
        if (probe.restrict_calls != nullptr) probe.restrict_calls(all);
    unshare_memory();
    refuse_calls(all);
    shared.clock = clock::Source::system;
    has_lost_clocks = true;
}

template <class Call>
long control_process(long option, unsigned long second, unsigned long third, Call call) {
    if (static_cast<int>(option) == PR_SET_SECCOMP && second == SECCOMP_MODE_FILTER)
        return install_filter(third, false, call);
    if ((static_cast<int>(option) == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT) ||
        (static_cast<int>(option) == PR_SET_TSC && second == PR_TSC_SIGSEGV))
        give_up_measuring();
    return call(third);
}

}  // namespace

extern "C" [[gnu::used]] long parscope_intercept_syscall(int call, long a, long b, long c, long d, long e) {
    const auto perform = [&](uintptr_t third) { return parscope_next_syscall(call, a, b, third, d, e, 0L); };
    if (call == SYS_prctl) return control_process(a, b, c, perform);
    if (call != SYS_seccomp) {  // `execve` or `execveat`
        const HookedExec hooked(Exec::replaces);
        return perform(c);
    }
    if (static_cast<int>(a) == SECCOMP_SET_MODE_FILTER)
        return install_filter(c, (b & SECCOMP_FILTER_FLAG_TSYNC) != 0, perform);
    // libseccomp asks whether the call exists by giving it a flag, which is an error.
    if (static_cast<int>(a) == SECCOMP_SET_MODE_STRICT && static_cast<int>(b) == 0 && c == 0) give_up_measuring();
    return perform(c);
}

// Under another name, since libc declares it with `...`.
PARSCOPE_EXPORT int parscope_prctl(int option, long a, long b, long c, long d) asm("prctl");
int parscope_prctl(int option, long a, long b, long c, long d) {
    return static_cast<int>(control_process(option, a, b, [&](uintptr_t third) {
        return parscope_next_syscall != direct_system_call ? PARSCOPE_NEXT(prctl)(option, a, third, c, d)
                                                           : direct_system_call(SYS_prctl, option, a, third, c, d);
    }));
}

}  // namespace parscope::runtime
