// Ticks to the node's time, at one rate for as long as the collector lives.
#pragma once

#include <utility>

#include "record/clock/clock.hpp"

namespace parscope::collector {

class NodeClock {
public:
    // Takes a few milliseconds, asleep.
    NodeClock();

    clock::Source source() const { return source_; }

    Nanoseconds now() const { return time(source_, clock::read(source_)); }

    // The node's time and the wall clock's at one moment.
    std::pair<Nanoseconds, Nanoseconds> now_and_wall() const;

    // A process may have had to use another source than the collector.
    Nanoseconds time(clock::Source source, Ticks ticks) const {
        const Scale& scale = scale_of(source);
        return origin_ + static_cast<Nanoseconds>(static_cast<double>(static_cast<int64_t>(ticks - scale.origin)) *
                                                  scale.tick_ns);
    }

    Nanoseconds duration(clock::Source source, Ticks ticks) const {
        return static_cast<Nanoseconds>(static_cast<double>(static_cast<int64_t>(ticks)) * scale_of(source).tick_ns);
    }

    double tick_ns() const { return scale_of(source_).tick_ns; }

private:
    struct Scale {
        Ticks origin = 0;
        double tick_ns = 1;
    };

    const Scale& scale_of(clock::Source source) const { return source == clock::Source::system ? system_ : counter_; }

    clock::Source source_;
    Scale system_;
    Scale counter_;
    Nanoseconds origin_ = 0;
};

}  // namespace parscope::collector
