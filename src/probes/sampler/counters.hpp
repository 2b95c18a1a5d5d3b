// Counts each thread's events. That takes descriptors, so it is done by a thread of parscope's own, the reader, which
// has a table of them to itself. It copies the counts to the collector four times a second, and when a thread ends.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "channel/layout.hpp"
#include "probes/sampler/counter_group.hpp"

namespace parscope::sampler {

// Never freed. A later thread may take it over.
struct CountedThread {
    // The thread asks, by the second and the fourth, and waits for the reader to move on to the next.
    enum State : int { idle, starting, counting, ending };

    std::atomic<int> state{idle};
    pid_t id = 0;
    uint16_t number = 0;
    bool is_listed = false;
    CountedThread* next = nullptr;

    // The reader's.
    CounterGroup group;
    size_t in_group = 0;
    channel::RecordId records[most_counters] = {};
    uint16_t records_number = 0;
    int64_t published[most_counters] = {};
};

// Looks up the counters that were asked for. Returns the event to sample on, if `sample_on` is given and names one.
std::optional<EventCode> prepare_counters(const char* sample_on);
bool has_counters();

// In a forked child, which has no reader.
void forget_reader();

void begin_counting(CountedThread& thread, uint16_t number);
void end_counting(CountedThread& thread);

}  // namespace parscope::sampler
