// The sampler's signal, and masks that can hold it.
#pragma once

#include "record/channel/perf_event.hpp"
#include "record/runtime/signal_mask.hpp"

namespace parscope::sampler {

using channel::sample_signal;
using runtime::change_mask;
using runtime::Mask;
using runtime::SignalsBlocked;

constexpr Mask bit_of(int signal) { return Mask{1} << (signal - 1); }

}  // namespace parscope::sampler
