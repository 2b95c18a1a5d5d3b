// Lets the runtime keep signals out without the program's noticing. Safe in a signal handler.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

namespace parscope::runtime {

using Mask = uint64_t;

// Of all signals, even those that glibc keeps for itself. Returns the mask that was.
inline Mask change_mask(int how, Mask mask) {
    Mask before = 0;
    syscall(SYS_rt_sigprocmask, how, &mask, &before, sizeof mask);
    return before;
}

class SignalsBlocked {
public:
    SignalsBlocked() = default;
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { change_mask(SIG_SETMASK, before_); }

private:
    Mask before_ = change_mask(SIG_SETMASK, ~Mask{0});
};

}  // namespace parscope::runtime
