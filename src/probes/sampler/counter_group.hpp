// The kernel's events for one thread's counters. They are all counted all the time, or not at all: events that took
// turns would give only estimates.
#pragma once

#include <sys/types.h>

#include "probes/sampler/formula.hpp"

namespace parscope::sampler {

inline constexpr size_t most_counters = 32;

class CounterGroup {
public:
    // Returns how many counters are counted. One that does not fit beside those before it is left out.
    size_t open(std::span<const Formula> formulas, pid_t thread);
    void close();

    // False if the kernel could not keep them all counting.
    bool read();

    // As last read.
    std::optional<int64_t> value(size_t place, const Formula& formula) const;

private:
    static constexpr size_t most_events = 32;

    bool add(const Formula& formula, pid_t thread, uint8_t* events);
    void close_from(size_t first);

    size_t size_ = 0;
    int descriptors_[most_events] = {};
    const EventCode* codes_[most_events] = {};
    uint64_t reading_[1 + most_events] = {};  // their number, then their counts
    bool is_counted_[most_counters] = {};
    uint8_t events_of_[most_counters][Formula::most_terms] = {};
};

}  // namespace parscope::sampler
