// How a probe steps down. Once timing its calls takes over 1% of a thread's time, those of a kind that has proved tiny
// are only counted. About one in 256 is still timed, and stands for the others. All here may be called in a signal
// handler.
#pragma once

#include "record/runtime/shared.hpp"

namespace parscope::runtime {

// What one probe may spend in one thread: 1% of the time that passes, and a millisecond or so in advance. Calls are
// charged as if all were timed, so it stays exceeded while they stay frequent. With --trace it never is.
class Allowance {
public:
    // `cost` is what timing a call takes, in floors: pairs of readings of the clock.
    constexpr Allowance(schema::Loss loss, uint8_t cost) : loss_(loss), cost_(cost) {}

    [[gnu::always_inline]] void charge(uint32_t calls, Ticks now) {
        if ((calls_ += calls) >= calls_between_reviews) [[unlikely]]
            review(now);
    }

    bool is_exceeded() const { return is_exceeded_; }

    // Known once it has been exceeded.
    Ticks floor() const { return floor_; }

    // Timing a longer call costs under 1% of that.
    Ticks max_tiny() const { return floor_ * cost_ * 100; }

    // Tells the run, the first time.
    void note_stepping_down();

private:
    static constexpr uint32_t calls_between_reviews = 1024;

    [[gnu::cold]] void review(Ticks now);

    uint32_t calls_ = 0;
    schema::Loss loss_;
    uint8_t cost_;
    bool is_exceeded_ = false;
    bool has_stepped_down_ = false;
    Ticks floor_ = 0;
    Ticks debt_ = 0;
    Ticks reviewed_ = 0;
};

// Which calls of one kind are timed, in one thread.
class Stride {
public:
    // Whether the next one may go untimed.
    [[gnu::always_inline]] bool skips() const { return left_ > 0; }
    [[gnu::always_inline]] void skip() { left_--; }

    // Whether the next timed call is one of a few.
    bool has_stepped_down() const { return skipping_ != 0; }

    // Since the last that was timed.
    uint32_t skipped() const { return skipping_ - left_; }

    // Learns from a timed call, and returns what those that were skipped before it are taken to have lasted together.
    [[gnu::always_inline]] Ticks time(Allowance& allowance, Ticks start, Ticks end) {
        return is_at_ease(allowance, end) ? Ticks(0) : learn(allowance, start, end, 0);
    }

protected:
    // If so, there is no need to learn anything, and the call has been charged.
    [[gnu::always_inline]] bool is_at_ease(Allowance& allowance, Ticks now) const {
        if (allowance.is_exceeded() || has_stepped_down()) return false;
        allowance.charge(1, now);
        return true;
    }

    // After a call that is far from tiny, at least `probation` calls in a row must be tiny again.
    Ticks learn(Allowance& allowance, Ticks start, Ticks end, uint32_t probation);

    int32_t left_ = 0;
    int32_t skipping_ = 0;
    uint32_t calm_ = 0;    // calls since the last long one
    uint32_t mean_ = 0;    // of the latest that were timed, in fixed point
    Ticks timed_end_ = 0;  // of the last
};

// For calls of which any may prove long, as a write does when the disk stalls. They go untimed only while the kernel's
// coarse clock, which is much quicker to read, stands as it did at the last timed one. If it moves during a call, that
// call is timed after all.
class GuardedStride : Stride {
public:
    using Stride::has_stepped_down;
    using Stride::skipped;

    [[gnu::always_inline]] bool skips() const { return Stride::skips() && coarse_time() == step_; }

    // Of the call in progress, if calls have come as evenly as before. It is early by at most a step of that clock.
    [[gnu::always_inline]] Ticks likely_start() const { return timed_end_ + period_ * skipped(); }

    // Whether a call that began untimed has lasted far longer than is tiny. At its end, that one is given to `time`,
    // and any other to `skip`.
    [[gnu::always_inline]] bool has_proved_long() const { return coarse_time() != step_ && is_overdue(); }
    using Stride::skip;

    [[gnu::always_inline]] Ticks time(Allowance& allowance, Ticks start, Ticks end) {
        return is_at_ease(allowance, end) ? Ticks(0) : learn_in_step(allowance, start, end);
    }

private:
    Ticks learn_in_step(Allowance& allowance, Ticks start, Ticks end);

    [[gnu::always_inline]] static Nanoseconds coarse_time() {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
        return clock::nanoseconds(time);
    }

    bool is_overdue() const;

    Nanoseconds step_ = 0;
    Ticks period_ = 0;
};

}  // namespace parscope::runtime
