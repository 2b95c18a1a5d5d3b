// The sampler's signal, and the true signal mask, which `signal.cpp` hides from the program.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>

namespace parscope::sampler {

// Few programs use it, and by default it is ignored. So whatever a program does to its handlers, and whatever is
// pending at an `exec`, a sample cannot end the process.
inline constexpr int sample_signal = SIGURG;

using Mask = uint64_t;
inline constexpr Mask sample_bit = Mask{1} << (sample_signal - 1);

// Returns the mask that was.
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

}  // namespace parscope::sampler
