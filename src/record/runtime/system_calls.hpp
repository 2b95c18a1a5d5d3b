// Keeps parscope from making a system call that the program's seccomp filter forbids. The linker leads each of this
// library's calls of `syscall`, and of the functions in system_calls.def, through a check. One that is refused fails
// with EPERM, like any other that fails. All here is safe in a signal handler.
#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <initializer_list>

namespace parscope::runtime {

// Of the numbers of system calls.
struct CallSet {
    static constexpr long end = 512;

    uint64_t words[end / 64] = {};

    constexpr bool has(long call) const { return call >= 0 && call < end && (words[call / 64] >> call % 64 & 1) != 0; }
    bool has_any(std::initializer_list<long> calls) const {
        return std::ranges::any_of(calls, [this](long call) { return has(call); });
    }
    constexpr void add(long call) { words[call / 64] |= uint64_t{1} << call % 64; }
};

CallSet refused_calls();
void refuse_calls(const CallSet& calls);
bool is_refused(long call);

// Whether parscope ever makes that call. A call is optional if another serves when it fails.
bool is_own_call(long call);
bool is_optional_call(long call);

// A filter outlasts `exec`, and cannot be read. So parscope adds a rule to it, which answers this call with one of
// these errors, in place of EBADF. The loader has made such a call before, so no filter forbids it.
inline constexpr long question_call = SYS_close;
inline constexpr int32_t question_descriptor = -0x70617273;
enum class Answer : uint16_t { optional_calls_are_fatal = 4001, needed_calls_are_fatal };

// Marks a scope that may have been let through just before a call was refused.
class OwnCalls {
public:
    OwnCalls() { under_way++; }
    OwnCalls(const OwnCalls&) = delete;
    OwnCalls& operator=(const OwnCalls&) = delete;
    ~OwnCalls() { under_way--; }

    [[gnu::visibility("hidden")]] static constinit inline std::atomic<int> under_way{0};
};

// Once this is set, every clock reads 0.
[[gnu::visibility("hidden")]] constinit inline std::atomic<bool> has_lost_clocks{false};

// Like `syscall`, with no check. For a call that is the program's.
long direct_system_call(long call, ...);

}  // namespace parscope::runtime
