// The sampler's signal, and the true signal mask.
#pragma once

#include "runtime/apart.hpp"

namespace parscope::sampler {

using runtime::change_mask;
using runtime::Mask;
using runtime::SignalsBlocked;

// glibc keeps this one for cancelling threads. It lets no program handle, ignore, block or wait for it, so every signal
// that a program can use is left wholly to the program. It is queued, and by default it is fatal.
inline constexpr int sample_signal = 32;

constexpr Mask bit_of(int signal) { return Mask{1} << (signal - 1); }

}  // namespace parscope::sampler
