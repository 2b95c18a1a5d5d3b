#include "record/runtime/poll_pace.hpp"

#include <algorithm>
#include <atomic>

#include "record/clock/floating_point.hpp"

namespace parscope::runtime {

constinit double timer_overhead = 0;

namespace {

constexpr int32_t max_stride = 512;
constexpr Ticks max_carried = 512;
constexpr double tight_period_in_overheads = 32;  // in a slower loop, timing every poll costs a few percent

constinit std::atomic<Ticks> known_tight_period{0};

Ticks tight_period() {
    if (const Ticks known = known_tight_period.load(std::memory_order_relaxed)) [[likely]]
        return known;
    return known_tight_period = clock::keeping_float_state(
               [] { return static_cast<Ticks>(tight_period_in_overheads * timer_overhead); });
}

}  // namespace

void PollPace::time(Ticks start, Ticks duration) {
    period_ = (start - timed_at_) / (skipping_ - left_ + 1);
    timed_at_ = start;
    const bool tight = period_ < tight_period();
    stride_ = tight ? std::min(2 * stride_, max_stride) : 1;
    // The clock varies the stride, so that it falls in with no period of the loop's or of the library's.
    left_ = skipping_ =
        stride_ < 8 ? 0 : stride_ / 2 + static_cast<int32_t>(start * 0x9e3779b97f4a7c15 >> 32 & (stride_ - 1));
    // A timed poll includes one reading of the clock. The others cost about as much to count, which is no computation
    // of the program's either. But a timed one may have been interrupted.
    // And where the counter moves in steps longer than a poll, most seem to take no time and a few a whole step. So a
    // few steps' worth of what exceeds the period goes to the next ones.
    estimate_ = std::min(duration + carried_, period_);
    carried_ = tight ? std::min(duration + carried_ - estimate_, max_carried) : Ticks(0);
}

}  // namespace parscope::runtime
