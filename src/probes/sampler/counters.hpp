// Counts each thread's events through PAPI. PAPI keeps descriptors open and is not for signal handlers, so a thread of
// parscope's own, the reader, makes every call to it. The reader has its own table of descriptors, and copies the
// counts to the collector four times a second.
#pragma once

#include <sys/types.h>

#include <atomic>

#include "channel/layout.hpp"
#include "probes/sampler/perf_event.hpp"

namespace parscope::sampler {

inline constexpr size_t most_counters = 32;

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
    int set = 0;
    size_t in_set = 0;
    uint8_t places[most_counters] = {};  // in the list that was asked for
    channel::RecordId records[most_counters] = {};
    uint16_t records_number = 0;
    long long published[most_counters] = {};
};

void begin_counting_process();
bool has_counters();

void begin_counting(CountedThread& thread, uint16_t number);
void end_counting(CountedThread& thread);

// The kernel's event for one of PAPI's names.
bool find_counter(const char* name, EventCode& code);

}  // namespace parscope::sampler
