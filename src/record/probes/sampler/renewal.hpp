// When a thread's perf event is replaced, which stops the thread for many times as long as a sample does. Ranks that
// keep in step all wait for that, so they all do it at once: with their first samples after a moment at which the
// collectors work too.
#pragma once

#include "record/clock/clock.hpp"

namespace parscope::sampler {

class Renewal {
public:
    static constexpr uint32_t min_batch = 128;

    // For an event with about that period. Returns how many signals it may send.
    uint32_t plan(Nanoseconds period);

    // At each of its samples.
    bool is_due();

private:
    int64_t moments_passed() const;

    Nanoseconds interval_ = 0;  // between those moments; 0 if the batch ends by its count alone
    int64_t moments_ = 0;
    uint32_t samples_ = 0;
};

}  // namespace parscope::sampler
