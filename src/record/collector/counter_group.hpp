// The kernel's events for one thread's counters. They are all counted all the time, or not at all: events that took
// turns would give only estimates.
#pragma once

#include <string>
#include <vector>

#include "error/descriptor.hpp"
#include "record/channel/formula.hpp"

namespace parscope::collector {

class CounterGroup {
public:
    // A counter that does not fit beside those before it is left out.
    CounterGroup(std::span<const channel::Formula> formulas, pid_t thread);

    bool counts(size_t place) const { return !counters_[place].events.empty(); }

    // False if the kernel could not keep them all counting.
    bool read();

    // As last read.
    std::optional<int64_t> value(size_t place) const;

private:
    struct Event {
        channel::EventCode code;
        Descriptor descriptor;
    };
    struct Counter {
        std::string postfix;
        std::vector<size_t> events;  // for each term
    };

    Counter add(const channel::Formula& formula, pid_t thread);

    std::vector<Event> events_;
    std::vector<Counter> counters_;
    std::vector<uint64_t> reading_;  // their number, then their counts
};

}  // namespace parscope::collector
