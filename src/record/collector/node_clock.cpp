#include "record/collector/node_clock.hpp"

#include <poll.h>

namespace parscope::collector {

NodeClock::NodeClock() : source_(clock::best_source()) {
    // Good to a few parts in a million. Readers take out the rest, by the wall clock.
    constexpr int calibration_ms = 5;
    constexpr auto counter = clock::Source::cycle_counter;
    const clock::Anchor first = clock::anchor(counter, clock::monotonic);
    const clock::Anchor wall = clock::anchor(clock::Source::system, clock::wall);
    poll(nullptr, 0, calibration_ms);
    counter_ = {first.ticks, clock::nanoseconds_per_tick(counter, first, calibration_ms * clock::millisecond)};
    // A tick of the system's clock is a nanosecond.
    system_ = {Ticks(int64_t{first.time}), 1};
    origin_ = wall.time - duration(clock::Source::system, wall.ticks - system_.origin);
}

std::pair<Nanoseconds, Nanoseconds> NodeClock::now_and_wall() const {
    const clock::Anchor anchor = clock::anchor(source_, clock::wall);
    return {time(source_, anchor.ticks), anchor.time};
}

}  // namespace parscope::collector
