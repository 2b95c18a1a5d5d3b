// Finds out what a seccomp filter would do to a system call, by running its BPF.
#pragma once

#include <linux/filter.h>

#include <span>

namespace parscope::runtime {

// Whatever the call's arguments are.
struct Outcomes {
    bool may_succeed = false;
    bool may_harm = false;  // it kills, signals, tells a supervisor, or pretends to have succeeded
};

Outcomes outcomes_of(std::span<const sock_filter> filter, long call);

}  // namespace parscope::runtime
