// Finds out what a seccomp filter would do to a system call, by running its BPF.
#pragma once

#include <linux/filter.h>

#include <span>

namespace parscope::runtime {

#if defined(__x86_64__)
inline constexpr unsigned own_architecture = 0xc000003e;  // AUDIT_ARCH_X86_64
#else
inline constexpr unsigned own_architecture = 0xc00000b7;  // AUDIT_ARCH_AARCH64
#endif

// Whatever the call's arguments are.
struct Outcomes {
    bool may_succeed = false;
    bool may_harm = false;  // it kills, signals, tells a supervisor, or pretends to have succeeded
};

Outcomes outcomes_of(std::span<const sock_filter> filter, long call);

}  // namespace parscope::runtime
