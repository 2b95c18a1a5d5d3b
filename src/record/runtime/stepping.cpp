#include "record/runtime/stepping.hpp"

#include <algorithm>
#include <utility>

#include "record/clock/floating_point.hpp"
#include "record/runtime/ring_producer.hpp"

namespace parscope::runtime {
namespace {

constexpr uint64_t advance_in_floors = 50'000;
constexpr uint64_t long_call_in_floors = 2000;
constexpr uint32_t calm_for_each_skipped = 64;  // so the calls after the last timed one are a small part of all
constexpr uint32_t max_skipped = 256;
constexpr uint32_t mean_of = 16;

constinit std::atomic<Ticks> known_floor{0};

Ticks floor_in_ticks() {
    if (known_floor.load(std::memory_order_relaxed) == 0)
        known_floor = clock::keeping_float_state(
            [] { return static_cast<Ticks>(std::max(clock::timer_overhead(shared.clock), 1.0)); });
    return known_floor.load(std::memory_order_relaxed);
}

}  // namespace

void Allowance::review(Ticks now) {
    const uint32_t calls = std::exchange(calls_, 0);
    floor_ = floor_in_ticks();
    const Ticks owed = debt_ + floor_ * cost_ * calls;
    const Ticks earned = (now - std::min(now, std::exchange(reviewed_, now))) / 100;
    debt_ = std::min(owed - std::min(owed, earned), floor_ * advance_in_floors * 2);
    is_exceeded_ = debt_ > floor_ * advance_in_floors && budget.events != 0;
}

void Allowance::note_stepping_down() {
    if (!std::exchange(has_stepped_down_, true)) count_loss(loss_);
}

Ticks Stride::learn(Allowance& allowance, Ticks start, Ticks end, uint32_t probation) {
    const uint32_t untimed = skipped();
    allowance.charge(untimed + 1, end);
    const Ticks duration = end - start;
    // An interruption by a sample is shorter, and is rightly a part of the mean.
    if (duration <= allowance.floor() * long_call_in_floors) {
        const auto length = static_cast<uint32_t>(duration);
        mean_ = mean_ == 0 ? length * mean_of : mean_ + length - (mean_ + mean_of / 2) / mean_of;
        calm_ = std::min(calm_ + untimed + 1, calm_for_each_skipped * max_skipped);
    } else {
        calm_ = 0;
    }
    // A timed call includes one reading of the clock, behind which the processor may hide a few nanoseconds.
    const uint64_t reading = allowance.floor() * mean_of / 2;
    const uint64_t each = std::max<uint64_t>(mean_, reading + reading / 4) - reading;
    const Ticks estimate = std::min(Ticks(each * untimed / mean_of), start - std::min(start, timed_end_));
    timed_end_ = end;
    const bool steps_down = allowance.is_exceeded() && calm_ >= probation && mean_ < allowance.max_tiny() * mean_of;
    const uint32_t stride = steps_down ? calm_ / calm_for_each_skipped : 0;
    // The clock varies the stride, so that it falls in with no period of the program's.
    left_ = skipping_ = static_cast<int32_t>(stride / 2 + (((end * 0x9e3779b97f4a7c15) >> 32) * stride >> 32));
    if (skipping_ != 0) allowance.note_stepping_down();
    return estimate;
}

// The further the likely start is from the last timed call, the less sure it is.
bool GuardedStride::is_overdue() const {
    return ticks() > likely_start() + period_ * skipped() / 4 + floor_in_ticks() * long_call_in_floors;
}

// Calls that are long now and then, but for less than a step of the coarse clock, are mostly missed. So they must have
// been absent for a good while.
Ticks GuardedStride::learn_in_step(Allowance& allowance, Ticks start, Ticks end) {
    constexpr uint32_t probation = 8192;
    // A pause of the program's must not be taken for the usual time between calls.
    period_ = std::min((end - std::min(end, timed_end_)) / (skipped() + 1), 2 * period_ + allowance.max_tiny());
    const Ticks estimate = learn(allowance, start, end, probation);
    if (has_stepped_down()) step_ = coarse_time();
    return estimate;
}

}  // namespace parscope::runtime
